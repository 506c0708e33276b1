"""A server that the gateway starts. The SDK gives it only PATH, HOME and the like, and ends its whole group."""

import logging
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp.client.stdio import StdioServerParameters, stdio_client

from agent_reach.channels.base import Context
from agent_reach.channels.mcp.address import Address
from agent_reach.results.secrets import Secrets

log = logging.getLogger("agent_reach")
MAX_LINE = 64 << 10


@asynccontextmanager
async def over_stdio(address: Address, context: Context, place: str) -> AsyncIterator[Any]:
    program, *args = address.command
    server = StdioServerParameters(command=program, args=args, env=address.env, cwd=context.folder / address.cwd)
    reading, writing = os.pipe()
    threading.Thread(target=_relay, args=(reading, context.secrets, place), daemon=True).start()
    with os.fdopen(writing, "w", encoding="utf-8") as errors:
        async with stdio_client(server, errors) as streams:
            yield streams


def _relay(pipe: int, secrets: Secrets, place: str) -> None:
    """Its stderr joins the log, without secrets."""
    with os.fdopen(pipe, encoding="utf-8", errors="replace") as lines:
        while line := lines.readline(MAX_LINE):
            log.info("%s: %s", place, secrets.text(line.rstrip())[:2000])
