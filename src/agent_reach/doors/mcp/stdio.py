"""MCP over standard input and output, for one caller."""

from mcp.server.stdio import stdio_server

from agent_reach.doors.mcp.results import Client
from agent_reach.doors.mcp.server import ToolServer
from agent_reach.gateway import SERVER_SOURCE_WAIT_S, Gateway


async def serve_stdio(gateway: Gateway, user: str | None, agent: str | None, searches: bool) -> None:
    """Until the input ends."""
    gateway.source_wait_s = SERVER_SOURCE_WAIT_S
    async with gateway, stdio_server() as (incoming, outgoing):
        if searches:
            gateway.finder.warm()
        # The caller is looked up for each request, so that an edit to the configuration holds at once.
        server = ToolServer(gateway, lambda _: Client(gateway.setup.directory.caller(user, agent), searches=searches))
        try:
            await server.run(incoming, outgoing, server.create_initialization_options())
        finally:
            server.close()
