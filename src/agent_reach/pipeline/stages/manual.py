"""Hands a call of the `manual` channel to the people who do that work."""

from agent_reach.pipeline import record
from agent_reach.pipeline.context import CallContext, HandedOver
from agent_reach.pipeline.stages import gate
from agent_reach.store import transitions


async def hand_over(context: CallContext) -> None:
    """The call is `pending` until its resolution."""
    action = context.action
    action.by_hand = True
    if context.stored is None:
        await gate.hold(context)
    else:  # it had a gate too, and has passed that
        gate.describe(context, action)
        await record.move_if_undecided(context.runtime, action, transitions.PASS_ON)
        gate.notify(context)
    raise HandedOver
