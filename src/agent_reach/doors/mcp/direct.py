"""Stateless `tools/call`, answered without the SDK. Anything out of the ordinary is left to the SDK."""

import re
from typing import Any, Literal

import msgspec

from agent_reach.core.errors import BadRequest
from agent_reach.core.jsontext import decode, encode
from agent_reach.doors.asgi import Headers
from agent_reach.doors.mcp.results import Client, result_of, server_info
from agent_reach.gateway import Gateway

REVISION = "2026-07-28"
_META = "io.modelcontextprotocol/"
_MESSAGE = {"jsonrpc", "id", "method", "params"}
_PARAMS = {"name", "arguments", "_meta"}
_TAKES_JSON = re.compile(rb"(?:^|,) *(?:application/json|\*/\*) *(?:[,;]|$)")
_Object = dict[str, Any]


class _Capabilities(msgspec.Struct):
    elicitation: dict[str, _Object] | None = None
    sampling: dict[str, _Object] | None = None
    experimental: dict[str, _Object] | None = None
    extensions: dict[str, _Object] | None = None
    roots: _Object | None = None


class _Icon(msgspec.Struct, rename="camel"):
    src: str
    mime_type: str | None = None
    sizes: list[str] | None = None
    theme: Literal["dark", "light"] | None = None


class _ClientInfo(msgspec.Struct, rename="camel"):
    name: str
    version: str
    title: str | None = None
    description: str | None = None
    website_url: str | None = None
    icons: list[_Icon] | None = None


class _Meta(msgspec.Struct):
    """No more than the SDK accepts, so that a malformed request gets its refusal."""

    version: str = msgspec.field(name=f"{_META}protocolVersion")
    capabilities: _Capabilities = msgspec.field(name=f"{_META}clientCapabilities")
    info: _ClientInfo | None = msgspec.field(name=f"{_META}clientInfo", default=None)
    log_level: None = msgspec.field(name=f"{_META}logLevel", default=None)
    progress_token: int | str = msgspec.field(name="progressToken", default=0)


async def answer(gateway: Gateway, client: Client, headers: Headers, body: bytes) -> bytes | None:
    """None, with nothing done, if the request is not a plain call."""
    if not _has_plain_headers(headers):
        return None
    try:
        message = decode(body)
        params = message["params"]
        if not (_is_plain(message, params, client) and params["name"].encode("ascii") == headers[b"mcp-name"]):
            return None
        call = client.call(params["name"], params.get("arguments"), params["_meta"])
    except (ValueError, LookupError, TypeError, AttributeError, BadRequest, msgspec.ValidationError):
        return None
    result = result_of(await gateway.pipeline.call(call))
    result["_meta"][f"{_META}serverInfo"] = server_info()
    return encode({"jsonrpc": "2.0", "id": message["id"], "result": result})


def _has_plain_headers(headers: Headers) -> bool:
    return (
        headers.get(b"mcp-method") == b"tools/call"
        and headers.get(b"mcp-protocol-version") == REVISION.encode()
        and headers.get(b"content-type", b"").startswith(b"application/json")
        and _TAKES_JSON.search(headers.get(b"accept", b"")) is not None
        and not headers.get(b"mcp-name", b"=?").startswith(b"=?")  # which marks an encoded name
        and not any(name.startswith(b"mcp-param-") for name in headers)
    )


def _is_plain(message: Any, params: Any, client: Client) -> bool:
    meta = msgspec.convert(params["_meta"], _Meta)
    return bool(
        message.keys() == _MESSAGE
        and (message["jsonrpc"], message["method"]) == ("2.0", "tools/call")
        and type(message["id"]) in (int, str)
        and _PARAMS.issuperset(params)
        and type(params.get("arguments", {})) is dict
        and meta.version == REVISION
        and (client.caller.agent or meta.capabilities.elicitation is None)  # a person may have to be asked
    )
