"""The `http` channel."""

import re
from typing import Annotated, Any, Literal

from multidict import CIMultiDict
from pydantic import BeforeValidator, Field

from agent_reach.channels.base import Channel, Context, Request, Sender
from agent_reach.channels.web.client import WebRequest
from agent_reach.channels.web.encoding import BodyType, encode_body, query_string
from agent_reach.channels.web.endpoint import Endpoint
from agent_reach.channels.web.exchange import Exchange, WebKeys
from agent_reach.config.credentials import HeaderName
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import as_text
from agent_reach.core.model import Tmpl
from agent_reach.core.reply import BadArgument, Reply
from agent_reach.core.tool import Tool

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    BeforeValidator(lambda method: str(method).upper()),
]
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class HttpKeys(WebKeys):
    method: Method = "GET"
    headers: dict[HeaderName, Tmpl] = Field(default_factory=dict)
    query: Tmpl | None = None
    body: Tmpl | None = None
    body_type: BodyType = "json"


class HttpSender(Sender):
    def __init__(self, tool: Tool, keys: HttpKeys, context: Context) -> None:
        self._keys, self._say = keys, context.say
        self.risk = "read" if keys.method in ("GET", "HEAD") else "dangerous" if keys.method == "DELETE" else "write"
        self.repeatable = keys.idempotency_header is not None
        self._endpoint = Endpoint(keys.endpoint, {*tool.input_schema.get("properties", ()), *tool.bind}, context.say)
        writes = (tool.risk if "risk" in tool.model_fields_set else self.risk) != "read"
        self._exchange = Exchange(keys, self._endpoint, context, writes=writes)
        self.advice = self._exchange.advice
        self._in_query = keys.method in ("GET", "HEAD", "DELETE")
        # A template stands in place of the loose arguments. Those that the other template takes are not sent twice.
        own, other = (keys.query, keys.body) if self._in_query else (keys.body, keys.query)
        taken = {path[1:2] for path in other.reads() if path[0] == "args"} if other else set()
        self._sends_loose = own is None and () not in taken
        self._placed = self._endpoint.slots | {name for path in taken for name in path}
        if not context.trusted and any(name.lower() == "host" for name in keys.headers):
            raise ConfigError("headers: a tool registered over HTTP cannot set Host")

    def check(self, request: Request) -> None:
        if self._keys.headers or self._keys.query or self._keys.body or self._endpoint.fixed:
            self._build(request)
        else:
            self._endpoint.check(request.args)

    async def send(self, request: Request) -> Reply:
        return await self._exchange.judge(await self._exchange.send(self._build(request), request))

    async def renew(self, refused: Request) -> bool:
        return await self._exchange.renew(refused)

    def _build(self, request: Request) -> WebRequest:
        keys, args = self._keys, request.args
        loose = {name: value for name, value in args.items() if name not in self._placed} if self._sends_loose else None
        query, body = (loose, None) if self._in_query else (None, loose)
        if query and (clash := self._endpoint.fixed & query.keys()):
            raise BadArgument(self._say("fixed_parameter", path=min(clash)))
        try:
            scope = request.scope() if keys.headers or keys.query or keys.body else {}
            query = keys.query.render(scope) if keys.query else query
            body = keys.body.render(scope) if keys.body else body
            if query and not isinstance(query, dict):
                raise ValueError("query must be an object")
            message = WebRequest(keys.method, self._endpoint.url(args, query_string(query or {})), self._headers(scope))
            if body is not None:
                self._attach(message, body)
        except ValueError as error:
            raise BadArgument(self._say("template_failed", why=error)) from None
        return message

    def _headers(self, scope: dict[str, Any]) -> CIMultiDict[str]:
        headers = CIMultiDict[str]()
        for name, template in self._keys.headers.items():
            if (value := template.render(scope)) is not None:
                headers[name] = as_text(value)
                if _CONTROL.search(headers[name]):
                    raise BadArgument(self._say("header_text", name=name))
        return headers

    def _attach(self, message: WebRequest, body: Any) -> None:
        declared = message.headers.get("Content-Type")
        if isinstance(body, str) and declared and "json" not in declared:
            message.body = body.encode()
            return
        message.body, media_type = encode_body(body, self._keys.body_type)
        if not declared or self._keys.body_type == "multipart":
            message.headers["Content-Type"] = media_type


class HttpChannel(Channel[HttpKeys]):
    keys = HttpKeys
    remote_safe = True

    def bind(self, tool: Tool, keys: HttpKeys, context: Context) -> Sender:
        if keys.body and keys.body.splices:
            raise ConfigError("body: write it as nested keys; text with arguments spliced in could be changed by them")
        return HttpSender(tool, keys, context)
