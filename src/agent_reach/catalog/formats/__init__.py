"""Tools, tool calls and their results in each vendor's form."""

from collections.abc import Iterable
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.anthropic import Anthropic
from agent_reach.catalog.formats.base import Vendor
from agent_reach.catalog.formats.gemini import Gemini
from agent_reach.catalog.formats.listing import bounded
from agent_reach.catalog.formats.mcp import mcp_tool
from agent_reach.catalog.formats.openai import OpenAI
from agent_reach.catalog.formats.responses import Responses
from agent_reach.core.errors import BadRequest

VENDORS: dict[str, Vendor] = {
    "openai": OpenAI(),
    "responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
}


def vendor(form: str) -> Vendor:
    if form not in VENDORS:
        raise BadRequest(f"format must be one of {', '.join(VENDORS)}")
    return VENDORS[form]


def list_tools(compiled_tools: Iterable[CompiledTool], form: str) -> list[dict[str, Any]]:
    if form != "mcp" and form not in VENDORS:
        raise BadRequest(f"format must be one of mcp, {', '.join(VENDORS)}")
    render = mcp_tool if form == "mcp" else VENDORS[form].tool
    return [bounded(compiled, render) for compiled in compiled_tools]
