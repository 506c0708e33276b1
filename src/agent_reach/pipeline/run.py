"""Everything after the gate: the sending, its result, and the outcome on disk."""

import asyncio
import logging
import time

from agent_reach.channels.shared.codes import explain
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.reply import LARGE, BadArgument, Failure, NotSent, Refused, Reply
from agent_reach.pipeline import outcome, secret_results
from agent_reach.pipeline.context import CallContext, Delegate, Stop
from agent_reach.pipeline.guards import plan_for
from agent_reach.pipeline.stages import breaker, duplicates, manual
from agent_reach.results.shaping import Shaped

log = logging.getLogger("agent_reach")
#: How long an answer is held back while the store refuses its outcome.
PATIENCE_S = 5


class StillBusy(Exception):
    """An approved call could not be sent in time, and stays `pending`."""


async def run(context: CallContext) -> None:
    """Sends the call and gives its action a final status, or raises HandedOver."""
    sender = context.compiled.sender
    if sender and sender.by_hand:
        await manual.hand_over(context)
    if isinstance(sender, Delegate):
        await sender.take_over(context)
    try:
        reply = await _send(context)
    except BadArgument as error:
        raise Stop("param_error", str(error), stage="execute") from None
    except Failure as failure:
        if failure.data is None:
            _failed(context, failure)
        else:
            await asyncio.to_thread(_failed, context, failure)  # an error's body has no known size
    else:
        await conclude(context, reply)


async def _send(context: CallContext) -> Reply:
    send = plan_for(context.compiled, context.snapshot.settings).send
    deadline = time.monotonic() + context.pipeline.approved_wait_s if context.stored == "pending" else None
    while True:
        try:
            return await send(context)
        except NotSent as failure:
            if not failure.busy or context.stored not in (None, "pending"):
                raise
            if deadline is None:
                if failure.code == breaker.OPEN:  # the one guard that runs without a look for twins
                    await duplicates.look_ahead(context)
                raise
            left = deadline - time.monotonic()
            if left <= 0 or not await context.pipeline.background.pause(min(left, failure.retry_after or 1, 0.25)):
                raise StillBusy(failure.message) from None


async def conclude(context: CallContext, reply: Reply) -> None:
    """Makes the action `ok`, with this reply."""
    if reply.size > LARGE:
        await asyncio.to_thread(_succeeded, context, reply)
    else:
        _succeeded(context, reply)


def _succeeded(context: CallContext, reply: Reply) -> None:
    action = context.action
    say = context.snapshot.say
    began = time.perf_counter()
    action.status = "ok"
    action.error = None
    try:
        _shape(context, reply)
    except Exception as error:  # whatever a reply holds, a write that was accepted stays `ok`
        if not isinstance(error, RecursionError):
            context.pipeline.report(f"a reply to {action.tool} could not be summarised", error)
        why = say("unreadable", why=type(error).__name__)
        action.output = None
        action.raw = None
        action.artifacts = []
        if context.compiled.tool.writes:
            _shape(context, Reply(warnings=(why,), unreadable=True))
        else:
            _failed(context, Refused("unreadable", why))
    action.mark("summarise", True, began)


def _shape(context: CallContext, reply: Reply) -> None:
    action = context.action
    masking = context.masking()
    unshaped = action.copy() if reply.revealed or masking.rules.reveal else None
    context.shaped = context.compiled.shaper.shape(action, reply, context.masked_scope, context.notes, masking)
    if action.origin:
        secret_results.pass_on(context, reply, masking)
    if unshaped and (reply.revealed or masking.revealable):
        secret_results.reveal(context, reply, unshaped)


def _failed(context: CallContext, failure: Failure) -> None:
    action = context.action
    compiled = context.compiled
    say = context.snapshot.say
    masking = context.masking()
    data = None
    context.shaped = Shaped()
    if failure.data is not None:
        try:
            said = masking.fields_in(failure.data) if isinstance(failure.data, str) else failure.data
            data, context.shaped.blobs["raw"] = masking.data(said)
            action.raw = "blob"
        except RecursionError:
            pass  # the failure is still told, without its body
    failure.code = masking.secrets.text(failure.code)
    why = masking.words(explain(compiled.keys, failure, data, say), failure.data if action.raw else None)
    outcome.fail(action, failure, why, say, compiled.tool.result.max_chars, context.notes)


async def record(context: CallContext) -> None:
    """Stores the outcome: before the answer if the call is on disk already, and just after it otherwise."""
    if context.stored is None:
        context.pipeline.journal.note(context.action, context.shaped.blobs)
        return
    try:
        await _store_outcome(context)
    except StoreUnavailable as error:
        log.error("the outcome of %s could not be stored: %s", context.action.action_id, error)
        stored, _ = await asyncio.wait([context.pipeline.background.spawn(keep_trying(context))], timeout=PATIENCE_S)
        if not (stored and stored.pop().result()):
            context.action = context.action.copy()
            context.action.warnings.append(context.snapshot.say("outcome_unsaved"))


async def keep_trying(context: CallContext) -> bool:
    """Until it succeeds the stored call stays `running`, which holds back its duplicates."""
    action = context.action
    journal = context.pipeline.journal
    going_on = True
    while going_on:
        going_on = await context.pipeline.background.pause(0.5)
        # A nearly full disk may take the status without the whole reply, but a task goes on from that reply.
        for blobs in (context.shaped.blobs,) if action.step_of else (context.shaped.blobs, None):
            try:
                await journal.move(action, "running", "unknown", blobs=blobs)
            except StoreUnavailable:
                continue
            return True
    return False


async def _store_outcome(context: CallContext) -> None:
    # Another process may have taken this one for dead. What really happened replaces its `unknown`.
    action = context.action
    if not await context.pipeline.journal.move(action, "running", "unknown", blobs=context.shaped.blobs):
        log.error("%s ended as %s after a person had settled it", action.action_id, action.status)
