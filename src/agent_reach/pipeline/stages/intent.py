"""A write's intent is on disk before it is sent."""

import time
from contextlib import suppress

from agent_reach.core.action import Action, Status
from agent_reach.core.errors import CommitInDoubt, Conflict, StoreUnavailable
from agent_reach.core.reply import NotSent
from agent_reach.pipeline import endings
from agent_reach.pipeline.flight import Flight, Repeat, Unconfirmed
from agent_reach.store.claims import NO_CLAIM
from agent_reach.store.database import Work
from agent_reach.store.leases import TRUST_S


async def secure(flight: Flight) -> None:
    """Returns only when this process holds the call as `running`, and did so a moment ago. Raises StoreUnavailable.

    A process that was stalled may have had its call declared `unknown` and settled, so it asks again before sending.
    """
    now = time.time()
    if (flight.claim is None and flight.stored is None) or (
        flight.stored == "running" and now - flight.held_at < TRUST_S
    ):
        return
    action = flight.action
    journal = flight.pipeline.journal
    say = flight.setup.say
    action.status = "running"
    action.summary = say("running", id=action.action_id)
    action.updated_at = now
    if flight.stored is None:
        if flight.claim and (twin := await journal.begin(action, flight.claim)):
            raise Repeat(twin)
    elif not await _hold(flight, flight.stored):
        if flight.stored == "pending":
            raise Conflict("this call has already been decided")
        raise NotSent("stalled", say("stalled"))
    flight.stored = "running"
    flight.held_at = now
    flight.leave()
    await secure(flight)  # the commit itself may have taken too long


async def hand_over(flight: Flight, action: Action, also: Work | None = None) -> None:
    """Stores a new call that a person or a task will take up, even if this process never learns that it was stored."""
    try:
        twin = await flight.pipeline.journal.begin(action, flight.claim or NO_CLAIM, also)
    except CommitInDoubt:
        raise Unconfirmed from None
    if twin:
        raise Repeat(twin)


async def _hold(flight: Flight, was: Status) -> bool:
    journal = flight.pipeline.journal
    try:
        return await journal.move(flight.action, was)
    except StoreUnavailable:
        if was == "pending" and journal.database.is_remote:
            flight.pipeline.background.spawn(_withdraw(flight))
        raise


async def _withdraw(flight: Flight) -> None:
    """An approval whose commit went unanswered may be on disk, as a `running` call that nobody is sending."""
    action = flight.action.copy()
    pipeline = flight.pipeline
    say = flight.setup.say
    failure = NotSent("store_unavailable", say("store_unavailable"), transient=True)
    endings.fail(action, failure, failure.message, say, flight.max_chars)
    going_on = True
    while going_on:
        going_on = await pipeline.background.pause(0.5)
        with suppress(StoreUnavailable):
            if await pipeline.journal.withdraw(action, flight.action.updated_at):
                pipeline.announce(action)
            return
