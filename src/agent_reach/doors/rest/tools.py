"""Routes for tools."""

from typing import Any

from fastapi import APIRouter, Response

from agent_reach.app.gateway import Gateway
from agent_reach.catalog.formats import list_tools
from agent_reach.doors.rest.common import CurrentCaller, CurrentGateway, answer
from agent_reach.services.stored_tools import BrokenTool

router = APIRouter(prefix="/v1/tools", tags=["tools"])


@router.get("")
async def get_tools(gateway: CurrentGateway, caller: CurrentCaller, format: str = "mcp") -> Response:
    """The tools that you may call. An admin user also gets the registered tools that are `broken`, if any are."""
    listed: dict[str, Any] = {"tools": list_tools(gateway.tools(caller), format)}
    if caller.is_person_with("admin") and (broken := gateway.registration.broken(caller)):
        listed["broken"] = [_described(gateway, each) for each in broken]
    return answer(listed)


@router.put("/{name:path}")
async def put_tool(gateway: CurrentGateway, caller: CurrentCaller, name: str, declaration: dict[str, Any]) -> Response:
    """Registers a declared tool at once, and keeps it in the store. For admin users."""
    broken = {each.stored.full_name: each for each in gateway.registration.broken(caller)}
    tool = (await gateway.registration.put(caller, name, declaration)).tool
    saved: dict[str, Any] = {"name": tool.name, "version": tool.version, "risk": tool.risk, "gate": tool.gate}
    if tool.full_name in broken:
        saved["replaced"] = _described(gateway, broken[tool.full_name])
    return answer(saved)


@router.delete("/{name:path}")
async def delete_tool(gateway: CurrentGateway, caller: CurrentCaller, name: str) -> Response:
    """Removes a registered tool: `name@version`, or every version of a bare name."""
    await gateway.registration.delete(caller, name)
    return answer({"deleted": name})


def _described(gateway: Gateway, broken: BrokenTool) -> dict[str, Any]:
    stored = broken.stored
    problem = gateway.secrets.text(str(broken.cause))
    declaration = gateway.secrets.scrub(stored.declaration)
    return {"name": stored.name, "version": stored.version, "problem": problem, "declaration": declaration}
