"""An MCP server made with the official SDK. With a port it serves HTTP, and otherwise stdio."""

import os
import sys
from decimal import Decimal
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp_types import ToolAnnotations

shop = MCPServer("shop", log_level="ERROR")
read = shop.tool(annotations=ToolAnnotations(read_only_hint=True))


@read
def add(a: int, b: int) -> str:
    return f"sum={a + b}"


@read
def double(amount: Decimal) -> str:
    return f'{{"twice": {amount * 2}}}'


@read
def photo() -> Image:
    return Image(data=b"\x89PNG", format="png")


@shop.tool()
def crash() -> str:
    with Path("crashes").open("a") as file:
        file.write("x")
    os._exit(1)


@read
async def grow(ctx: Context) -> str:
    shop.add_tool(add, name="plus")
    await ctx.notify_tools_changed()
    return "grown"


if sys.argv[1:]:
    shop.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    shop.run()
