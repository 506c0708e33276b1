"""What the gateway's questions to an MCP client's user have in common, in both revisions of the protocol."""

import hmac
import time

from agent_reach.app.gateway import Gateway
from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.core.events import Questions
from agent_reach.core.jsontext import fingerprint
from agent_reach.doors.mcp.context import RequestContext
from agent_reach.doors.mcp.jsonrpc import Result

ELICIT = "elicitation/create"
#: The keys of the gateway's own questions.
CONFIRM = "approve"
CONNECT = "connect"
OWN_TOPICS = (CONFIRM, CONNECT)


def input_required(questions: Questions, state: str) -> Result:
    return {"resultType": "input_required", "inputRequests": questions, "requestState": state}


async def as_result(
    gateway: Gateway, caller: Caller, context: RequestContext, action: Action, topic: str, params: Result
) -> Result:
    """For 2026-07-28, in which the client asks, and calls again with the state and the answer."""
    until = int(time.time() + gateway.snapshot.settings.approvals.expire_s) + 1
    state = await signed(gateway, caller, context, f"{topic}.{action.action_id}.{until}")
    return input_required({topic: {"method": ELICIT, "params": params}}, state)


def topic_of(context: RequestContext) -> str | None:
    """What the request answers, if anything."""
    state = _state_in(context)
    return state.partition(".")[0] if state else None


async def call_asked_about(gateway: Gateway, caller: Caller, context: RequestContext) -> Action | None:
    """None if the state was not given to this caller for this request, or has expired."""
    facts = await facts_in(gateway, caller, context)
    if facts is None:
        return None
    action_id, until = facts
    action = await gateway.call_records.get(caller, action_id)
    return action if time.time() < int(until) or action.status == "expired" else None


async def signed(gateway: Gateway, caller: Caller, context: RequestContext, facts: str) -> str:
    """A state with which a client can answer only a question that it was given, for the same request."""
    params = context.params
    request = (params.get("name", params.get("uri")), params.get("arguments") or {})
    text = fingerprint(facts, caller.identity, *request)
    return f"{facts}.{hmac.new(await gateway.runtime.records.signing_key(), text.encode(), 'sha256').hexdigest()}"


async def facts_in(gateway: Gateway, caller: Caller, context: RequestContext) -> list[str] | None:
    """What follows the topic in the request's state. None unless that is signed for this caller and request."""
    state = _state_in(context)
    facts = state.rpartition(".")[0]
    is_signed = state.isascii() and hmac.compare_digest(state, await signed(gateway, caller, context, facts))
    return facts.split(".")[1:] if is_signed else None


def _state_in(context: RequestContext) -> str:
    state = context.params.get("requestState")
    return state if isinstance(state, str) else ""
