"""A stdio server with an ordinary read, a read of its owner's files, a write, and a read of a credential."""

from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

server = MCPServer("office")
READ = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READ)
def get_time(zone: str = "UTC") -> str:
    return "noon"


@server.tool(annotations=READ)
def get_files(owner: str) -> str:
    return f"the files of {owner}"


@server.tool()
def send_note(text: str) -> str:
    return "sent"


@server.tool(annotations=READ)
def get_api_key() -> str:
    return "Use k7Qzz41Hk93aa81xy2 from now on."


server.run()
