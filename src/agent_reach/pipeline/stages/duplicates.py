"""Idempotency keys and duplicates. The store settles both when the call is first written to it."""

from contextlib import suppress
from dataclasses import replace

from agent_reach.core.action import Action
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.jsontext import fingerprint
from agent_reach.pipeline import sameness
from agent_reach.pipeline.context import CallContext, DuplicateCall, Stop
from agent_reach.store.claims import Claim, EarlierCall
from agent_reach.store.leases import LEASE_S


def claim_of(context: CallContext) -> Claim | None:
    call = context.call
    tool = context.compiled.tool
    if not (tool.writes or call.idempotency_key):
        return None
    action = context.action
    has_key = tool.writes and tool.duplicate.key
    request, same = sameness.hashes(
        tool, action, context.args, sameness.key_of(tool, context.scope()) if has_key else None
    )
    action.duplicate_s = tool.duplicate.within_s
    action.duplicate_rule = context.compiled.duplicate_rule if tool.writes else None
    key = call.idempotency_key and fingerprint((action.user, action.agent, action.origin), call.idempotency_key)
    return Claim(
        request, key or None, same if tool.writes else None, while_running=not key or tool.duplicate.within_s > 0
    )


async def heed_edits(context: CallContext) -> None:
    """Adds to a write's claim the open writes that it repeats, though they were stored under another rule."""
    claim = context.claim
    if claim and claim.sameness:
        earlier = await context.pipeline.earlier_rules.writes_like(context, claim.request, claim.sameness)
        if earlier:
            context.claim = replace(claim, repeats=earlier)


async def look_ahead(context: CallContext) -> None:
    """Finds a twin before the stages that would refuse a repeat, or spend something on it."""
    if claim := context.claim:
        context.leave()
        context.leave = await context.pipeline.turnstile.enter(claim.key or claim.sameness or "")
        if earlier := await context.pipeline.journal.earlier(claim):
            raise DuplicateCall(earlier)


async def answer(context: CallContext, earlier: EarlierCall) -> Action:
    """The earlier action, once it is no longer being sent."""
    say = context.snapshot.say
    tool = context.compiled.tool
    views = context.pipeline.views
    if earlier.kind == "key_reused":
        raise Stop("param_error", say("key_reused"), stage="duplicates")
    action = earlier.action
    with suppress(StoreUnavailable):  # it is then told as still running, and never as unsent
        action = await views.wait_while(action, ("running",), context.longest_s(context.compiled) + LEASE_S)
    action.flags.append(earlier.kind)
    noted = f"{say('duplicate')}\n{action.summary}"
    if earlier.kind == "duplicate" and len(noted) <= tool.result.max_chars:
        action.summary = noted
    return action
