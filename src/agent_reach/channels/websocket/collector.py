"""Sends one message and collects what comes back, within a count, a time and a size."""

import asyncio
from typing import Annotated, Any

import aiohttp
from aiohttp import WSCloseCode, WSMsgType
from pydantic import Field

from agent_reach.channels.base import Context
from agent_reach.channels.shared.content import json_or_text
from agent_reach.core.decoding import NotText, decode_text
from agent_reach.core.model import Model, Positive
from agent_reach.core.reply import MAX_REPLY, File, Reply, Unanswered

MAX_MESSAGES = 10_000
#: 0 is a close that gives no code.
_NORMAL_ENDS = (0, WSCloseCode.OK)


class Collect(Model):
    """A tool's `collect` key: after how many messages or seconds to stop."""

    count: Annotated[int, Field(ge=1, le=MAX_MESSAGES)] | None = None
    seconds: Positive | None = None


class MessageCollector:
    """Collects the messages of one connection, and notes why it stopped early if it did."""

    def __init__(
        self, socket: aiohttp.ClientWebSocketResponse, collect: Collect, context: Context, timeout: float
    ) -> None:
        self._socket = socket
        self._collect = collect
        self._say = context.say
        self._count = collect.count or (None if collect.seconds else 1)
        self._timeout_failure = Unanswered("timeout", context.say("timeout", seconds=timeout), transient=True)
        self._received: list[str | bytes] = []
        self._cut_reason: str | None = None
        self.size = 0

    async def run(self, message: str | None, collect_by: float, done_by: float) -> None:
        """Raises Unanswered unless the other side showed that it had the message."""
        window_ends = asyncio.get_running_loop().time() + (self._collect.seconds or float("inf"))
        try:
            try:
                async with asyncio.timeout_at(collect_by):
                    if message is not None:
                        await self._socket.send_str(message)
                async with asyncio.timeout_at(min(window_ends, collect_by)):
                    await self._listen()
            except TimeoutError:
                self._cut_reason = self._say("websocket_cut") if collect_by < window_ends else None
                if not self._received:
                    await self._prove_alive(done_by)
        except (aiohttp.ClientError, OSError):
            self._fail_or_truncate(Unanswered("connection_lost", self._say("connection_lost"), transient=True))

    async def _prove_alive(self, deadline: float) -> None:
        """Pings after a silent window, which counts only if the peer is alive. A pong shows that it got the message."""
        if not self._collect.seconds:
            raise self._timeout_failure
        try:
            async with asyncio.timeout_at(deadline):
                await self._socket.ping(b"reach")
                await self._listen(until_pong=True)
        except TimeoutError:
            self._fail_or_truncate(self._timeout_failure)

    async def _listen(self, *, until_pong: bool = False) -> None:
        while len(self._received) != self._count:
            frame = await self._socket.receive()
            if frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                if not self._keep(frame.data):
                    return
            elif frame.type is WSMsgType.PING:
                await self._socket.pong(frame.data)
            elif frame.type is not WSMsgType.PONG:
                self._ended(frame)
                return
            elif until_pong and frame.data == b"reach":
                return

    def _keep(self, data: str | bytes) -> bool:
        self.size += len(data.encode() if isinstance(data, str) else data)
        if self.size > MAX_REPLY:
            self._cut_reason = self._say("local_cut", limit=MAX_REPLY >> 20)
        elif len(self._received) == MAX_MESSAGES:
            self._cut_reason = self._say("websocket_many", limit=MAX_MESSAGES)
        else:
            self._received.append(data)
            return True
        return False

    def _ended(self, frame: aiohttp.WSMessage) -> None:
        say = self._say
        if frame.type is WSMsgType.CLOSE:
            if frame.data not in _NORMAL_ENDS:
                code = int(frame.data)
                self._fail_or_truncate(
                    Unanswered(str(code), say("websocket_closed", code=code), transient=True, data=frame.extra)
                )
        elif getattr(frame.data, "code", None) == WSCloseCode.MESSAGE_TOO_BIG:
            self._fail_or_truncate(Unanswered("too_large", say("too_large", limit=MAX_REPLY >> 20)))
        else:
            self._fail_or_truncate(Unanswered("connection_lost", say("connection_lost"), transient=True))

    def _fail_or_truncate(self, failure: Unanswered) -> None:
        if not self._received:
            raise failure
        self._cut_reason = failure.message

    def reply(self) -> Reply:
        messages: list[Any] = []
        files: list[File] = []
        for data in self._received:
            if isinstance(data, str):
                messages.append(json_or_text(data))
                continue
            try:
                messages.append(json_or_text(decode_text(data)))
            except NotText:
                files.append(File(f"message-{len(messages) + 1}", "application/octet-stream", data))
                messages.append({"artifact": files[-1].name})
        warnings = (self._cut_reason,) if self._cut_reason else ()
        return Reply(messages, self.size, files=tuple(files), warnings=warnings, partial=bool(warnings))
