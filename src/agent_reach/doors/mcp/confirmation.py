"""Asks the MCP client's user to confirm a call, through elicitation.

The answer is only a decision on the stored call, which can be decided once. So a replayed answer runs nothing.
"""

import asyncio
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from agent_reach.app.gateway import Gateway
from agent_reach.core.action import Action, reasons_of, warnings_of
from agent_reach.core.caller import Caller
from agent_reach.core.errors import Conflict, Forbidden
from agent_reach.core.jsontext import dumps, fingerprint
from agent_reach.core.terminal import harmless
from agent_reach.doors.mcp.direct import REVISION
from agent_reach.doors.mcp.results import result_of, text_result

#: How long to wait for the user's answer. After that the call stays pending.
ANSWER_WAIT_S = 600
_KEY = "approve"
Context = ServerRequestContext[Any, Any]


def awaits_confirmation_by(caller: Caller, action: Action) -> bool:
    """Whether the call waits for this caller's own confirmation."""
    return caller.agent is None and action.gate == "confirm" and action.user == caller.user_name and not action.by_hand


def can_be_asked(context: Context) -> bool:
    offered = context.session.client_capabilities and context.session.client_capabilities.elicitation
    return isinstance(offered, types.ElicitationCapability) and (offered.form is not None or offered.url is None)


async def ask(
    gateway: Gateway, context: Context, caller: Caller, params: types.CallToolRequestParams, action: Action
) -> Any:
    say = gateway.snapshot.say
    [action] = await gateway.call_records.with_earlier_writes(caller, [action])
    question = say("mcp_question", preview=action.preview, tool=action.tool, args=dumps(action.args))
    message = harmless("\n".join([*warnings_of(action.earlier_writes, say), *reasons_of(action, say), question]))
    form = {"type": "object", "properties": {_KEY: {"type": "boolean", "title": say("mcp_yes")}}, "required": [_KEY]}
    if context.protocol_version >= REVISION:  # the client asks, and calls again with the answer
        request = types.ElicitRequest(params=types.ElicitRequestFormParams(message=message, requested_schema=form))
        return types.InputRequiredResult(input_requests={_KEY: request}, request_state=_state(action.action_id, params))
    asking = asyncio.ensure_future(context.session.elicit_form(message, form, context.request_id))
    answered = asyncio.Event()
    asking.add_done_callback(lambda _: answered.set())
    try:
        await gateway.runtime.background.pause(ANSWER_WAIT_S, answered)
        answer = asking.result() if asking.done() else None
    except (MCPError, ValueError):
        answer = None
    finally:
        asking.cancel()
    return result_of(await _decide(gateway, caller, action, answer))


async def take_answer(gateway: Gateway, caller: Caller, params: types.CallToolRequestParams) -> dict[str, Any]:
    action_id = (params.request_state or "").partition(".")[0]
    action = (
        await gateway.call_records.get(caller, action_id) if params.request_state == _state(action_id, params) else None
    )
    if action is None or not awaits_confirmation_by(caller, action):
        return text_result(gateway.snapshot.say("mcp_other_call"))
    return result_of(await _decide(gateway, caller, action, (params.input_responses or {}).get(_KEY)))


async def _decide(gateway: Gateway, caller: Caller, action: Action, answer: Any) -> Action:
    """A dialog that was only closed leaves the call pending."""
    if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
        return action
    approve = answer.action == "accept" and (answer.content or {}).get(_KEY)
    if not isinstance(approve, bool):
        return action
    try:
        return await gateway.approvals.decide(caller, action.action_id, approve)
    except (Conflict, Forbidden) as error:  # it was decided elsewhere, has gone on to an approver, or cannot go yet
        action = await gateway.call_records.get(caller, action.action_id)
        if isinstance(error, Conflict) and action.status == "pending":
            action = action.copy()
            action.summary = f"{error}\n{action.summary}"
        return action


def _state(action_id: str, params: types.CallToolRequestParams) -> str:
    return f"{action_id}.{fingerprint(action_id, params.name, params.arguments or {})}"
