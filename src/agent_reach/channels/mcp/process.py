"""Runs an MCP server as a child process. The SDK passes it only PATH, HOME and the like, and ends its whole group."""

import codecs
import logging
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp.client.stdio import StdioServerParameters, stdio_client

from agent_reach.channels.base import Context
from agent_reach.channels.mcp.address import McpAddress
from agent_reach.channels.mcp.numbers import WrappedLines, unwrap_text
from agent_reach.credentials.secrets import Secrets

log = logging.getLogger("agent_reach")
MAX_LINE = 64 << 10
#: UTF-8, with long decimals swapped. The encoding is the SDK's only hook between its parser and the pipes.
_ENCODING = "agent_reach_mcp"


@asynccontextmanager
async def over_stdio(address: McpAddress, context: Context, place: str, called: threading.Event) -> AsyncIterator[Any]:
    """`called` is set before the server is first given any arguments."""
    program, *args = address.command
    server = StdioServerParameters(
        command=program, args=args, env=address.env, cwd=context.folder / address.cwd, encoding=_ENCODING
    )
    reading, writing = os.pipe()
    threading.Thread(target=_relay, args=(reading, context.secrets, place, called), daemon=True).start()
    with os.fdopen(writing, "w", encoding="utf-8") as errors:
        async with stdio_client(server, errors) as streams:
            yield streams


def _relay(pipe: int, secrets: Secrets, place: str, called: threading.Event) -> None:
    """Logs the server's stderr, with secrets masked, until the first call. After that it could quote arguments."""
    with os.fdopen(pipe, encoding="utf-8", errors="replace") as lines:
        while (line := lines.readline(MAX_LINE)) and not called.is_set():
            log.info("%s: %s", place, secrets.text(line.rstrip())[:2000])
        if line:
            log.info("%s: the rest of its stderr is not logged, since it may quote arguments", place)
        while lines.readline(MAX_LINE):
            pass  # a full pipe would block the server


class _DecimalDecoder(codecs.IncrementalDecoder):
    """An incremental UTF-8 decoder that swaps long decimals for stand-ins before the SDK parses them."""

    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._lines = WrappedLines()

    def decode(self, input: Any, final: bool = False) -> str:
        return self._lines.feed(bytes(input), final).decode(errors=self.errors)


def _encode(text: str, errors: str = "strict") -> tuple[bytes, int]:
    return unwrap_text(text.encode(errors=errors)), len(text)


def _decode(data: Any, errors: str = "strict") -> tuple[str, int]:
    return _DecimalDecoder(errors).decode(data, final=True), len(data)


codecs.register({_ENCODING: codecs.CodecInfo(_encode, _decode, incrementaldecoder=_DecimalDecoder, name=_ENCODING)}.get)
