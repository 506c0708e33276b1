"""Asks the MCP client's user to connect their own account, through URL elicitation.

The link holds no token and names nobody. Whatever the client answers, only the store says whether they did connect.
"""

from agent_reach.app.gateway import Gateway
from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.doors.mcp.context import RequestContext
from agent_reach.doors.mcp.elicitation import CONNECT, ELICIT, as_result
from agent_reach.doors.mcp.jsonrpc import Result, notification

#: How long the call waits once they have opened the page. Most clients give up on a call after a minute.
CONNECT_WAIT_S = 25


def can_be_asked(context: RequestContext, action: Action) -> bool:
    return action.needs_connection and action.link is not None and "url" in context.capabilities.get("elicitation", ())


async def question(gateway: Gateway, context: RequestContext, caller: Caller, denied: Action) -> Result:
    """For 2026-07-28."""
    return await as_result(gateway, caller, context, denied, CONNECT, _invitation(gateway, denied))


async def ask(gateway: Gateway, context: RequestContext, caller: Caller, denied: Action) -> bool:
    """For the earlier revisions. Gives whether they have connected."""
    named = {"elicitationId": denied.action_id}
    answer = await context.ask(gateway.runtime.background, ELICIT, {**_invitation(gateway, denied), **named})
    if not await has_connected(gateway, caller, denied, answer):
        return False
    context.outlet.send(notification("elicitation/complete", named))
    return True


async def has_connected(gateway: Gateway, caller: Caller, denied: Action, answer: Result | None) -> bool:
    """`accept` says only that the page was opened."""
    is_open = answer is not None and answer.get("action") == "accept"
    return is_open and denied.needs_connection and await gateway.connections.wait_for(caller, denied, CONNECT_WAIT_S)


def _invitation(gateway: Gateway, denied: Action) -> Result:
    return {"mode": "url", "message": gateway.snapshot.say("mcp_connect", tool=denied.tool), "url": denied.link}
