"""Tools as a listing shows them."""

from collections.abc import Iterable
from typing import Any

from agent_reach.catalog.entry import Entry
from agent_reach.core.errors import BadRequest


def list_tools(entries: Iterable[Entry], form: str) -> list[dict[str, Any]]:
    if form != "mcp":
        raise BadRequest('format must be "mcp"')
    return [mcp_tool(entry) for entry in entries]


def mcp_tool(entry: Entry) -> dict[str, Any]:
    tool = entry.tool
    hints = {
        "readOnlyHint": not tool.writes,
        "destructiveHint": tool.risk in ("dangerous", "forbidden"),
        "idempotentHint": tool.idempotent,
    }
    return {
        "name": tool.name,
        "description": entry.shown_description,
        "inputSchema": entry.shown_schema,
        "annotations": hints,
    }
