"""A fast path for stateless discovery, listing and calls. Any unusual request is left to the SDK."""

import re
from typing import Any

import msgspec

from agent_reach.app.gateway import Gateway
from agent_reach.catalog.formats import list_tools
from agent_reach.channels.mcp.shapes import Icon
from agent_reach.core.errors import BadRequest
from agent_reach.core.events import CAPABILITY_OF, NOBODY, Event, Listener, Requirement
from agent_reach.core.jsontext import decode, encode
from agent_reach.doors.asgi import Headers, Receive, wait_for_disconnect
from agent_reach.doors.mcp.capabilities import CAPABILITIES, NOT_CACHED, REVISION
from agent_reach.doors.mcp.results import Client, error_for, result_of, server_info

_META = "io.modelcontextprotocol/"
_MESSAGE = {"jsonrpc", "id", "method", "params"}
_PARAMS = {"tools/call": {"name", "arguments", "_meta"}, "tools/list": {"_meta"}, "server/discover": {"_meta"}}
_TAKES_JSON = re.compile(rb"(?:^|,) *(?:application/json|\*/\*) *(?:[,;]|$)")
_Object = dict[str, Any]


class _Capabilities(msgspec.Struct):
    """The `clientCapabilities` of a request's `_meta`."""

    elicitation: dict[str, _Object] | None = None
    sampling: dict[str, _Object] | None = None
    experimental: dict[str, _Object] | None = None
    extensions: dict[str, _Object] | None = None
    roots: _Object | None = None


class _ClientInfo(msgspec.Struct, rename="camel"):
    """The `clientInfo` of a request's `_meta`. It is parsed only to validate it."""

    name: str
    version: str
    title: str | None = None
    description: str | None = None
    website_url: str | None = None
    icons: list[Icon] | None = None


class _Meta(msgspec.Struct):
    """A request's `_meta`. It accepts no more than the SDK does, so that a malformed request gets the SDK's error."""

    version: str = msgspec.field(name=f"{_META}protocolVersion")
    capabilities: _Capabilities = msgspec.field(name=f"{_META}clientCapabilities")
    info: _ClientInfo | None = msgspec.field(name=f"{_META}clientInfo", default=None)
    log_level: None = msgspec.field(name=f"{_META}logLevel", default=None)
    progress_token: int | str | msgspec.UnsetType = msgspec.field(name="progressToken", default=msgspec.UNSET)


class _Hangup(Listener):
    """A client that only waits for the result. In this revision, it cancels a request by closing its connection."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive

    def emit(self, event: Event) -> None:
        if isinstance(event, Requirement):
            self.requirement = event

    async def wait_until_cancelled(self) -> None:
        await wait_for_disconnect(self._receive)
        self.is_cancelled = True


async def answer(
    gateway: Gateway, client: Client, headers: Headers, body: bytes, receive: Receive
) -> tuple[int, bytes] | None:
    """The response's status and body, or None, with nothing done, if the request must go to the SDK."""
    if not _has_plain_headers(headers):
        return None
    try:
        message = decode(body)
        method = message["method"]
        params = message["params"]
        meta = msgspec.convert(params["_meta"], _Meta)
        if not (_is_plain(message, params, meta) and method.encode() == headers[b"mcp-method"]):
            return None
        call = None
        if method == "tools/call":
            may_be_asked = _may_be_asked(gateway, client, meta.capabilities.elicitation)
            if may_be_asked or not _is_named(params["name"], headers[b"mcp-name"]):
                return None
            listener = NOBODY
            if gateway.snapshot.registry.live:
                if _needs_a_stream(gateway, params["name"], meta):
                    return None
                listener = _Hangup(receive)
            call = client.call(params["name"], params.get("arguments"), params["_meta"], listener)
    except (ValueError, LookupError, TypeError, AttributeError, BadRequest, msgspec.ValidationError):
        return None
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if call is None:
        result = _about(gateway, client, method)
    else:
        action = await gateway.call(call)
        if error := error_for(action, call.listener):
            return 400, encode({**reply, "error": error})
        result = await result_of(gateway, client.caller, action, REVISION)
    result["_meta"][f"{_META}serverInfo"] = server_info()
    return 200, encode({**reply, "result": result})


def tools_for(gateway: Gateway, client: Client) -> list[dict[str, Any]]:
    return list_tools(
        [compiled for compiled in gateway.tools(client.caller) if compiled.builtin or not client.search_only], "mcp"
    )


def _about(gateway: Gateway, client: Client, method: str) -> _Object:
    result: _Object = {**NOT_CACHED, "resultType": "complete", "_meta": {}}
    if method == "tools/list":
        return {**result, "tools": tools_for(gateway, client)}
    offered = {"capabilities": CAPABILITIES, "supportedVersions": [REVISION]}
    return {**result, **offered, "instructions": gateway.snapshot.say("mcp_instructions")}


def _may_be_asked(gateway: Gateway, client: Client, elicitation: dict[str, _Object] | None) -> bool:
    """Whether the call could end in a question to the person, which only the SDK's path puts."""
    if elicitation is None:
        return False
    may_confirm = client.caller.agent is None or client.caller.client is not None
    return may_confirm or ("url" in elicitation and gateway.snapshot.has_per_user_credentials)


def _needs_a_stream(gateway: Gateway, name: str, meta: _Meta) -> bool:
    """Whether an MCP source may have more for this client than a result, or its arguments must match headers."""
    compiled = gateway.snapshot.registry.index.find(name)
    if compiled and compiled.tool.name != "reach_call" and not compiled.tool.fallback:
        if not (compiled.sender and compiled.sender.is_interactive):
            return False
        if compiled.mirrors_arguments:
            return True
    can_be_asked = any(getattr(meta.capabilities, each) is not None for each in CAPABILITY_OF.values())
    return can_be_asked or meta.progress_token is not msgspec.UNSET


def _has_plain_headers(headers: Headers) -> bool:
    return (
        headers.get(b"mcp-protocol-version") == REVISION.encode()
        and headers.get(b"content-type", b"").startswith(b"application/json")
        and _TAKES_JSON.search(headers.get(b"accept", b"")) is not None
        and b"mcp-param-" not in b" ".join(headers)
    )


def _is_named(name: str, header: bytes) -> bool:
    return name.encode("ascii") == header and not header.startswith(b"=?")  # which marks an encoded name


def _is_plain(message: Any, params: Any, meta: _Meta) -> bool:
    return bool(
        message.keys() == _MESSAGE
        and message["jsonrpc"] == "2.0"
        and type(message["id"]) in (int, str)
        and _PARAMS[message["method"]].issuperset(params)
        and type(params.get("arguments", {})) is dict
        and meta.version == REVISION
    )
