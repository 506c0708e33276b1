"""Stateless `tools/call`, answered without the SDK. Anything out of the ordinary is left to the SDK."""

from typing import Any

from agent_reach.core.errors import BadRequest
from agent_reach.core.jsontext import decode, encode
from agent_reach.doors.asgi import Headers
from agent_reach.doors.mcp.results import Client, result_of, server_info
from agent_reach.gateway import Gateway

REVISION = "2026-07-28"
_META = "io.modelcontextprotocol/"
_MESSAGE = {"jsonrpc", "id", "method", "params"}
_PARAMS = {"name", "arguments", "_meta"}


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
    except (ValueError, LookupError, TypeError, AttributeError, BadRequest):
        return None
    result = result_of(await gateway.pipeline.call(call))
    result["_meta"][f"{_META}serverInfo"] = server_info()
    return encode({"jsonrpc": "2.0", "id": message["id"], "result": result})


def _has_plain_headers(headers: Headers) -> bool:
    accepted = headers.get(b"accept", b"")
    return (
        headers.get(b"mcp-method") == b"tools/call"
        and headers.get(b"mcp-protocol-version") == REVISION.encode()
        and headers.get(b"content-type", b"").startswith(b"application/json")
        and (b"application/json" in accepted or accepted == b"*/*")
        and not headers.get(b"mcp-name", b"=?").startswith(b"=?")  # which marks an encoded name
        and not any(name.startswith(b"mcp-param-") for name in headers)
    )


def _is_plain(message: Any, params: Any, client: Client) -> bool:
    capabilities = params["_meta"][f"{_META}clientCapabilities"]
    return bool(
        message.keys() == _MESSAGE
        and (message["jsonrpc"], message["method"]) == ("2.0", "tools/call")
        and type(message["id"]) in (int, str)
        and _PARAMS.issuperset(params)
        and type(params.get("arguments", {})) is dict
        and params["_meta"][f"{_META}protocolVersion"] == REVISION
        and type(capabilities) is dict
        and (client.caller.agent or "elicitation" not in capabilities)  # a person may have to be asked
    )
