"""Speaks to an MCP server over the stdin and stdout of a child process, with a line for each message."""

import asyncio
import logging
import os
import threading
from contextlib import suppress
from typing import Any

import anyio

from agent_reach.channels.base import Context
from agent_reach.channels.mcp import child
from agent_reach.channels.mcp.address import McpAddress
from agent_reach.channels.mcp.attempt import McpAttempt
from agent_reach.channels.mcp.messages import Message, UnreadableMessage, read_message, request_id, result_of
from agent_reach.channels.mcp.transport import Transport
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.jsontext import encode
from agent_reach.core.reply import MAX_REPLY, NotSent, Unanswered
from agent_reach.credentials.secrets import Secrets

log = logging.getLogger("agent_reach")
MAX_STDERR_LINE = 64 << 10
#: Escapes can make a line longer than its result. Past this, nobody's answer can be found, and the session ends.
MAX_MESSAGE = 4 * MAX_REPLY


class StdioTransport(Transport):
    """One run of a server's command."""

    def __init__(self, address: McpAddress, context: Context, place: str, called: threading.Event) -> None:
        """`called` is set before the server is first given any arguments."""
        super().__init__(context.say)
        self._address = address
        self._context = context
        self._place = place
        self._called = called
        self._process: Any = None
        #: By id, the requests that await their answers.
        self._open: dict[int | None, asyncio.Future[Message | Exception]] = {}
        self._writing = asyncio.Lock()
        self._reading = BackgroundTasks()
        self._has_ended = False
        self._has_warned = False

    async def open(self) -> None:
        reading, writing = os.pipe()
        relayed = (reading, self._context.secrets, self._place, self._called)
        threading.Thread(target=_relay, args=relayed, daemon=True).start()
        with os.fdopen(writing, "w", encoding="utf-8") as errors, anyio.CancelScope(shield=True):
            self._process = await child.start(self._address, self._context.folder, errors)
        self._reading.spawn(self._read())

    async def request(self, attempt: McpAttempt, message: Message) -> dict[str, Any]:
        answer = asyncio.get_running_loop().create_future()
        self._open[attempt.id] = answer
        try:
            await self.send(message)
            response = await answer
        except asyncio.CancelledError:
            self._cancel(message)
            raise
        finally:
            del self._open[attempt.id]
        if isinstance(response, Exception):
            raise response
        return result_of(response)

    async def send(self, message: Message) -> None:
        """One at a time, so that no more than one message piles up before a server that has stopped reading."""
        line = encode(message) + b"\n"
        async with self._writing:
            if self._has_ended:
                raise NotSent("unreachable", self.say("source_down"), transient=True)
            try:
                await self._process.stdin.send(line)
            except child.PIPE_ERRORS:
                self._end()
                raise self._lost() from None

    async def close(self) -> None:
        await self._flush_notices(0.5)
        self._end()
        if self._process:
            await child.stop(self._process)
        await self._reading.cancel()

    async def _read(self) -> None:
        """After the session's end it only discards, since a full pipe would keep the server from exiting."""
        unfinished = bytearray()
        try:
            with suppress(anyio.EndOfStream, *child.PIPE_ERRORS):
                while chunk := await self._process.stdout.receive():
                    if self._has_ended:
                        continue
                    *lines, rest = chunk.split(b"\n")
                    if lines and unfinished:
                        lines[0] = b"".join((unfinished, lines[0]))
                        unfinished.clear()
                    unfinished += rest
                    for line in lines:
                        await self._take_line(line)
                    if len(unfinished) > MAX_MESSAGE:
                        unfinished.clear()
                        self._end(too_large=True)
        finally:
            self._end()

    async def _take_line(self, line: bytes) -> None:
        try:
            message = await read_message(line)
        except UnreadableMessage as why:
            self._answer(why.answers, self._unreadable(why))
            if line.strip() and not self._has_warned:
                self._has_warned = True
                log.warning("%s: a line of its stdout is left out, since %s", self._place, why)
            return
        if "method" not in message:
            self._answer(message.get("id"), message)
        elif not self._has_ended:
            self.take(message, None)

    def _answer(self, id: Any, response: Message | Exception) -> None:
        answer = self._open.get(request_id(id))
        if answer and not answer.done():
            answer.set_result(response)

    def _end(self, *, too_large: bool = False) -> None:
        self._has_ended = True
        for each in self._open:
            why = self.say("too_large", limit=MAX_REPLY >> 20)
            self._answer(each, Unanswered("too_large", why) if too_large else self._lost())
        self.on_end()

    def _lost(self) -> Unanswered:
        return Unanswered("connection_lost", self.say("connection_lost"), transient=True)


def _relay(pipe: int, secrets: Secrets, place: str, called: threading.Event) -> None:
    """Logs the server's stderr, with secrets masked, until the first call. After that it could quote arguments."""
    with os.fdopen(pipe, encoding="utf-8", errors="replace") as lines:
        while (line := lines.readline(MAX_STDERR_LINE)) and not called.is_set():
            log.info("%s: %s", place, secrets.text(line.rstrip())[:2000])
        if line:
            log.info("%s: the rest of its stderr is not logged, since it may quote arguments", place)
        while lines.readline(MAX_STDERR_LINE):
            pass  # a full pipe would block the server
