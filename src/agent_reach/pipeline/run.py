"""Everything after the gate: the sending, its result, and the outcome on disk."""

import asyncio
import logging
import time

from agent_reach.channels.codes import explain
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.reply import LARGE, BadArgument, Failure, NotSent, Refused, Reply
from agent_reach.pipeline import endings, secret_results
from agent_reach.pipeline.flight import Delegate, Flight, Stop
from agent_reach.pipeline.plan import plan_for
from agent_reach.pipeline.stages import breaker, duplicates, manual
from agent_reach.results.shaping import Shaped

log = logging.getLogger("agent_reach")
#: How long an answer is held back while the store refuses its outcome.
PATIENCE_S = 5


class StillBusy(Exception):
    """An approved call could not be sent in time, and stays `pending`."""


async def run(flight: Flight) -> None:
    """Sends the call and gives its action a final status, or raises HandedOver."""
    sender = flight.entry.sender
    if sender and sender.by_hand:
        await manual.hand_over(flight)
    if isinstance(sender, Delegate):
        await sender.take_over(flight)
    try:
        reply = await _send(flight)
    except BadArgument as error:
        raise Stop("param_error", str(error), stage="execute") from None
    except Failure as failure:
        if failure.data is None:
            _failed(flight, failure)
        else:
            await asyncio.to_thread(_failed, flight, failure)  # an error's body has no known size
    else:
        await conclude(flight, reply)


async def _send(flight: Flight) -> Reply:
    send = plan_for(flight.entry, flight.setup.settings).send
    deadline = time.monotonic() + flight.pipeline.approved_wait_s if flight.stored == "pending" else None
    while True:
        try:
            return await send(flight)
        except NotSent as failure:
            if not failure.busy or flight.stored not in (None, "pending"):
                raise
            if deadline is None:
                if failure.code == breaker.OPEN:  # the one guard that runs without a look for twins
                    await duplicates.look_ahead(flight)
                raise
            left = deadline - time.monotonic()
            if left <= 0 or not await flight.pipeline.background.pause(min(left, failure.retry_after or 1, 0.25)):
                raise StillBusy(failure.message) from None


async def conclude(flight: Flight, reply: Reply) -> None:
    """Makes the action `ok`, with this reply."""
    if reply.size > LARGE:
        await asyncio.to_thread(_succeeded, flight, reply)
    else:
        _succeeded(flight, reply)


def _succeeded(flight: Flight, reply: Reply) -> None:
    action = flight.action
    say = flight.setup.say
    began = time.perf_counter()
    action.status = "ok"
    action.error = None
    try:
        _shape(flight, reply)
    except Exception as error:  # whatever a reply holds, a write that was accepted stays `ok`
        if not isinstance(error, RecursionError):
            flight.pipeline.report(f"a reply to {action.tool} could not be summarised", error)
        why = say("unreadable", why=type(error).__name__)
        action.output = None
        action.raw = None
        action.artifacts = []
        if flight.entry.tool.writes:
            _shape(flight, Reply(warnings=(why,), unreadable=True))
        else:
            _failed(flight, Refused("unreadable", why))
    action.mark("summarise", True, began)


def _shape(flight: Flight, reply: Reply) -> None:
    action = flight.action
    masking = flight.masking()
    unshaped = action.copy() if reply.revealed or masking.rules.reveal else None
    flight.shaped = flight.entry.shaper.shape(action, reply, flight.masked_scope, flight.notes, masking)
    if action.origin:
        secret_results.pass_on(flight, reply, masking)
    if unshaped and (reply.revealed or masking.revealable):
        secret_results.reveal(flight, reply, unshaped)


def _failed(flight: Flight, failure: Failure) -> None:
    action = flight.action
    entry = flight.entry
    say = flight.setup.say
    masking = flight.masking()
    data = None
    flight.shaped = Shaped()
    if failure.data is not None:
        try:
            said = masking.fields_in(failure.data) if isinstance(failure.data, str) else failure.data
            data, flight.shaped.blobs["raw"] = masking.data(said)
            action.raw = "blob"
        except RecursionError:
            pass  # the failure is still told, without its body
    failure.code = masking.secrets.text(failure.code)
    why = masking.words(explain(entry.keys, failure, data, say), failure.data if action.raw else None)
    endings.fail(action, failure, why, say, entry.tool.result.max_chars, flight.notes)


async def record(flight: Flight) -> None:
    """Stores the outcome: before the answer if the call is on disk already, and just after it otherwise."""
    if flight.stored is None:
        flight.pipeline.journal.note(flight.action, flight.shaped.blobs)
        return
    try:
        await _store_outcome(flight)
    except StoreUnavailable as error:
        log.error("the outcome of %s could not be stored: %s", flight.action.action_id, error)
        stored, _ = await asyncio.wait([flight.pipeline.background.spawn(keep_trying(flight))], timeout=PATIENCE_S)
        if not (stored and stored.pop().result()):
            flight.action = flight.action.copy()
            flight.action.warnings.append(flight.setup.say("outcome_unsaved"))


async def keep_trying(flight: Flight) -> bool:
    """Until it succeeds the stored call stays `running`, which holds back its duplicates."""
    action = flight.action
    journal = flight.pipeline.journal
    going_on = True
    while going_on:
        going_on = await flight.pipeline.background.pause(0.5)
        # A nearly full disk may take the status without the whole reply, but a task goes on from that reply.
        for blobs in (flight.shaped.blobs,) if action.step_of else (flight.shaped.blobs, None):
            try:
                await journal.move(action, "running", "unknown", blobs=blobs)
            except StoreUnavailable:
                continue
            return True
    return False


async def _store_outcome(flight: Flight) -> None:
    # Another process may have taken this one for dead. What really happened replaces its `unknown`.
    action = flight.action
    if not await flight.pipeline.journal.move(action, "running", "unknown", blobs=flight.shaped.blobs):
        log.error("%s ended as %s after a person had settled it", action.action_id, action.status)
