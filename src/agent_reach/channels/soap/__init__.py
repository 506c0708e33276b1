"""The `soap` channel. zeep reads the WSDL; the envelopes travel over the gateway's own HTTP client."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

from multidict import CIMultiDict

from agent_reach.arguments.names import ArgumentNames
from agent_reach.channels.base import Channel, Context, Request, Sender
from agent_reach.channels.shared.documents import is_inside, is_url, open_loader
from agent_reach.channels.shared.endpoint import Endpoint
from agent_reach.channels.shared.exchange import HttpExchange, WebKeys, response_metadata
from agent_reach.channels.soap.replies import SoapReply, read_envelope
from agent_reach.channels.soap.requests import EnvelopeWriter
from agent_reach.channels.soap.service import SoapOperation, SoapService
from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.core.model import Name, Text, Tmpl, within
from agent_reach.core.reply import LARGE, BadArgument, Refused, Reply, Unanswered
from agent_reach.core.tool import Tool
from agent_reach.web.client import WebRequest, WebResponse
from agent_reach.web.headers import retry_after

MAX_SERVICES = 32
#: The codes, in SOAP 1.1 and 1.2, with which a service reports an exception of its own.
_SERVERS_FAULT = ("Server", "Receiver")


class SoapKeys(WebKeys):
    """The `execution` keys of a SOAP tool: its WSDL and one operation in it."""

    wsdl: Text
    operation: Name
    #: The WSDL's own address, unless it is given.
    endpoint: str = ""
    port: Name | None = None
    #: The values of the headers that the WSDL declares. Not being arguments, they are neither shown nor stored.
    soap_headers: Tmpl | None = None


class SoapSender(Sender):
    """Sends one operation's envelope, and reads the reply or the fault."""

    judges_envelopes = True

    def __init__(self, tool: Tool, keys: SoapKeys, operation: SoapOperation, context: Context) -> None:
        self._operation = operation
        self._headers = keys.soap_headers
        self._say = context.say
        if not (address := keys.endpoint or operation.address):
            raise ConfigError("endpoint: is required, since the WSDL gives no address")
        self._endpoint = Endpoint(address, ArgumentNames(tool).listed, context.say)
        self._writes = tool.writes
        self._exchange = HttpExchange(keys, self._endpoint, context, writes=tool.writes)
        self.advice = self._exchange.advice
        self.repeatable = keys.idempotency_header is not None

    def check(self, request: Request) -> None:
        self._build(request)

    async def send(self, request: Request) -> Reply:
        response = await self._exchange.send(self._build(request), request)
        if not response.body:
            return await self._without_envelope(response, "it is empty")
        try:
            answer = await self._read(response)
        except ValueError as error:
            return await self._without_envelope(response, str(error))
        if answer.fault is not None:
            raise Refused(
                answer.fault,
                self._say("soap_fault", code=answer.fault),
                busy=response.status == 429,
                expired=response.status == 401,
                partly=answer.fault.startswith(_SERVERS_FAULT),
                retry_after=retry_after(response.headers),
                data=answer.data,
            )
        if not 200 <= response.status < 300:
            return await self._exchange.judge(response)
        return Reply(answer.data, len(response.body), files=answer.files, response=response_metadata(response))

    async def renew(self, refused: Request) -> bool:
        return await self._exchange.renew(refused)

    def _build(self, request: Request) -> WebRequest:
        operation = self._operation
        slots = self._endpoint.slots
        args = {name: each for name, each in request.args.items() if name in operation.arguments or name not in slots}
        try:
            headers = self._headers.render(request.scope()) if self._headers else {}
        except ValueError as error:
            raise BadArgument(self._say("template_failed", why=error)) from None
        body = EnvelopeWriter(operation, self._say, request.defaulted, writes=self._writes).envelope(args, headers)
        return WebRequest("POST", self._endpoint.url(request.args), CIMultiDict(operation.http_headers), body)

    async def _read(self, response: WebResponse) -> SoapReply:
        if len(response.body or b"") > LARGE:
            return await asyncio.to_thread(read_envelope, response, self._operation)
        return read_envelope(response, self._operation)

    async def _without_envelope(self, response: WebResponse, why: str) -> Reply:
        """Judges a response that holds no envelope, by its HTTP status alone."""
        reply = await self._exchange.judge(response)
        if response.problem or not (response.body or self._operation.output):
            return reply
        if not self._writes:
            raise Unanswered("unreadable", self._say("unreadable", why=why), data=reply.data)
        return replace(reply, files=(), warnings=(self._say("unreadable", why=why),), unreadable=True)


class SoapChannel(Channel[SoapKeys]):
    """The channel for SOAP services. It caches each parsed WSDL for the tools that share it."""

    keys = SoapKeys
    remote_safe = True

    def __init__(self) -> None:
        self._services: dict[Path | str, SoapService] = {}

    def service(self, wsdl: str, context: Context) -> SoapService:
        """Read once for all of its tools, and again when one of its files has changed."""
        source = wsdl if is_url(wsdl) else (context.folder / wsdl).resolve()
        if not (context.trusted or (isinstance(source, Path) and is_inside(source, context.folder))):
            raise ConfigError("wsdl: a tool registered over HTTP can name only a file in the configuration's folder")
        service = self._services.pop(source, None)
        if service is None or service.loader.changed():
            with within(f"wsdl: {label_of(wsdl)}"):
                service = SoapService(
                    open_loader(wsdl, context.folder, private=context.private, watched=context.watched)
                )
        context.watched.update(service.loader.files)
        self._services[source] = service
        if len(self._services) > MAX_SERVICES:
            del self._services[next(iter(self._services))]
        return service

    def bind(self, tool: Tool, keys: SoapKeys, context: Context) -> Sender:
        operations = self.service(keys.wsdl, context).operations(keys.port)
        if keys.operation not in operations:
            hint = did_you_mean(keys.operation, operations)
            raise ConfigError(f'operation: {label_of(keys.wsdl)} has none named "{keys.operation}"{hint}')
        operation = operations[keys.operation]
        if keys.soap_headers:
            _check_headers(keys.soap_headers.source, operation)
        return SoapSender(tool, keys, operation, context)


def label_of(wsdl: str) -> str:
    """The WSDL's name for messages, without a URL's login and query, which may hold a key."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", wsdl)


def _check_headers(given: object, operation: SoapOperation) -> None:
    if not isinstance(given, dict):
        raise ConfigError("soap_headers: must be a mapping of each header's name to its value")
    for name in given.keys() - operation.headers.keys():
        hint = did_you_mean(str(name), operation.headers)
        raise ConfigError(f'soap_headers: {operation.name} has no header named "{name}"{hint}')
