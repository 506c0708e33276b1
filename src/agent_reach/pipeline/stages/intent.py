"""Puts a write on disk before it is sent. That commit is also where a duplicate is caught (`store/claims.py`)."""

import time
from contextlib import suppress
from functools import partial

from agent_reach.core.action import Action
from agent_reach.core.errors import CommitInDoubt, StoreUnavailable
from agent_reach.core.reply import NotSent
from agent_reach.pipeline import outcome, record
from agent_reach.pipeline.context import CallContext, DuplicateCall, Unconfirmed
from agent_reach.store import transitions
from agent_reach.store.claims import NO_CLAIM
from agent_reach.store.cursor import Work
from agent_reach.store.leases import TRUST_S
from agent_reach.store.outages import RETRY_S, until_store_is_back


async def persist_intent(context: CallContext) -> None:
    """Returns only when this process holds the call as `running`, and did so a moment ago. Raises StoreUnavailable.

    A process that was stalled may have had its call declared `unknown` and resolved, so it asks again before sending.
    """
    if context.claim is None and context.stored is None:
        return  # a read with no idempotency key and no gate
    # The commit itself may take too long, and is then made again.
    while context.stored != "running" or time.time() - context.held_at >= TRUST_S:
        await _store_as_running(context)


async def store_waiting_call(context: CallContext, action: Action, also: Work | None = None) -> None:
    """Stores a new call for a person or a task. Raises DuplicateCall, or Unconfirmed if the commit went unanswered."""
    try:
        await _store_new(context, action, also)
    except CommitInDoubt:
        raise Unconfirmed from None


async def _store_as_running(context: CallContext) -> None:
    action = context.action
    say = context.snapshot.say
    now = time.time()
    action.status = "running"
    action.summary = context.opening + say("running", id=action.action_id)
    action.updated_at = now
    if context.stored is None:
        await _store_new(context, action)
    elif context.stored == "pending":
        await _start_approved(context)
    elif not await context.runtime.journal.move(action, transitions.RENEW):
        raise NotSent("stalled", say("stalled"))
    context.stored = "running"
    context.held_at = now
    context.release_waiters()


async def _store_new(context: CallContext, action: Action, also: Work | None = None) -> None:
    earlier = await context.runtime.journal.begin(action, context.claim or NO_CLAIM, also)
    if earlier:
        raise DuplicateCall(earlier)


async def _start_approved(context: CallContext) -> None:
    runtime = context.runtime
    try:
        await record.move_if_undecided(runtime, context.action, transitions.START)
    except StoreUnavailable:
        if runtime.journal.database.is_remote:
            runtime.background.spawn(_withdraw(context))
        raise


async def _withdraw(context: CallContext) -> None:
    """An approval whose commit went unanswered may be on disk, as a `running` call that nobody is sending."""
    runtime = context.runtime
    action = context.action.copy()
    outcome.fail_for_store(action, context)
    withdraw = partial(runtime.journal.withdraw, action, context.action.updated_at)
    await runtime.background.pause(RETRY_S)
    with suppress(StoreUnavailable):
        if await until_store_is_back(withdraw, runtime.background):
            runtime.announce(action)
