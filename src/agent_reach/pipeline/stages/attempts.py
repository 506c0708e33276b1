"""Sends, and tries again only where that is safe."""

import asyncio
import random
import time

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.channels.base import Request
from agent_reach.channels.shared.codes import check_envelope, check_success
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.reply import BadArgument, Failure, NotSent, Refused, Reply, Unanswered
from agent_reach.pipeline.context import CallContext, Send
from agent_reach.pipeline.stages import interaction, rate
from agent_reach.pipeline.stages.intent import persist_intent

MAX_PAUSE_S = 60
#: A longer `Retry-After` is not waited for, but passed on to the caller.
MAX_RETRY_AFTER_S = 5


def sending(compiled: CompiledTool) -> Send:
    """The innermost stage: it stores the intent, calls the channel, and retries."""
    policy = compiled.keys.retry_policy
    repeatable = compiled.tool.idempotent or (compiled.sender is not None and compiled.sender.repeatable)

    async def send(context: CallContext) -> Reply:
        retry = context.snapshot.settings.retry
        left = (policy.max_attempts or retry.max_attempts) if repeatable else 1
        pause = (retry.interval_ms if policy.backoff_ms is None else policy.backoff_ms) / 1000
        doubt: Unanswered | None = None
        while True:
            try:
                return await _with_a_live_token(context, compiled)
            except (Failure, BadArgument) as failure:
                left -= 1
                if isinstance(failure, Unanswered) and compiled.tool.writes:
                    doubt = failure
                if not (left and isinstance(failure, Failure) and _is_worth_retrying(failure, compiled)):
                    # A refusal of a later try does not prove that an earlier, unanswered one came to nothing.
                    raise doubt or failure from None
                last = doubt or failure
                asked_s = failure.retry_after or 0
            await asyncio.sleep(max(min(pause, MAX_PAUSE_S) * random.uniform(0.8, 1.2), asked_s))
            pause *= 2
            if await rate.take(context, compiled):  # a retry is worth no more than another caller's first try
                raise last

    return send


def _is_worth_retrying(failure: Failure, compiled: CompiledTool) -> bool:
    if failure.code == "timeout" and compiled.sender and compiled.sender.is_interactive:
        return False  # it had its time, and progress could have extended that
    return failure.transient and not failure.busy and (failure.retry_after or 0) <= MAX_RETRY_AFTER_S


async def _with_a_live_token(context: CallContext, compiled: CompiledTool) -> Reply:
    """A request that was refused for an expired token, a key with no prefix or a lost session is sent once more."""
    request = context.request(compiled)
    try:
        return await _attempt(context, compiled, request)
    except Refused as refusal:
        if not (refusal.resend or (refusal.expired and compiled.sender and await compiled.sender.renew(request))):
            raise
    await rate.take(context, compiled)
    return await _attempt(context, compiled, context.request(compiled))


async def _attempt(context: CallContext, compiled: CompiledTool, request: Request) -> Reply:
    action = context.action
    say = context.snapshot.say
    sender = compiled.sender
    if sender is None:
        raise NotSent("no_execution", say("no_execution"))
    await sender.warm_up()
    try:
        await persist_intent(context)
    except StoreUnavailable:
        if context.stored != "running":
            raise
        raise NotSent("store_unavailable", say("store_unavailable")) from None
    if context.call.on_send:
        context.call.on_send(action)
    began = time.perf_counter()
    try:
        if sender.is_interactive:
            reply = await interaction.send(context, compiled, sender, request)
        else:
            with context.runtime.time_limits.of(compiled.tool.timeout):
                reply = await sender.send(request)
        if compiled.keys.success:
            check_success(compiled.keys.success, reply, say)
        elif sender.judges_envelopes and not reply.stated:
            check_envelope(reply, say, writes=not compiled.only_reads)
    except BadArgument:
        raise
    except Exception as error:
        failure = _as_failure(context, compiled, error)
        if isinstance(failure, Unanswered) and compiled.only_reads and compiled.tool.writes:
            failure = _without_doubt(failure)
        action.sent = action.sent or not isinstance(failure, NotSent)
        action.mark("execute", False, began, code=context.secrets.text(failure.code)[:100])
        raise failure from None
    action.sent = True
    action.mark("execute", True, began)
    return reply


def _without_doubt(failure: Unanswered) -> Refused:
    """For a read that is gated as a write is, such as one that shows a credential. It leaves nothing to resolve."""
    return Refused(
        failure.code, failure.message, transient=failure.transient, retry_after=failure.retry_after, data=failure.data
    )


def _as_failure(context: CallContext, compiled: CompiledTool, error: Exception) -> Failure:
    say = context.snapshot.say
    if isinstance(error, Failure):
        return error
    if isinstance(error, TimeoutError):
        return Unanswered("timeout", say("timeout", seconds=compiled.tool.timeout), transient=True)
    context.runtime.report(f"the channel of {compiled.tool.name} raised", error)
    return Unanswered("internal", say("internal", kind=type(error).__name__))
