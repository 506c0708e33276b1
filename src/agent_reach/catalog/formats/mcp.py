"""MCP's form of a tool. It advertises no output schema, since a result that was cut short would break one."""

import re
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.schemas import listed_schema
from agent_reach.core.names import portable

_NAME = re.compile(r"[A-Za-z0-9_.\-]{1,128}")


def mcp_tool(compiled: CompiledTool) -> dict[str, Any]:
    tool = compiled.tool
    name = tool.name if _NAME.fullmatch(tool.name) else portable(tool.name)
    hints = {
        "readOnlyHint": not tool.writes,
        "destructiveHint": tool.risk in ("dangerous", "forbidden"),
        "idempotentHint": tool.idempotent,
    }
    listed = {
        "name": name,
        "description": compiled.shown_description,
        "inputSchema": listed_schema(compiled),
        "annotations": hints,
    }
    return listed if name == tool.name else {**listed, "title": tool.name}
