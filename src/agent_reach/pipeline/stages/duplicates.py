"""Idempotency keys and duplicates. The store settles both when the call is first written to it."""

from contextlib import suppress
from typing import Any

from agent_reach.core.action import Action
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import fingerprint
from agent_reach.pipeline.flight import Flight, Repeat, Stop
from agent_reach.store.claims import Claim, Twin
from agent_reach.store.leases import LEASE_S


def claim_of(flight: Flight) -> Claim | None:
    call, tool = flight.call, flight.entry.tool
    if not (tool.writes or call.idempotency_key):
        return None
    who = (call.caller.user_name, call.caller.agent_name, call.origin)
    # Bound arguments follow from the rest, or hold the action id, which is never the same twice.
    args = _evened({name: value for name, value in flight.args.items() if name not in tool.bind})
    request = fingerprint(who, tool.name, args)
    sameness = request if tool.writes else None
    if tool.writes and tool.duplicate.key:
        with suppress(ExpressionError):
            if (key := tool.duplicate.key.render(flight.scope())) not in (None, ""):
                sameness = fingerprint(who, tool.name, "key", _evened(key))
    flight.action.duplicate_s = tool.duplicate.within_s
    key = fingerprint(who, call.idempotency_key) if call.idempotency_key else None
    return Claim(request, key, sameness, while_running=key is None or tool.duplicate.within_s > 0)


async def look_ahead(flight: Flight) -> None:
    """Finds a twin before the stages that would refuse a repeat, or spend something on it."""
    if claim := flight.claim:
        flight.leave()
        flight.leave = await flight.pipeline.turnstile.enter(claim.key or claim.sameness or "")
        if twin := await flight.pipeline.journal.twin(claim):
            raise Repeat(twin)


async def answer(flight: Flight, twin: Twin) -> Action:
    """The earlier action, once it is no longer being sent."""
    say, tool, views = flight.setup.say, flight.entry.tool, flight.pipeline.views
    if twin.kind == "key_reused":
        raise Stop("param_error", say("key_reused"), stage="duplicates")
    action = await views.wait_while(twin.action, ("running",), flight.longest_s(flight.entry) + LEASE_S)
    action.flags.append(twin.kind)
    noted = f"{say('duplicate')}\n{action.summary}"
    if twin.kind == "duplicate" and len(noted) <= tool.result.max_chars:
        action.summary = noted
    return action


def _evened(value: Any) -> Any:
    """100.0 and 100 are the same amount."""
    if isinstance(value, dict):
        return {key: _evened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_evened(item) for item in value]
    return int(value) if type(value) is float and value.is_integer() else value
