"""Hands a call of the `manual` channel to the people who do that work."""

from agent_reach.core.errors import Conflict
from agent_reach.pipeline.flight import Flight, HandedOver
from agent_reach.pipeline.stages import gate


async def hand_over(flight: Flight) -> None:
    """The call is `pending` until its resolution."""
    action = flight.action
    action.by_hand = True
    if flight.stored is None:
        await gate.hold(flight)
    else:  # it had a gate too, and has passed that
        gate.describe(flight, action)
        if not await flight.pipeline.journal.move(action, "pending"):
            raise Conflict("this call has already been decided")
        gate.notify(flight)
    raise HandedOver
