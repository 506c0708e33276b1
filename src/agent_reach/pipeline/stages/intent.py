"""A write's intent is on disk before it is sent."""

import time

from agent_reach.core.errors import Conflict
from agent_reach.core.reply import NotSent
from agent_reach.pipeline.flight import Flight, Repeat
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
    action, journal, say = flight.action, flight.pipeline.journal, flight.setup.say
    action.status, action.summary, action.updated_at = "running", say("running", id=action.action_id), now
    if flight.stored is None:
        if flight.claim and (twin := await journal.begin(action, flight.claim)):
            raise Repeat(twin)
    elif not await journal.move(action, flight.stored):
        if flight.stored == "pending":
            raise Conflict("this call has already been decided")
        raise NotSent("stalled", say("stalled"))
    flight.stored, flight.held_at = "running", now
    flight.leave()
    await secure(flight)  # the commit itself may have taken too long
