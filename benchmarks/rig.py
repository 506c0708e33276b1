"""What the server's benchmarks share: an upstream, callers that cost little, and a measured process. Linux only."""

import asyncio
import itertools
import json
import multiprocessing
import os
import re
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import uvloop

TOKEN = "token-of-the-benchmarks-agent"
CREDENTIAL = "credential-of-the-upstream"
ADMIN_TOKEN = "token-of-the-benchmarks-admin"
STATELESS = "2026-07-28"
WITH_A_SESSION = "2025-11-25"
_ELICITATION = {"elicitation": {"form": {}, "url": {}}}
#: The ways to call over MCP: the revision, and what the client offers. The other way is "REST".
DOORS = {
    "MCP": (STATELESS, {}),
    "MCP, elicitation": (STATELESS, _ELICITATION),
    "session": (WITH_A_SESSION, {}),
    "session, elicitation": (WITH_A_SESSION, _ELICITATION),
    "stdio": (WITH_A_SESSION, _ELICITATION),
}
_HEADERS = "Host: 127.0.0.1\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
NUMBERS = itertools.count(1)
_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)
_SESSION = re.compile(rb"mcp-session-id: *(\S+)", re.I)
INITIALIZED = '{"jsonrpc":"2.0","method":"notifications/initialized"}'


def openapi(url):
    order = {
        "type": "object",
        "properties": {"sku": {"type": "string"}, "quantity": {"type": "integer", "minimum": 1}},
        "required": ["sku", "quantity"],
    }
    answer = {"responses": {"200": {"description": "ok"}}}
    sku = {"name": "sku", "in": "path", "required": True, "schema": {"type": "string"}}
    body = {"required": True, "content": {"application/json": {"schema": order}}}
    paths = {
        "/stock/{sku}": {"get": {"operationId": "read", "parameters": [sku], **answer}},
        "/orders": {"post": {"operationId": "write", "requestBody": body, **answer}},
    }
    return {"openapi": "3.1.0", "info": {"title": "shop", "version": "1"}, "servers": [{"url": url}], "paths": paths}


def stock(rows=9):
    lines = [
        {
            "id": f"L{n:07}",
            "city": ("杭州", "Leeds")[n % 2],
            "price": 19.5 + n % 97,
            "state": "paid",
            "note": "fragile, keep upright",
        }
        for n in range(rows)
    ]
    return {"sku": "87234", "available": 42, "lines": lines}


@cache
def _response(rows):
    body = json.dumps(stock(rows), ensure_ascii=False).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


class Messages(asyncio.Protocol):
    """Cuts a stream into HTTP messages. A chunked body keeps its framing."""

    def connection_made(self, transport):
        self.transport = transport
        self._unread = b""

    def data_received(self, data):
        self._unread += data
        head, gap, rest = self._unread.partition(b"\r\n\r\n")
        if length := _LENGTH.search(head):
            is_whole = len(rest) >= int(length[1])
        else:
            is_whole = b"chunked" not in head or rest.endswith(b"0\r\n\r\n")
        if gap and is_whole:
            self._unread = b""
            self.take(head, rest)


class _Shop(Messages):
    def take(self, head, _):
        """A reply has 1 KB; for the SKU `3MB`, three megabytes."""
        size = re.match(rb"GET /stock/(\d+)MB", head)
        self.transport.write(_response(int(size[1]) * 9_100 if size else 9))


def _serve(protocol, listener):
    async def forever():
        server = await asyncio.get_running_loop().create_server(protocol, sock=listener)
        await server.serve_forever()

    uvloop.run(forever())


@contextmanager
def shop(protocol=_Shop):
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(protocol, listener), daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()


@cache
def _meta(door):
    revision, offered = DOORS[door]
    fields = {"protocolVersion": revision, "clientCapabilities": offered}
    return "".join(f'"io.modelcontextprotocol/{key}":{json.dumps(value)},' for key, value in fields.items())[:-1]


def call_body(number, door, tool, sku):
    """Each is unlike the last, so that no write is taken for a duplicate."""
    args = f'{{"sku":"{sku}","quantity":{number}}}' if tool == "write" else f'{{"sku":"{sku}"}}'
    if door == "REST":
        return f'{{"tool":"{tool}","args":{args}}}'
    meta = _meta(door) if DOORS[door][0] == STATELESS else f'"progressToken":{number}'
    params = f'{{"name":"{tool}","arguments":{args},"_meta":{{{meta}}}}}'
    return f'{{"jsonrpc":"2.0","id":{number},"method":"tools/call","params":{params}}}'


def initialize(door):
    revision, offered = DOORS[door]
    params = {"protocolVersion": revision, "capabilities": offered, "clientInfo": {"name": "rig", "version": "1"}}
    return json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})


def _post(path, body, token, headers=""):
    headers += f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n"
    return f"POST {path} HTTP/1.1\r\n{_HEADERS}{headers}\r\n{body}".encode()


def request(door, tool, sku="87234", token=TOKEN, session=None):
    """`session` is the headers of an open session."""
    body = call_body(next(NUMBERS), door, tool, sku)
    if door == "REST":
        return _post("/v1/calls", body, token)
    stateless = f"MCP-Protocol-Version: {STATELESS}\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
    return _post("/mcp", body, token, session or stateless)


def _token_for(door):
    """A person's for a client that offers elicitation, since only a person is ever asked to confirm."""
    return ADMIN_TOKEN if door.endswith("elicitation") else TOKEN


class _Caller(Messages):
    def ask(self, message):
        self._answer = asyncio.get_running_loop().create_future()
        self.transport.write(message)
        return self._answer

    def take(self, head, body):
        self.head = head
        self._answer.set_result(body)

    def connection_lost(self, _):
        if not self._answer.done():
            self._answer.set_result(b"the connection was lost")


async def _open_session(port, door):
    transport, caller = await asyncio.get_running_loop().create_connection(_Caller, "127.0.0.1", port)
    await caller.ask(_post("/mcp", initialize(door), _token_for(door)))
    headers = f"MCP-Protocol-Version: {WITH_A_SESSION}\r\n"
    if session := _SESSION.search(caller.head):  # a worker gives none
        headers += f"Mcp-Session-Id: {session[1].decode()}\r\n"
    await caller.ask(_post("/mcp", INITIALIZED, _token_for(door), headers))
    transport.close()
    return headers


async def repeat(ask, end):
    """Gives each call's seconds. It makes at least one, and any failure ends the benchmark."""
    took = []
    now = 0
    while now < end:
        began = time.perf_counter()
        body = await ask()
        assert (b'"status":"ok"' in body or b'"isError":false' in body) and b"87234" in body, body[:500]
        took.append((now := time.perf_counter()) - began)
    return took


async def call(port, door, tool, callers, seconds, sku="87234", tokens=None, sessions=None):
    """Gives each call's seconds, sorted. `sessions` has one for each caller."""
    end = time.perf_counter() + seconds
    tokens = tokens or itertools.repeat(_token_for(door))

    async def one(session):
        transport, caller = await asyncio.get_running_loop().create_connection(_Caller, "127.0.0.1", port)
        with closing(transport):
            return await repeat(lambda: caller.ask(request(door, tool, sku, next(tokens), session)), end)

    return sorted(itertools.chain(*await asyncio.gather(*map(one, sessions or [None] * callers))))


class Process:
    """A server that is measured."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def cpu_s(self):
        """Of all its threads, in the kernel too."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, kind="VmRSS"):
        return int(re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024

    def measure(self, door, tool, callers, seconds, tokens=None):
        load = self.load(door, tool, callers, seconds, tokens)
        cpu = self.cpu_s()
        began = time.perf_counter()
        took = uvloop.run(load)
        self.calls = len(took)
        rate = len(took) / (time.perf_counter() - began)
        time.sleep(0.2)  # for the records and log lines that follow the answers
        ms = {
            "CPU ms": (self.cpu_s() - cpu) / len(took),
            "p50 ms": took[len(took) // 2],
            "p99 ms": took[len(took) * 99 // 100],
        }
        return {"calls/s": rate, **{name: 1000 * value for name, value in ms.items()}}


class Server(Process):
    """Started from `command`, with the port added. `start_s` is the time until it has answered a call."""

    def __init__(self, command, folder):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self._sessions = defaultdict(list)
        began = time.perf_counter()
        self.log = folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*map(str, command), str(self.port)], stdout=log, stderr=log)
        while self.process.poll() is None:
            with suppress(ConnectionRefusedError):
                uvloop.run(call(self.port, "MCP", "read", 1, 0))
                self.start_s = time.perf_counter() - began
                return
            time.sleep(0.01)
        sys.exit(self.log.read_text())

    def load(self, door, tool, callers, seconds, tokens):
        """Each caller keeps its session from one load to the next."""
        sessions = self._sessions[door]
        while door.startswith("session") and len(sessions) < callers:
            sessions.append(uvloop.run(_open_session(self.port, door)))
        return call(self.port, door, tool, callers, seconds, tokens=tokens, sessions=sessions[:callers])


def configure(folder, url, more_tools=(), **settings):
    """With authentication, a credential, validation, the log, the journal and the audit chain on."""
    folder.mkdir(exist_ok=True)
    (folder / "shop.json").write_text(json.dumps(openapi(url)))
    config = {
        "users": [{"name": "admin", "token": ADMIN_TOKEN, "roles": ["admin"]}],
        "agents": [{"name": "bot", "token": TOKEN}],
        "credentials": {"shop": {"bearer": CREDENTIAL}},
        "semantic_router": {"enabled": False},
        "registry": [
            {"openapi": "shop.json", "credential": "shop", "overrides": {"write": {"gate": "none"}}},
            *more_tools,
        ],
    }
    (folder / "config.json").write_text(json.dumps({**config, **settings}))
    return ["--config", folder / "config.json"]


def gateway(folder, url, more_tools=(), python=sys.executable, **settings):
    config = configure(folder, url, more_tools, **settings)
    return Server([python, "-m", "agent_reach", "serve", *config, "--port"], folder)
