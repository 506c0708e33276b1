"""The HTTP headers in which a request of 2026-07-28 repeats what a proxy may route by."""

import base64
from collections.abc import Callable
from functools import partial
from typing import Any

ArgumentHeaders = Callable[[dict[str, Any]], dict[str, str]]
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


def routing_headers(method: str, params: dict[str, Any]) -> dict[str, str]:
    headers = {"Mcp-Method": method}
    if method in _NAMED_BY:
        headers["Mcp-Name"] = _header_value(params[_NAMED_BY[method]])
    return headers


def argument_headers(tools: dict[bytes, Any]) -> dict[str, ArgumentHeaders]:
    """For each tool whose schema names headers, what makes them of its arguments. `tools` are keyed by their JSON.

    It is for a worker thread: few servers have such a tool, and only they pay for importing the SDK.
    """
    found: dict[str, ArgumentHeaders] = {}
    for text, tool in tools.items():
        match tool:
            case {"name": str(name), "inputSchema": dict(schema)} if b"x-mcp-header" in text:
                from mcp.shared.inbound import find_invalid_x_mcp_header, mcp_param_headers, x_mcp_header_map

                if find_invalid_x_mcp_header(schema) is None:
                    found[name] = partial(mcp_param_headers, x_mcp_header_map(schema))
    return found


def _header_value(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="
