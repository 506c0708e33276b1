"""Asks the MCP client's user to confirm a call, through elicitation.

The answer is only a decision on the stored call, which can be decided once. So a replayed answer runs nothing.
"""

from agent_reach.app.gateway import Gateway
from agent_reach.auth.rights import may_confirm_through
from agent_reach.core.action import Action, reasons_of, warnings_of
from agent_reach.core.caller import Caller
from agent_reach.core.errors import Conflict, Forbidden
from agent_reach.core.events import Listener
from agent_reach.core.jsontext import dumps
from agent_reach.core.terminal import harmless
from agent_reach.doors.mcp.context import RequestContext
from agent_reach.doors.mcp.elicitation import CONFIRM, ELICIT, as_result
from agent_reach.doors.mcp.jsonrpc import Result
from agent_reach.doors.mcp.schemas import is_answer_to


def can_be_asked(context: RequestContext, caller: Caller, action: Action) -> bool:
    offered = context.capabilities.get("elicitation")
    takes_forms = offered is not None and ("form" in offered or "url" not in offered)
    return action.status == "pending" and takes_forms and may_confirm_through(caller, action)


async def question(gateway: Gateway, context: RequestContext, caller: Caller, action: Action) -> Result:
    """For 2026-07-28."""
    return await as_result(gateway, caller, context, action, CONFIRM, await _dialog(gateway, caller, action))


async def ask(gateway: Gateway, context: RequestContext, caller: Caller, action: Action) -> Result | None:
    """For the earlier revisions."""
    return await context.ask(gateway.runtime.background, ELICIT, await _dialog(gateway, caller, action))


async def decide(gateway: Gateway, caller: Caller, action: Action, answer: Result | None, listener: Listener) -> Action:
    """A dialog that was only closed leaves the call pending."""
    if answer is None or not is_answer_to(ELICIT, answer) or answer["action"] == "cancel":
        return action
    approve = answer["action"] == "accept" and (answer.get("content") or {}).get(CONFIRM)
    if not isinstance(approve, bool):
        return action
    try:
        return await gateway.approvals.confirm_through(caller, action.action_id, approve, listener)
    except (Conflict, Forbidden) as error:  # it was decided elsewhere, has gone on to an approver, or cannot go yet
        action = await gateway.call_records.get(caller, action.action_id)
        if isinstance(error, Conflict) and action.status == "pending":
            action = action.copy()
            action.summary = f"{error}\n{action.summary}"
        return action


async def _dialog(gateway: Gateway, caller: Caller, action: Action) -> Result:
    say = gateway.snapshot.say
    [action] = await gateway.call_records.with_earlier_writes(caller, [action])
    asked = say("mcp_question", preview=action.preview, tool=action.tool, args=dumps(action.args))
    if action.script:
        asked = f"{action.preview}\n\n{say('script_asks', code=action.script)}"
    message = harmless("\n".join([*warnings_of(action.earlier_writes, say), *reasons_of(action, say), asked]))
    box = {"type": "boolean", "title": say("mcp_yes")}
    form = {"type": "object", "properties": {CONFIRM: box}, "required": [CONFIRM]}
    return {"mode": "form", "message": message, "requestedSchema": form}
