"""The HTTP headers of an MCP request. In 2026-07-28 some repeat its body, for proxies, and must agree with it."""

import asyncio
import base64
from contextlib import suppress
from functools import lru_cache
from importlib import import_module

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.doors.asgi import Headers, Message
from agent_reach.doors.mcp.context import RequestContext
from agent_reach.doors.mcp.jsonrpc import HEADER_MISMATCH, JsonRpcError

VERSION = b"mcp-protocol-version"
_METHOD = b"mcp-method"
_NAME = b"mcp-name"
#: By method, the param that `Mcp-Name` repeats.
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_ENCODED = b"=?base64?"


@lru_cache(maxsize=32)
def accepted(accept: bytes) -> tuple[bool, bool]:
    """Whether the client takes JSON, and whether it takes server-sent events."""
    kinds = {each.partition(b";")[0].strip() for each in accept.lower().split(b",")}
    return (
        not kinds.isdisjoint((b"*/*", b"application/*", b"application/json")),
        not kinds.isdisjoint((b"*/*", b"text/*", b"text/event-stream")),
    )


def is_json(headers: Headers) -> bool:
    return headers.get(b"content-type", b"").partition(b";")[0].strip().lower() == b"application/json"


def check_routing(context: RequestContext, scope: Message, headers: Headers) -> None:
    """Raises JsonRpcError."""
    if len(headers) != len(scope["headers"]):
        names = [name for name, _ in scope["headers"]]
        for name in (VERSION, _METHOD, _NAME):
            if names.count(name) > 1:
                raise JsonRpcError(HEADER_MISMATCH, f"{name.decode()} header appears more than once")
    if context.claimed_revision() != headers[VERSION].decode("latin-1"):
        raise _mismatch(VERSION)
    if headers.get(_METHOD) != context.method.encode():
        raise _mismatch(_METHOD)
    key = _NAMED_BY.get(context.method)
    named = context.params.get(key) if key else None
    if named is not None and named != _decoded(headers.get(_NAME)):
        raise _mismatch(_NAME)


async def check_arguments(context: RequestContext, scope: Message, compiled: CompiledTool) -> None:
    """For a tool whose schema asks for `Mcp-Param-*` headers. Few do, so the SDK is imported only now."""
    arguments = context.params.get("arguments") or {}
    if not isinstance(arguments, dict):
        return
    inbound = await asyncio.to_thread(import_module, "mcp.shared.inbound")
    headers = import_module("starlette.datastructures").Headers(scope=scope)
    if rejection := inbound.validate_mcp_param_headers(compiled.shown_schema, arguments, headers):
        raise JsonRpcError(rejection.code, rejection.message)


def _decoded(value: bytes | None) -> str | None:
    """None if it is missing or malformed."""
    if value is None:
        return None
    if not (value.startswith(_ENCODED) and value.endswith(b"?=")):
        return value.decode("latin-1")
    payload = value[len(_ENCODED) : -2]
    with suppress(ValueError):
        text = base64.b64decode(payload, validate=True)
        if base64.b64encode(text) == payload:
            return text.decode()
    return None


def _mismatch(name: bytes) -> JsonRpcError:
    return JsonRpcError(HEADER_MISMATCH, f"{name.decode()} header does not match the request's body")
