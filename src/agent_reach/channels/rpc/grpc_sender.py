"""Unary gRPC, with JSON on the gateway's side."""

import asyncio
import re
from contextlib import suppress
from functools import partial
from typing import Any

import grpc
from yarl import URL

from agent_reach.channels.base import Context, Request, Sender
from agent_reach.channels.rpc.descriptors import GrpcMethod, Metadata, by_reflection, from_file
from agent_reach.channels.rpc.fields import MessageFitter
from agent_reach.channels.rpc.keys import RpcKeys
from agent_reach.channels.rpc.links import GrpcLink, GrpcLinks
from agent_reach.channels.rpc.statuses import failure_of
from agent_reach.channels.shared.documents import is_inside
from agent_reach.core.errors import ConfigError
from agent_reach.core.reply import LARGE, BadArgument, Failure, NotSent, Refused, Reply, Unanswered
from agent_reach.core.tool import Tool
from agent_reach.web.client import WebRequest

_SCHEMES = {None: "http", "grpc": "http", "http": "http", "grpcs": "https", "https": "https"}
_ENDPOINT = re.compile(r"(?:(grpcs?|https?)://)?([^\s/?#@{}]+)/?")
_METHOD = re.compile(r"/?(\w+(?:\.\w+)*)[./](\w+)", re.A)
_METADATA = re.compile(r"[0-9a-z_.-]+(?<!-bin):[ -~]*")


class GrpcSender(Sender):
    """Calls one unary gRPC method, described by a descriptor set or by the server's reflection."""

    def __init__(self, tool: Tool, keys: RpcKeys, context: Context) -> None:
        self._keys = keys
        self._say = context.say
        self._writes = tool.writes
        if not (named := _METHOD.fullmatch(keys.method)):
            raise ConfigError("method: must be package.Service/Method")
        self._names = named[1], named[2]
        self._url = _origin(keys.endpoint) / named[1] / named[2]
        self._credential = context.credential(keys.credential)
        self.advice = self._credential.vet(self._url, context.trusted) if self._credential else ()
        self.repeatable = keys.idempotency_header is not None
        self.sends = keys.arguments_sent()
        self._links = GrpcLinks(self._url, context.folder)
        self._declared = None
        if keys.descriptor_set:
            path = context.folder / keys.descriptor_set
            if not (context.trusted or is_inside(path, context.folder)):
                raise ConfigError("descriptor_set: a tool registered over HTTP must keep it by the configuration")
            context.watched.add(path)
            self._declared = from_file(path, *self._names)

    def check(self, request: Request) -> None:
        if self._declared:
            self._encode(self._declared, request)
        else:
            self._keys.params_of(request, self._say)

    async def send(self, request: Request) -> Reply:
        clock = asyncio.get_running_loop().time
        # A write that went out at the last moment would end as `unknown`, so it keeps half of its time.
        ready_by = clock() + request.connect_timeout / (2 if self._writes else 1)
        deadline = clock() + request.timeout
        async with self._links.use(self._credential.tls_of(request.caller) if self._credential else None) as link:
            method = await self._prepare(link, request, ready_by)
            body, warnings = self._encode(method, request)
            metadata = await self._metadata(request, body, ready_by)
            await self._connect(link, ready_by)  # fetching a token may have taken a while
            try:
                call: Any = link.channel.unary_unary(self._url.path)
                content = await call(body, metadata=metadata, timeout=deadline - clock())
            except asyncio.CancelledError:
                link.retired = True
                raise
            except grpc.aio.AioRpcError as error:
                failure = failure_of(error, self._keys.not_applied, self._say, writes=self._writes)
                link.retired |= failure.code in ("UNAVAILABLE", "DEADLINE_EXCEEDED")
                if failure.code == "too_large":  # the server did answer
                    return self._unreadable(failure, warnings)
                raise failure from None
        return await self._reply(method, content, warnings)

    async def renew(self, refused: Request) -> bool:
        return self._credential is not None and await self._credential.renew(refused.caller, refused.token)

    async def close(self) -> None:
        await self._links.close()

    async def _connect(self, link: GrpcLink, ready_by: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(ready_by):
                if await link.connect():
                    return
        link.retired = True
        message_key = "rpc_unreachable_tls" if self._url.scheme == "https" else "unreachable"
        raise NotSent("unreachable", self._say(message_key, host=self._url.host_port_subcomponent), transient=True)

    async def _prepare(self, link: GrpcLink, request: Request, ready_by: float) -> GrpcMethod:
        """Gives the method's description, by reflection if need be. A failure here means that it was not called."""
        if self._declared:
            return self._declared
        await self._connect(link, ready_by)
        if link.method:
            return link.method
        metadata = await self._metadata(request, b"", ready_by)
        try:
            async with asyncio.timeout_at(ready_by):
                link.method = await by_reflection(link.channel, metadata, *self._names)
                return link.method
        except ValueError as error:
            why = str(error)
            transient = False
        except TimeoutError:
            why = "DEADLINE_EXCEEDED"
            transient = True
            link.retired = True
        except grpc.aio.AioRpcError as error:
            failure = failure_of(error, (), self._say, writes=False)
            if isinstance(failure, Refused) and (failure.expired or failure.busy):
                raise failure from None
            why = failure.code
            transient = failure.transient
        message = self._say("rpc_undescribed", method=self._keys.method, why=why)
        raise NotSent("reflection", message, transient=transient)

    async def _metadata(self, request: Request, body: bytes, ready_by: float) -> Metadata:
        message = WebRequest("POST", self._url, body=body)
        if request.traceparent:
            message.headers["traceparent"] = request.traceparent
        if self._keys.idempotency_header:
            message.headers[self._keys.idempotency_header] = request.action_id
        if self._credential:
            wait_s = max(ready_by - asyncio.get_running_loop().time(), 0.001)
            request.token = await self._credential.apply(message, request.caller, wait_s=wait_s, scope=request.scope)
        metadata = tuple((name.lower(), value) for name, value in message.headers.items())
        if message.url.query or not all(_METADATA.fullmatch(":".join(pair)) for pair in metadata):
            raise NotSent("credential_unfit", self._say("rpc_metadata"))
        return metadata

    def _encode(self, method: GrpcMethod, request: Request) -> tuple[bytes, tuple[str, ...]]:
        """The message, and a warning if it is not quite what was asked."""
        fitter = MessageFitter(partial(self._keys.is_implicit, request), self._say, writes=self._writes)
        params = fitter.message(method.input_type, self._keys.params_of(request, self._say))
        try:
            body = method.encode(params)
        except ValueError as error:
            raise BadArgument(self._say("rpc_unfit", message=method.input_type.full_name, why=error)) from None
        rounded = dict.fromkeys(re.sub(r"\[\d+\]", "", each) for each in fitter.rounded)
        return body, (self._say("rpc_rounded", names=self._say("comma").join(rounded)),) if rounded else ()

    async def _reply(self, method: GrpcMethod, content: bytes, warnings: tuple[str, ...]) -> Reply:
        try:
            data = await asyncio.to_thread(method.decode, content) if len(content) > LARGE else method.decode(content)
        except ValueError as error:
            return self._unreadable(Unanswered("unreadable", str(error)), warnings)
        return Reply(data, len(content), warnings=warnings)

    def _unreadable(self, problem: Failure, warnings: tuple[str, ...]) -> Reply:
        """For a reply that cannot be read: a read fails, but a write that the server accepted still succeeds."""
        if not self._writes:
            raise problem from None
        return Reply(warnings=(self._say("unreadable", why=problem.message), *warnings), unreadable=True)


def _origin(endpoint: str) -> URL:
    """The endpoint as an HTTP origin, which is what a credential's `hosts` are matched against."""
    if parts := _ENDPOINT.fullmatch(endpoint.strip()):
        with suppress(ValueError):
            url = URL(f"{_SCHEMES[parts[1]]}://{parts[2]}")
            if url.host and url.port:
                return url
    raise ConfigError("endpoint: must be grpc://host:port, or grpcs://host:port for TLS")
