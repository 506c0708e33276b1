"""Puts a call's outcome on disk, and announces it."""

import asyncio
import logging

from agent_reach.core.action import Action
from agent_reach.core.errors import Conflict, StoreUnavailable
from agent_reach.pipeline import outcome
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store import transitions
from agent_reach.store.cursor import Work
from agent_reach.store.outages import RETRY_S, until_store_is_back
from agent_reach.store.rows import Blobs

log = logging.getLogger("agent_reach")
#: How long an answer is held back while the store refuses its outcome.
PATIENCE_S = 5


async def finish(context: CallContext) -> None:
    """A call that is on disk gets its outcome there before it is answered. Any other is written just afterwards."""
    runtime = context.runtime
    if context.stored == "pending":
        await commit_decision(context, transitions.REFUSE)
        return
    if context.stored is None:
        runtime.journal.note(context.action, context.shaped.blobs)
    else:
        await _store_outcome(context)
    runtime.announce(context.action)
    for observer in runtime.unknown_observers:
        if context.action.status != "unknown":
            break
        resolved = await observer(context.action)
        if resolved:
            context.action = resolved
            context.shaped.output = resolved.output


async def commit_decision(context: CallContext, transition: transitions.Transition) -> None:
    """Stores what follows from a person's answer, and announces it. Raises Conflict."""
    await move_if_undecided(context.runtime, context.action, transition, blobs=context.shaped.blobs)
    context.runtime.announce(context.action)


async def move_if_undecided(
    runtime: Runtime,
    action: Action,
    transition: transitions.Transition,
    *,
    blobs: Blobs | None = None,
    also: Work | None = None,
) -> None:
    """`Journal.move` after a person's answer. Of several answers the first counts, and the rest raise Conflict."""
    if not await runtime.journal.move(action, transition, blobs=blobs, also=also):
        raise Conflict("this call has already been decided")


def leave_in_doubt(context: CallContext) -> None:
    """For a call that may be on disk as `pending`. If it is not there once the store is back, it was never sent."""
    say = context.snapshot.say
    unsent = context.action
    action = unsent.copy()
    outcome.fail_for_store(unsent, context)
    context.runtime.journal.note(unsent, {})
    outcome.set_error(action, "store_unavailable", say("unconfirmed"))
    what = say("unconfirmed_call", tool=action.tool, why=say("unconfirmed"))
    outcome.end(action, "unknown", say, what, say("unconfirmed_tail", id=action.action_id), context.max_chars)
    context.action = action
    context.runtime.announce(action)


async def store_when_possible(context: CallContext) -> bool:
    """False if the gateway stops first. Until then the stored call stays `running`, which holds back duplicates."""
    action = context.action
    runtime = context.runtime

    async def store() -> None:
        try:
            await runtime.journal.finish(action, context.shaped.blobs)
        except StoreUnavailable:
            if action.step_of:  # its task goes on from the whole reply
                raise
            await runtime.journal.finish(action)  # a nearly full disk may take the status alone

    await runtime.background.pause(RETRY_S)
    try:
        await until_store_is_back(store, runtime.background)
    except StoreUnavailable:
        return False
    return True


async def _store_outcome(context: CallContext) -> None:
    action = context.action
    runtime = context.runtime
    try:
        if not await runtime.journal.finish(action, context.shaped.blobs):
            log.error("%s ended as %s after a person had resolved it", action.action_id, action.status)
    except StoreUnavailable as error:
        log.error("the outcome of %s could not be stored: %s", action.action_id, error)
        storing = runtime.background.spawn(store_when_possible(context))
        await asyncio.wait([storing], timeout=PATIENCE_S)
        if not (storing.done() and storing.result()):
            context.action = action.copy()
            context.action.warnings.append(context.snapshot.say("outcome_unsaved"))
