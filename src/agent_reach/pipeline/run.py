"""Sends an admitted call, and turns the reply or the failure into its outcome."""

import asyncio
import time

from agent_reach.channels.shared.codes import explain
from agent_reach.core.action import CONNECT_REQUIRED
from agent_reach.core.reply import BadArgument, Failure, NotSent, Refused, Reply, Unanswered
from agent_reach.pipeline import outcome, secret_results
from agent_reach.pipeline.context import CallContext, Delegate, Stop
from agent_reach.pipeline.guards import guards_for
from agent_reach.pipeline.needs import credential_of
from agent_reach.pipeline.stages import accounts, breaker, duplicates, manual
from agent_reach.results.shaping import Shaped

#: Masking more characters of a call's own secrets than this, should the reply echo them, is done in a thread.
LONG_SECRETS = 200


class StillBusy(Exception):
    """Raised when a guard kept an approved call from being sent in time. The call stays `pending`."""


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
        if failure.code == CONNECT_REQUIRED:
            _ask_to_connect(context, failure)
        if failure.data is None and failure.attached is None:
            _failed(context, failure)
        else:
            await asyncio.to_thread(_failed, context, failure)  # an error's body has no known size
    else:
        await context.cohort.keep_step()
        await conclude(context, reply)
        await context.cohort.keep_step()


def _ask_to_connect(context: CallContext, failure: Failure) -> None:
    """For a grant that ended during the call. Raises Stop, unless some of the call's work may have been done."""
    url = accounts.link_for(context, credential_of(context.snapshot, context.compiled))
    if url and not (isinstance(failure, Unanswered) or failure.partly):
        raise accounts.connect_first(context, failure.message, url) from None
    if url:
        context.notes.append(context.snapshot.say("connect_later", url=url))


async def _send(context: CallContext) -> Reply:
    send = guards_for(context).send
    deadline = time.monotonic() + context.runtime.approved_wait_s if context.stored == "pending" else None
    while True:
        try:
            return await send(context)
        except NotSent as failure:
            if not failure.busy or context.stored not in (None, "pending"):
                raise
            if deadline is None:
                if failure.code == breaker.OPEN:  # the one guard that runs without a look for duplicates first
                    await duplicates.raise_if_duplicate(context)
                raise
            left = deadline - time.monotonic()
            if left <= 0 or not await context.runtime.background.pause(min(left, failure.retry_after or 1, 0.25)):
                raise StillBusy(failure.message) from None


async def conclude(context: CallContext, reply: Reply) -> None:
    """Makes the action `ok`, with this reply."""
    own_secrets = context.secrets.of_the_call
    if context.compiled.shaper.is_slow(reply):
        await asyncio.to_thread(_succeeded, context, reply)
    elif own_secrets and sum(map(len, own_secrets)) > LONG_SECRETS:
        await context.runtime.fair_work.run(context.call.caller.key, lambda: _succeeded(context, reply), is_long=True)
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
            context.runtime.report(f"a reply to {action.tool} could not be summarised", error)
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
    masking = context.masking(as_given=reply.is_schema)
    unshaped = action.copy() if reply.revealed or masking.rules.reveal else None
    shaper = context.compiled.shaper
    context.shaped = shaper.shape(action, reply, context.masked_scope, context.notes, masking, context.opening)
    if action.origin:
        secret_results.pass_on(context, reply, masking)
    if unshaped and (reply.revealed or masking.revealable):
        secret_results.reveal(context, reply, unshaped)
    if action.large and not (action.origin or context.is_document):
        context.shaped.output = None  # its blob is about to be copied by the store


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
    if failure.attached:
        compiled.shaper.keep_files(action, failure.attached, context.shaped, masking)
    failure.code = masking.secrets.text(failure.code)
    why = masking.words(explain(compiled.keys, failure, data, say), failure.data if action.raw else None)
    outcome.fail(action, failure, why, say, compiled.tool.result.max_chars, context.notes)
