"""The `websocket` channel. Each call has a connection of its own, so that it receives only its own answers."""

import asyncio
import re
from contextlib import suppress

import aiohttp

from agent_reach.channels.base import Channel, Context, Keys, Request, Sender
from agent_reach.channels.shared.codes import check_envelope
from agent_reach.channels.shared.endpoint import Endpoint
from agent_reach.channels.shared.omissions import refuse_empty
from agent_reach.channels.websocket.collector import Collect, MessageCollector
from agent_reach.core.jsontext import as_text, dumps
from agent_reach.core.model import Name, Tmpl
from agent_reach.core.reply import LARGE, BadArgument, NotSent, Refused, Reply, Unanswered
from agent_reach.core.templates import arguments_read
from agent_reach.core.tool import Tool
from agent_reach.credentials.signing import basic
from agent_reach.web.client import WebRequest
from agent_reach.web.headers import retry_after

CLOSE_WAIT_S = 0.25
#: Shares of the tool's timeout: collecting ends at the first, and the last ping and the close at the second.
_COLLECT_BY = 0.9
_DONE_BY = 0.97
_JSON_TEXT = re.compile(r'\s*(\[|\{\s*")')


class WebsocketKeys(Keys):
    """The `execution` keys of a websocket tool: where to connect, what to send and what to collect."""

    endpoint: str
    credential: Name | None = None
    send: Tmpl | None = None
    collect: Collect = Collect()


class WebsocketSender(Sender):
    """Opens a connection, sends at most one message, and returns the messages that come back."""

    def __init__(self, tool: Tool, keys: WebsocketKeys, context: Context) -> None:
        self._keys = keys
        self._context = context
        self._say = context.say
        self._writes = tool.writes
        names = {*tool.input_schema.get("properties", ()), *tool.bind}
        self._endpoint = Endpoint(keys.endpoint, names, context.say, ("ws", "wss"))
        if (read := arguments_read([keys.send])) is not None:
            self.sends = read | self._endpoint.slots
        self._credential = context.credential(keys.credential)
        self.advice = self._credential.vet(self._endpoint.origin, context.trusted) if self._credential else ()
        if (keys.collect.seconds or 0) > tool.timeout * _COLLECT_BY:
            self.advice += ("collect.seconds does not fit in the timeout, so collecting stops early",)
        if login := self._endpoint.login:
            context.secrets.add(basic(*login).removeprefix("Basic "))
            context.secrets.add(login[1] or login[0])

    def check(self, request: Request) -> None:
        self._endpoint.check(request.args)
        refuse_empty(request, self._endpoint.slots, self._say)
        self._message(request)

    async def renew(self, refused: Request) -> bool:
        return self._credential is not None and await self._credential.renew(refused.caller, refused.token)

    async def send(self, request: Request) -> Reply:
        now = asyncio.get_running_loop().time
        message = self._message(request)
        began = now()
        collect_by = began + request.timeout * _COLLECT_BY
        done_by = began + request.timeout * _DONE_BY
        socket = await self._connect(request, collect_by, silent=message is None)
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
        if (template := self._keys.send) is None:
            return None
        try:
            if template.splices and _JSON_TEXT.match(template.source):  # a value must not end its string
                pieces = template.pieces(request.scope())
                return "".join(dumps(p)[1:-1] if put and isinstance(p, str) else as_text(p) for p, put in pieces)
            if (value := template.render(request.scope())) is None:
                raise ValueError("send gives nothing")
        except ValueError as error:
            raise BadArgument(self._say("template_failed", why=error)) from None
        return as_text(value)

    async def _connect(self, request: Request, deadline: float, *, silent: bool) -> aiohttp.ClientWebSocketResponse:
        """With nothing to send, the handshake is the request. Otherwise its failure leaves the message unsent."""
        opening = WebRequest("GET", self._endpoint.url(request.args))
        say = self._say
        host = opening.url.host_port_subcomponent
        in_doubt = Unanswered if silent else NotSent
        if request.traceparent:
            opening.headers["traceparent"] = request.traceparent
        if self._endpoint.login:
            opening.headers["Authorization"] = basic(*self._endpoint.login)
        if self._credential:
            wait_s = request.connect_timeout / 2
            request.token = await self._credential.apply(opening, request.caller, wait_s=wait_s, scope=request.scope)
        try:
            async with asyncio.timeout_at(deadline):
                return await self._context.web.upgrade(opening)
        except aiohttp.ClientSSLError:
            raise NotSent("tls", say("untrusted", host=host)) from None
        except aiohttp.WSServerHandshakeError as error:
            status = error.status
            raise (Refused if 300 <= status < 500 else in_doubt)(
                str(status),
                say("websocket_handshake", status=status),
                transient=status >= 500,
                busy=status == 429,
                expired=status == 401,
                retry_after=retry_after(error.headers or {}),
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            failure = NotSent if isinstance(error, aiohttp.ClientConnectorError) else in_doubt
            raise failure("unreachable", say("unreachable", host=host), transient=True) from None


class WebsocketChannel(Channel[WebsocketKeys]):
    """The channel for websockets. It keeps no connection between calls."""

    keys = WebsocketKeys
    remote_safe = True

    def bind(self, tool: Tool, keys: WebsocketKeys, context: Context) -> Sender:
        return WebsocketSender(tool, keys, context)
