"""Idempotency keys and duplicates. The store settles both when the call is first written to it."""

from contextlib import suppress
from dataclasses import replace

from agent_reach.core.action import Action
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.jsontext import fingerprint
from agent_reach.pipeline import sameness
from agent_reach.pipeline.flight import Flight, Repeat, Stop
from agent_reach.store.claims import Claim, Twin
from agent_reach.store.leases import LEASE_S


def claim_of(flight: Flight) -> Claim | None:
    call = flight.call
    tool = flight.entry.tool
    if not (tool.writes or call.idempotency_key):
        return None
    action = flight.action
    has_key = tool.writes and tool.duplicate.key
    request, same = sameness.hashes(
        tool, action, flight.args, sameness.key_of(tool, flight.scope()) if has_key else None
    )
    action.duplicate_s = tool.duplicate.within_s
    action.duplicate_rule = flight.entry.duplicate_rule if tool.writes else None
    key = call.idempotency_key and fingerprint((action.user, action.agent, action.origin), call.idempotency_key)
    return Claim(
        request, key or None, same if tool.writes else None, while_running=not key or tool.duplicate.within_s > 0
    )


async def heed_edits(flight: Flight) -> None:
    """Adds to a write's claim the open writes that it repeats, though they were stored under another rule."""
    claim = flight.claim
    if claim and claim.sameness:
        earlier = await flight.pipeline.earlier_rules.writes_like(flight, claim.request, claim.sameness)
        if earlier:
            flight.claim = replace(claim, repeats=earlier)


async def look_ahead(flight: Flight) -> None:
    """Finds a twin before the stages that would refuse a repeat, or spend something on it."""
    if claim := flight.claim:
        flight.leave()
        flight.leave = await flight.pipeline.turnstile.enter(claim.key or claim.sameness or "")
        if twin := await flight.pipeline.journal.twin(claim):
            raise Repeat(twin)


async def answer(flight: Flight, twin: Twin) -> Action:
    """The earlier action, once it is no longer being sent."""
    say = flight.setup.say
    tool = flight.entry.tool
    views = flight.pipeline.views
    if twin.kind == "key_reused":
        raise Stop("param_error", say("key_reused"), stage="duplicates")
    action = twin.action
    with suppress(StoreUnavailable):  # it is then told as still running, and never as unsent
        action = await views.wait_while(action, ("running",), flight.longest_s(flight.entry) + LEASE_S)
    action.flags.append(twin.kind)
    noted = f"{say('duplicate')}\n{action.summary}"
    if twin.kind == "duplicate" and len(noted) <= tool.result.max_chars:
        action.summary = noted
    return action
