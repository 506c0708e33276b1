"""Sends, and tries again only where that is safe."""

import asyncio
import random
import time

from agent_reach.catalog.entry import Entry
from agent_reach.channels.base import Request
from agent_reach.channels.codes import check_envelope, check_success
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.reply import BadArgument, Failure, NotSent, Refused, Reply, Unanswered
from agent_reach.pipeline.flight import Flight, Send
from agent_reach.pipeline.stages import rate
from agent_reach.pipeline.stages.intent import secure

MAX_PAUSE_S = 60
#: A longer `Retry-After` is not waited for, but passed on to the caller.
MAX_RETRY_AFTER_S = 5


def sending(entry: Entry) -> Send:
    """The innermost stage of a plan."""
    policy = entry.keys.retry_policy
    repeatable = entry.tool.idempotent or (entry.sender is not None and entry.sender.repeatable)

    async def send(flight: Flight) -> Reply:
        retry = flight.setup.settings.retry
        left = (policy.max_attempts or retry.max_attempts) if repeatable else 1
        pause = (retry.interval_ms if policy.backoff_ms is None else policy.backoff_ms) / 1000
        doubt: Unanswered | None = None
        while True:
            try:
                return await _with_a_live_token(flight, entry)
            except (Failure, BadArgument) as failure:
                left -= 1
                if isinstance(failure, Unanswered) and entry.tool.writes:
                    doubt = failure
                if not (left and isinstance(failure, Failure) and _is_worth_retrying(failure)):
                    # A refusal of a later try does not prove that an earlier, unanswered one came to nothing.
                    raise doubt or failure from None
                last = doubt or failure
                asked_s = failure.retry_after or 0
            await asyncio.sleep(max(min(pause, MAX_PAUSE_S) * random.uniform(0.8, 1.2), asked_s))
            pause *= 2
            if await rate.take(flight, entry):  # a retry is worth no more than another caller's first try
                raise last

    return send


def _is_worth_retrying(failure: Failure) -> bool:
    return failure.transient and not failure.busy and (failure.retry_after or 0) <= MAX_RETRY_AFTER_S


async def _with_a_live_token(flight: Flight, entry: Entry) -> Reply:
    """A request that was refused because its fetched token had run out is sent once more, whatever the tool."""
    request = flight.request(entry)
    try:
        return await _attempt(flight, entry, request)
    except Refused as refusal:
        if not (refusal.expired and entry.sender and await entry.sender.renew(request)):
            raise
    await rate.take(flight, entry)
    return await _attempt(flight, entry, flight.request(entry))


async def _attempt(flight: Flight, entry: Entry, request: Request) -> Reply:
    action = flight.action
    say = flight.setup.say
    if entry.sender is None:
        raise NotSent("no_execution", say("no_execution"))
    await entry.sender.warm_up()
    try:
        await secure(flight)
    except StoreUnavailable:
        if flight.stored != "running":
            raise
        raise NotSent("store_unavailable", say("store_unavailable")) from None
    began = time.perf_counter()
    try:
        async with asyncio.timeout(entry.tool.timeout):
            reply = await entry.sender.send(request)
        if entry.keys.success:
            check_success(entry.keys.success, reply, say)
        elif entry.sender.judges_envelopes and not reply.stated:
            check_envelope(reply, say, writes=entry.tool.writes)
    except BadArgument:
        raise
    except Exception as error:
        failure = _as_failure(flight, entry, error)
        action.sent = action.sent or not isinstance(failure, NotSent)
        action.mark("execute", False, began, code=flight.secrets.text(failure.code)[:100])
        raise failure from None
    action.sent = True
    action.mark("execute", True, began)
    return reply


def _as_failure(flight: Flight, entry: Entry, error: Exception) -> Failure:
    say = flight.setup.say
    if isinstance(error, Failure):
        return error
    if isinstance(error, TimeoutError):
        return Unanswered("timeout", say("timeout", seconds=entry.tool.timeout), transient=True)
    flight.pipeline.report(f"the channel of {entry.tool.name} raised", error)
    return Unanswered("internal", say("internal", kind=type(error).__name__))
