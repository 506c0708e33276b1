"""A write's intent is on disk before it is sent."""

import time
from contextlib import suppress

from agent_reach.core.action import Action, Status
from agent_reach.core.errors import CommitInDoubt, Conflict, StoreUnavailable
from agent_reach.core.reply import NotSent
from agent_reach.pipeline import outcome
from agent_reach.pipeline.context import CallContext, DuplicateCall, Unconfirmed
from agent_reach.store.claims import NO_CLAIM
from agent_reach.store.database import Work
from agent_reach.store.leases import TRUST_S


async def secure(context: CallContext) -> None:
    """Returns only when this process holds the call as `running`, and did so a moment ago. Raises StoreUnavailable.

    A process that was stalled may have had its call declared `unknown` and settled, so it asks again before sending.
    """
    now = time.time()
    if (context.claim is None and context.stored is None) or (
        context.stored == "running" and now - context.held_at < TRUST_S
    ):
        return
    action = context.action
    journal = context.pipeline.journal
    say = context.snapshot.say
    action.status = "running"
    action.summary = say("running", id=action.action_id)
    action.updated_at = now
    if context.stored is None:
        if context.claim and (earlier := await journal.begin(action, context.claim)):
            raise DuplicateCall(earlier)
    elif not await _hold(context, context.stored):
        if context.stored == "pending":
            raise Conflict("this call has already been decided")
        raise NotSent("stalled", say("stalled"))
    context.stored = "running"
    context.held_at = now
    context.leave()
    await secure(context)  # the commit itself may have taken too long


async def hand_over(context: CallContext, action: Action, also: Work | None = None) -> None:
    """Stores a new call that a person or a task will take up, even if this process never learns that it was stored."""
    try:
        earlier = await context.pipeline.journal.begin(action, context.claim or NO_CLAIM, also)
    except CommitInDoubt:
        raise Unconfirmed from None
    if earlier:
        raise DuplicateCall(earlier)


async def _hold(context: CallContext, was: Status) -> bool:
    journal = context.pipeline.journal
    try:
        return await journal.move(context.action, was)
    except StoreUnavailable:
        if was == "pending" and journal.database.is_remote:
            context.pipeline.background.spawn(_withdraw(context))
        raise


async def _withdraw(context: CallContext) -> None:
    """An approval whose commit went unanswered may be on disk, as a `running` call that nobody is sending."""
    action = context.action.copy()
    pipeline = context.pipeline
    say = context.snapshot.say
    failure = NotSent("store_unavailable", say("store_unavailable"), transient=True)
    outcome.fail(action, failure, failure.message, say, context.max_chars)
    going_on = True
    while going_on:
        going_on = await pipeline.background.pause(0.5)
        with suppress(StoreUnavailable):
            if await pipeline.journal.withdraw(action, context.action.updated_at):
                pipeline.announce(action)
            return
