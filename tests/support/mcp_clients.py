"""The official MCP client on a gateway, and a gateway in front of `mcp_depot.py`."""

import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support import mcp_depot
from support.people import token_of
from support.waiting import soon, until, unused_port

both_generations = pytest.mark.parametrize("mode", ["auto", "legacy"])


@asynccontextmanager
async def connected(url, name, path="/mcp", headers=None, **options):
    headers = {"Authorization": f"Bearer {token_of(name)}", **(headers or {})}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
        Client(streamable_http_client(url + path, http_client=http), **options) as client,
    ):
        yield client


async def open_session(http, **capabilities):
    """For a test that speaks raw JSON-RPC. Gives the headers that a request in the session needs."""
    params = {
        "protocolVersion": "2025-11-25",
        "capabilities": capabilities,
        "clientInfo": {"name": "t", "version": "1"},
    }
    hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
    opened = await http.post("/mcp", json=hello, headers=headers)
    return {**headers, "Mcp-Session-Id": opened.headers["Mcp-Session-Id"]}


class Depots:
    """Makes the entries of depots, and gateways that are ready to use them."""

    def __init__(self, folder, open_api):
        self._notes = folder / "notes.txt"
        self._open_api = open_api
        self.processes = []

    def entry(self, way="both", name="depot", **keys):
        """`way` is `both`, `old` or `http`."""
        command = [sys.executable, str(Path(mcp_depot.__file__)), name, str(self._notes)]
        if way != "http":
            return {"mcp": {"command": [*command, way], "env": {"DEPOT_KEY": mcp_depot.SECRET}}, **keys}
        port = unused_port()
        self.processes.append(subprocess.Popen([*command, str(port)]))
        until(lambda: _is_open(port))
        return {"mcp": {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"X-Api-Key": mcp_depot.SECRET}}, **keys}

    async def gateway(self, *entries, **settings):
        api = await self._open_api(*entries, **settings)
        async with connected(api.url, "ada") as client:
            await soon(lambda: _lists_prompts(client, len(entries)))
        return api

    def noted(self):
        return self._notes.read_text().split() if self._notes.exists() else []


@pytest.fixture
def depots(tmp_path, open_api):
    made = Depots(tmp_path, open_api)
    yield made
    for process in made.processes:
        process.kill()
        process.wait()


async def _lists_prompts(client, how_many):
    return len((await client.list_prompts()).prompts) >= how_many


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
