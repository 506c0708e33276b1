"""The `http` channel."""

import asyncio
import re
from collections.abc import Collection
from types import NoneType
from typing import Annotated, Any, Literal

from multidict import CIMultiDict
from pydantic import BeforeValidator, Field

from agent_reach.arguments.digits import computed_from, with_digits
from agent_reach.arguments.names import ArgumentNames
from agent_reach.arguments.walk import is_within
from agent_reach.channels.base import Channel, Context, Request, Sender
from agent_reach.channels.shared.endpoint import Endpoint
from agent_reach.channels.shared.exchange import HttpExchange, WebKeys
from agent_reach.channels.shared.omissions import refuse_blanks, refuse_empty, refuse_null
from agent_reach.channels.shared.placement import Placement
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import encode
from agent_reach.core.model import Many, Tmpl
from agent_reach.core.reply import LARGE, BadArgument, Reply
from agent_reach.core.templates import Template, arguments_read
from agent_reach.core.tool import Tool
from agent_reach.credentials.settings import HeaderName
from agent_reach.web.client import WebRequest
from agent_reach.web.encoding import BodyType, encode_body, field_text, names_json, query_string
from agent_reach.web.uploads import upload_of

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"],
    BeforeValidator(lambda method: str(method).upper()),
]
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class HttpKeys(WebKeys):
    """The `execution` keys of an HTTP tool, which say how its arguments become a request."""

    method: Method = "GET"
    headers: dict[HeaderName, Tmpl] = Field(default_factory=dict)
    query: Tmpl | None = None
    body: Tmpl | None = None
    body_type: BodyType = "json"
    #: The arguments with their own location or style. The rest, the loose ones, all go in the query or the body.
    parameters: dict[str, Placement] = Field(default_factory=dict)
    #: Puts the loose arguments in the body, whatever the method.
    send_body: Literal["always", "if_any"] | None = None
    #: The fields of a multipart body that are files; or `body`, for one that is a file itself.
    files: Many[str] = ()
    #: Whether a web page counts as a failure. By default, whatever the tool's other keys imply.
    expects_json: bool | None = None


class HttpSender(Sender):
    """Builds a tool's HTTP request from a call's arguments, and sends it through an `HttpExchange`."""

    judges_envelopes = True

    def __init__(self, tool: Tool, keys: HttpKeys, context: Context) -> None:
        self._keys = keys
        self._say = context.say
        self.risk = "read" if keys.method in ("GET", "HEAD") else "dangerous" if keys.method == "DELETE" else "write"
        self.repeatable = keys.idempotency_header is not None
        names = ArgumentNames(tool).listed
        self._endpoint = Endpoint(keys.endpoint, names, context.say)
        self._writes = (tool.risk if "risk" in tool.model_fields_set else self.risk) != "read"
        self._exchange = HttpExchange(
            keys, self._endpoint, context, writes=self._writes, expects_data=_expects_json(tool, keys)
        )
        self.advice = self._exchange.advice
        if keys.method == "DELETE" and not self._writes:
            self.advice += ("a DELETE has the risk read, so it is retried, and by default nobody is asked first",)
        self._in_query = keys.method in ("GET", "HEAD", "DELETE") and not keys.send_body
        # A template stands in place of the loose arguments. Those that the other template takes are not sent twice.
        own = keys.query if self._in_query else keys.body
        other = keys.body if self._in_query else keys.query
        taken = {path[1:2] for path in other.reads() if path[0] == "args"} if other else set()
        self._sends_loose = own is None and () not in taken
        self._placed = self._endpoint.slots | {name for path in taken for name in path} | keys.parameters.keys()
        wire_names = {each.name or name for name, each in keys.parameters.items()}
        self._wire_names = wire_names | (names - keys.parameters.keys()) | self._endpoint.fixed
        placed_headers = [each.name or name for name, each in keys.parameters.items() if each.place == "header"]
        # Otherwise only the path, or an object's keys, can make a request impossible.
        self._may_refuse_any = bool(
            keys.headers or keys.query or keys.body or keys.files or placed_headers or self._endpoint.fixed
        )
        read = arguments_read([keys.query, keys.body, *keys.headers.values()])
        if read is not None and not self._sends_loose:
            self.sends = read | self._endpoint.slots | self._parameters_sent()
        if "merge-patch" in _declared_header(keys, "Content-Type"):
            self.merge_patch = frozenset(self._in_body(names))
        self.heeds_null = self._writes and (keys.body_type != "json" or keys.method in ("DELETE", "PATCH"))
        if not all(re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name) for name in placed_headers):
            raise ConfigError("parameters: a header's name holds a character that is not allowed")
        if not context.trusted and any(name.lower() == "host" for name in [*keys.headers, *placed_headers]):
            raise ConfigError("headers: a tool registered over HTTP cannot set Host")

    def check(self, request: Request) -> None:
        kinds = set(map(type, request.args.values()))
        if not kinds.isdisjoint((NoneType, list, dict)):
            self._check_omissions(request)
        if self._may_refuse_any or dict in kinds:
            self._build(request)
        else:
            self._endpoint.check(request.args)

    async def send(self, request: Request) -> Reply:
        is_long = len(encode(request.args)) > LARGE
        message = await asyncio.to_thread(self._build, request) if is_long else self._build(request)
        return await self._exchange.judge(await self._exchange.send(message, request))

    async def renew(self, refused: Request) -> bool:
        return await self._exchange.renew(refused)

    def digits_sent(self, request: Request) -> dict[str, str]:
        """Those of the numbers that travel as text, and from which no template computes."""
        keys = self._keys
        numbers = computed_from([keys.query, keys.body, *keys.headers.values()], request.args)
        numbers |= self._in_body(request.args) if keys.body_type == "json" else set()
        numbers |= {name for name, each in keys.parameters.items() if each.style == "json"}
        return {
            path: text
            for name in request.args.keys() - numbers
            for path, text in request.digits.items()
            # An object with no style of its own travels as JSON.
            if is_within(path, name) and (name in keys.parameters or "." not in path.removeprefix(name))
        }

    def _parameters_sent(self) -> set[str]:
        has_body = self._keys.body is not None
        return {name for name, each in self._keys.parameters.items() if each.place != "body" or has_body}

    def _in_body(self, names: Collection[str]) -> set[str]:
        keys = self._keys
        loose = {name for name in names if name not in self._placed} if self._sends_loose else set()
        placed = {name for name, each in keys.parameters.items() if each.place == "body"}
        return (set() if self._in_query else loose) | placed | _read_by(keys.body, names)

    def _check_omissions(self, request: Request) -> None:
        """Refuses an empty list or a null that the request could not express.

        Only JSON can express both. A form expresses null with an empty field, which `_attach` writes.
        """
        keys = self._keys
        names = request.args.keys()
        in_body = self._in_body(names)
        as_json = {name for name, each in keys.parameters.items() if each.style == "json"}
        sent = names if self.sends is None else self.sends
        elsewhere = (set(sent) - in_body - as_json) | _read_by(keys.query, names)
        refuse_empty(request, elsewhere if keys.body_type == "json" else elsewhere | (in_body - as_json), self._say)
        if self._writes:
            refuse_null(request, elsewhere, self._say)

    def _build(self, request: Request) -> WebRequest:
        keys = self._keys
        args = request.args
        if keys.body_type != "json":  # a null that is only a default must not clear a field
            args = request.without_default_nulls()
        if request.digits:
            args = with_digits(args, self.digits_sent(request))
        loose = {name: value for name, value in args.items() if name not in self._placed} if self._sends_loose else None
        query = loose if self._in_query else None
        body = None if self._in_query else loose
        if query and (clash := self._endpoint.fixed & query.keys()):
            raise BadArgument(self._say("fixed_parameter", path=min(clash)))
        try:
            scope = request.scope() if keys.headers or keys.query or keys.body else {}
            scope["args"] = args
            query = keys.query.render(scope) if keys.query else query
            body = keys.body.render(scope) if keys.body else body
            if query and not isinstance(query, dict):
                raise ValueError("query must be an object")
            if keys.query:
                refuse_blanks(keys.query, scope, request.defaulted, self._say, writes=self._writes)
            headers = self._headers(scope)
            queries = [query_string(query)] if query else []
            if keys.parameters:
                args = self._place(args, headers, queries, body)
            message = WebRequest(keys.method, self._endpoint.url(args, *queries), headers)
            if body is not None and (body or keys.send_body != "if_any"):
                self._attach(message, body)
        except ValueError as error:
            raise BadArgument(self._say("template_failed", why=error)) from None
        return message

    def _headers(self, scope: dict[str, Any]) -> CIMultiDict[str]:
        headers = CIMultiDict[str]()
        for name, template in self._keys.headers.items():
            if (value := template.render(scope)) is not None:
                headers[name] = self._one_line(name, field_text(value))
        return headers

    def _one_line(self, name: str, value: str) -> str:
        if _CONTROL.search(value):
            raise BadArgument(self._say("header_text", name=name))
        return value

    def _place(self, args: dict[str, Any], headers: CIMultiDict[str], queries: list[str], body: Any) -> dict[str, Any]:
        """Adds each of `parameters` to its part of the request. Gives the arguments as serialized for the path."""
        self._endpoint.check(args)
        serialized = dict(args)
        cookies = headers.popall("Cookie", [])
        for argument, placement in self._keys.parameters.items():
            name = placement.name or argument
            value = args.get(argument)
            if placement.place == "body" and argument in args and isinstance(body, dict):
                is_json = self._keys.body_type == "json"
                body.update({name: value} if is_json else self._unshadowed(name, dict(placement.fields(name, value))))
            elif value is None:
                continue
            elif placement.place == "path":
                serialized[argument] = placement.segment(name, value)
            elif placement.place == "header":
                headers[name] = self._one_line(name, placement.header(value))
            elif placement.place == "cookie":
                cookies += filter(None, query_string(dict(placement.fields(name, value))).split("&"))
            elif placement.place == "query":
                queries.append(query_string(self._unshadowed(name, dict(placement.fields(name, value)))))
        if cookies:
            headers["Cookie"] = "; ".join(cookies)
        return serialized

    def _unshadowed(self, own: str, fields: dict[str, Any]) -> dict[str, Any]:
        """Refuses an exploded object whose keys would pass for other parameters, which may be bound."""
        if clash := (fields.keys() - {own}) & self._wire_names:
            raise BadArgument(self._say("fixed_parameter", path=min(clash)))
        return fields

    def _attach(self, message: WebRequest, body: Any) -> None:
        declared = message.headers.get("Content-Type")
        if isinstance(body, str) and declared and not names_json(declared):
            message.body = upload_of(body).content if "body" in self._keys.files else body.encode()
            return
        if self._writes and self._keys.body_type != "json" and isinstance(body, dict):
            body = {name: "" if value is None else value for name, value in body.items()}
        message.body, media_type = encode_body(body, self._keys.body_type, self._keys.files)
        if not declared or self._keys.body_type == "multipart":
            message.headers["Content-Type"] = media_type


def _read_by(template: Template | None, names: Collection[str]) -> set[str]:
    read = arguments_read([template])
    return set(names if read is None else read)


def _declared_header(keys: HttpKeys, wanted: str) -> str:
    return next((str(each.source).lower() for name, each in keys.headers.items() if name.lower() == wanted.lower()), "")


def _expects_json(tool: Tool, keys: HttpKeys) -> bool:
    if keys.expects_json is not None:
        return keys.expects_json
    if accepted := _declared_header(keys, "Accept"):
        return "json" in accepted and "html" not in accepted
    templates = [tool.result.summary] if tool.result.summary else []
    reads_fields = any(path[0] == "output" and len(path) > 1 for each in templates for path in each.reads())
    selects_fields = tool.result.select is not None and bool(tool.result.select.reads())
    return reads_fields or selects_fields or (tool.output_schema or {}).get("type") in ("object", "array")


class HttpChannel(Channel[HttpKeys]):
    """The channel for HTTP APIs. Its connections belong to the gateway's shared `WebClient`."""

    keys = HttpKeys
    remote_safe = True

    def bind(self, tool: Tool, keys: HttpKeys, context: Context) -> Sender:
        if keys.body and keys.body.splices:
            raise ConfigError("body: write it as nested keys; text with arguments spliced in could be changed by them")
        return HttpSender(tool, keys, context)
