"""The `websocket` channel. Each call has a connection of its own, so that it receives only its own answers."""

import asyncio
from contextlib import suppress
from typing import Any

from agent_reach.arguments.names import ArgumentNames
from agent_reach.channels.base import Channel, Context, Request, Sender
from agent_reach.channels.shared.codes import check_envelope
from agent_reach.channels.shared.omissions import refuse_empty
from agent_reach.channels.shared.subscribing import Subscribable, TriggerSource
from agent_reach.channels.websocket.collector import Collect, MessageCollector
from agent_reach.channels.websocket.handshake import Handshake, HandshakeKeys, message_of
from agent_reach.channels.websocket.subscriber import websocket_source
from agent_reach.core.reply import LARGE, BadArgument, Reply
from agent_reach.core.templates import arguments_read
from agent_reach.core.tool import Tool
from agent_reach.web.client import WebRequest

CLOSE_WAIT_S = 0.25
#: Shares of the tool's timeout: collecting ends at the first, and the last ping and the close at the second.
_COLLECT_BY = 0.9
_DONE_BY = 0.97


class WebsocketKeys(HandshakeKeys):
    """The `execution` keys of a websocket tool: where to connect, what to send and what to collect."""

    collect: Collect = Collect()


class WebsocketSender(Sender):
    """Opens a connection, sends at most one message, and returns the messages that come back."""

    def __init__(self, tool: Tool, keys: WebsocketKeys, context: Context) -> None:
        self._keys = keys
        self._context = context
        self._say = context.say
        self._writes = tool.writes
        names = ArgumentNames(tool).listed
        self._handshake = Handshake(keys, names, context)
        self._endpoint = self._handshake.endpoint
        if (read := arguments_read([keys.send])) is not None:
            self.sends = read | self._endpoint.slots
        self.advice = self._handshake.advice
        if (keys.collect.seconds or 0) > tool.timeout * _COLLECT_BY:
            self.advice += ("collect.seconds does not fit in the timeout, so collecting stops early",)

    def check(self, request: Request) -> None:
        self._endpoint.check(request.args)
        refuse_empty(request, self._endpoint.slots, self._say)
        self._message(request)

    async def renew(self, refused: Request) -> bool:
        return await self._handshake.renew(refused.caller, refused.token)

    async def send(self, request: Request) -> Reply:
        now = asyncio.get_running_loop().time
        message = self._message(request)
        began = now()
        collect_by = began + request.timeout * _COLLECT_BY
        done_by = began + request.timeout * _DONE_BY
        socket = await self._handshake.connect(await self._opening(request), collect_by, silent=message is None)
        collector = MessageCollector(socket, self._keys.collect, self._context, request.timeout)
        try:
            await collector.run(message, collect_by, done_by)
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(min(done_by, now() + CLOSE_WAIT_S)):
                    await socket.close()
        reply = await asyncio.to_thread(collector.reply) if collector.size > LARGE else collector.reply()
        if message is not None and len(reply.data) == 1 and not self._keys.success:  # a lone message is the answer
            check_envelope(Reply(reply.data[0]), self._say, writes=self._writes)
        return reply

    def _message(self, request: Request) -> str | None:
        try:
            return message_of(self._keys.send, request.scope()) if self._keys.send else None
        except ValueError as error:
            raise BadArgument(self._say("template_failed", why=error)) from None

    async def _opening(self, request: Request) -> WebRequest:
        opening = WebRequest("GET", self._endpoint.url(request.args))
        if request.traceparent:
            opening.headers["traceparent"] = request.traceparent
        wait_s = request.connect_timeout / 2
        request.token = await self._handshake.authenticate(opening, request.caller, wait_s, request.scope)
        return opening


class WebsocketChannel(Channel[WebsocketKeys], Subscribable):
    """The channel for websockets. It keeps no connection between calls."""

    keys = WebsocketKeys
    remote_safe = True

    def bind(self, tool: Tool, keys: WebsocketKeys, context: Context) -> Sender:
        return WebsocketSender(tool, keys, context)

    def bind_source(self, declared: dict[str, Any], context: Context) -> TriggerSource:
        return websocket_source(declared, context)
