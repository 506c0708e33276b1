"""MCP over standard input and output, for one caller."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

from agent_reach.app.gateway import SERVER_SOURCE_WAIT_S, Gateway
from agent_reach.channels.mcp.protocol import PARSE_ERROR
from agent_reach.doors.mcp.context import MAX_BEHIND, ClientSession, Outlet, RequestContext
from agent_reach.doors.mcp.jsonrpc import JsonRpcError, id_in, parse
from agent_reach.doors.mcp.results import Client
from agent_reach.doors.mcp.server import GatewayServer

#: Many clients list the tools once, right after they start the gateway, and a launcher may first download its server.
FIRST_LISTING_S = 20
#: How long the last replies wait for a client that has stopped reading.
LAST_REPLIES_S = 5


async def serve_stdio(gateway: Gateway, user: str | None, agent: str | None, search_only: bool) -> None:
    """Until the input ends, which cancels none of the client's calls."""

    def client() -> Client:
        """Looked up for each request, so that an edit to the configuration, or disabling the user, holds at once."""
        return Client(gateway.snapshot.directory.caller(user, agent), search_only=search_only)

    gateway.source_wait_s = SERVER_SOURCE_WAIT_S
    reading, writing = _take_standard_streams()
    output = _StandardOutput(writing)
    try:
        async with gateway:
            client()  # a wrong name ends the command
            if search_only:
                gateway.tool_search.warm()
            await _StdioConnection(gateway, client, output).serve(reading)
    finally:
        await asyncio.to_thread(output.close)


class _StandardOutput(Outlet):
    """Written by a thread, since a file, a terminal or a pipe on Windows cannot be written without blocking."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._unsent: SimpleQueue[bytes | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._write, name="mcp-output", daemon=True)
        self._thread.start()

    def send(self, message: bytes) -> None:
        self._unsent.put(message)

    def notify(self, message: bytes) -> None:
        if self._unsent.qsize() < MAX_BEHIND:
            self.send(message)

    def close(self) -> None:
        self._unsent.put(None)
        self._thread.join(LAST_REPLIES_S)

    def _write(self) -> None:
        while (message := self._unsent.get()) is not None:
            with suppress(OSError):  # the client has gone
                self._file.write(message + b"\n")
                if self._unsent.empty():
                    self._file.flush()
        with suppress(OSError):
            self._file.flush()


class _StdioConnection:
    """Takes the client's lines. A request is of 2026-07-28 if its `_meta` says so, and otherwise of the session."""

    def __init__(self, gateway: Gateway, client_of: Callable[[], Client], output: Outlet) -> None:
        self._background = gateway.runtime.background
        self._server = GatewayServer(gateway, FIRST_LISTING_S)
        self._client_of = client_of
        self._output = output
        self._session = ClientSession(output)

    async def serve(self, file: BinaryIO) -> None:
        loop = asyncio.get_running_loop()
        ended = asyncio.Event()

        def read() -> None:
            with suppress(RuntimeError):  # the loop has closed
                with suppress(OSError):
                    for line in file:
                        loop.call_soon_threadsafe(self._take, line)
                loop.call_soon_threadsafe(ended.set)

        threading.Thread(target=read, name="mcp-input", daemon=True).start()
        try:
            await ended.wait()
        finally:
            self._session.end()
            await self._server.close()

    def _take(self, line: bytes) -> None:
        if self._session.has_ended:
            return
        try:
            self._begin(line)
        except JsonRpcError as error:
            request_id = id_in(line)
            if request_id is not None or (error.code == PARSE_ERROR and line.strip()):
                self._output.send(error.reply_to(request_id))

    def _begin(self, line: bytes) -> None:
        message = parse(line)
        request_id = message.request_id
        if request_id is None:
            return self._session.take(message)
        context = RequestContext(request_id, message, self._output)
        if context.method == "initialize":
            context.join(self._session)
            return self._output.send(self._server.initialize(context))
        if context.has_envelope:
            context.open_envelope()
        else:
            context.join(self._session)
        self._session.begin(context)
        self._background.spawn(self._answer(context))
        return None

    async def _answer(self, context: RequestContext) -> None:
        try:
            reply = await self._server.answer(context, self._client_of)
        except JsonRpcError as error:
            reply = error.reply_to(context.id)
        finally:
            self._session.forget(context)
        if not context.is_cancelled:
            self._output.send(reply)


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Reserves stdin and stdout for the protocol: from here on, a tool's code reads nothing and prints to stderr."""
    # Never closed, since a thread may still be blocked on one.
    reading = os.fdopen(os.dup(0), "rb", closefd=False)
    writing = os.fdopen(os.dup(1), "wb", closefd=False)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return reading, writing
