"""A websocket that stays open for a trigger. It has no acknowledgements, and repeats nothing."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiohttp
from aiohttp import WSCloseCode, WSMsgType

from agent_reach.channels.base import Context
from agent_reach.channels.shared.subscribing import Delivery, SourceDown, SourceKeys, Subscriber, TriggerSource
from agent_reach.channels.websocket.handshake import Handshake, HandshakeKeys, message_of
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.caller import Caller, scope_of
from agent_reach.core.errors import ConfigError
from agent_reach.core.reply import Failure
from agent_reach.core.templates import Template
from agent_reach.web.client import WebRequest


class WebsocketSourceKeys(HandshakeKeys, SourceKeys):
    """The keys of a `websocket` source. `send` goes out on each new connection."""


class WebsocketSubscriber(Subscriber):
    """Reads a connection's messages as they come, and stops reading while the buffer is full."""

    is_durable = False
    holds_bursts = False

    def __init__(self, handshake: Handshake, send: Template | None, caller: Callable[[], Caller]) -> None:
        super().__init__(asyncio.Event())
        self._handshake = handshake
        self._send = send
        self._caller = caller
        self._socket: aiohttp.ClientWebSocketResponse | None = None
        self._reading = BackgroundTasks()
        self._heard = asyncio.Event()

    async def open(self, timeout: float) -> None:
        caller = self._caller()
        try:
            message = message_of(self._send, scope_of(caller)) if self._send else None
        except ValueError as error:
            raise SourceDown("send_failed", error) from None
        opening = WebRequest("GET", self._handshake.endpoint.url({}))
        token = await self._handshake.authenticate(opening, caller, timeout / 2)
        try:
            self._socket = await self._handshake.connect(opening)
        except Failure as failure:
            if failure.expired:
                await self._handshake.renew(caller, token)
            if failure.code.isdigit():
                raise SourceDown("refused", f"HTTP {failure.code}") from None
            raise
        self._reading.spawn(self._read(self._socket))
        if message is not None:
            await self._socket.send_str(message)

    async def _read(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        try:
            while True:
                await self.buffer.wait_for_room()
                frame = await socket.receive()
                self._heard.set()
                if frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    self.buffer.add(Delivery(frame.data.encode() if isinstance(frame.data, str) else frame.data))
                elif frame.type is WSMsgType.PING:
                    with suppress(aiohttp.ClientError, OSError):  # what came before the break is still to be read
                        await socket.pong(frame.data)
                elif frame.type is not WSMsgType.PONG:
                    self._ended(frame)
                    return
        finally:
            self.lost.set()

    def _ended(self, frame: aiohttp.WSMessage) -> None:
        if frame.type is WSMsgType.CLOSE:  # without the server's reason, which may quote the login
            self.why_lost = SourceDown("closed", int(frame.data) or "")
        elif getattr(frame.data, "code", None) == WSCloseCode.MESSAGE_TOO_BIG:
            self.buffer.add(Delivery(b"", fault="too_large"))

    async def ping(self) -> None:
        """Any frame counts as the answer. While the buffer is full, none would be read."""
        assert self._socket
        self._heard.clear()
        if not self.buffer.is_full:
            with suppress(aiohttp.ClientError, OSError):  # the reader meets the break after the last message
                await self._socket.ping()
            await self._heard.wait()

    async def close(self) -> None:
        await self._reading.cancel()
        if self._socket:
            await self._socket.close()


def websocket_source(declared: dict[str, Any], context: Context) -> TriggerSource:
    keys = WebsocketSourceKeys.parse(declared)
    handshake = Handshake(keys, (), context)
    if handshake.endpoint.slots:
        raise ConfigError("endpoint: a source has no arguments to fill a {slot}; write a plain { as %7B")
    reads = {path[0] for path in keys.send.reads()} if keys.send else set()
    for name in sorted(reads - {"user", "agent"}):
        raise ConfigError(f'send: "{name}" is not known; it sees agent, user')
    context.warnings.extend(handshake.advice)
    credential = handshake.credential
    return TriggerSource(
        keys,
        label=str(handshake.endpoint.origin),  # feeds put keys in the path, as well as in the query
        identity=("websocket", keys.endpoint, keys.credential, keys.send and keys.send.source),
        options=(credential,),
        subscriber=lambda _, caller: WebsocketSubscriber(handshake, keys.send, caller),
        is_personal=bool(reads or (credential and credential.is_per_user)),
    )
