"""Routes for tools."""

from typing import Any

from fastapi import APIRouter, Response

from agent_reach.catalog.formats import list_tools
from agent_reach.doors.rest.common import CurrentCaller, CurrentGateway, answer

router = APIRouter(prefix="/v1/tools", tags=["tools"])


@router.get("")
async def get_tools(gateway: CurrentGateway, caller: CurrentCaller, format: str = "mcp") -> Response:
    """The tools that you may call."""
    return answer({"tools": list_tools(gateway.tools(caller), format)})


@router.put("/{name:path}")
async def put_tool(gateway: CurrentGateway, caller: CurrentCaller, name: str, declaration: dict[str, Any]) -> Response:
    """Registers a declared tool at once, and keeps it in the store. For admin users."""
    tool = (await gateway.registration.put(caller, name, declaration)).tool
    return answer({"name": tool.name, "version": tool.version, "risk": tool.risk, "gate": tool.gate})


@router.delete("/{name:path}")
async def delete_tool(gateway: CurrentGateway, caller: CurrentCaller, name: str) -> Response:
    """Removes a registered tool: `name@version`, or every version of a bare name."""
    await gateway.registration.delete(caller, name)
    return answer({"deleted": name})
