"""Gives an action its status and the summary that goes with it."""

import math
from collections.abc import Sequence

from agent_reach.core.action import CONNECT_REQUIRED, Action, Status
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure, NotSent, Unanswered
from agent_reach.core.text import compose, cut
from agent_reach.core.tool import DEFAULT_MAX_CHARS
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.remarks import opening

MAX_MESSAGE = 2000


def end(
    action: Action, status: Status, say: Translator, what: str, advice: str, limit: int = DEFAULT_MAX_CHARS
) -> None:
    """The summary says what happened, then what to do. `what` is a clause, and gives way when room is short."""
    action.status = status
    start = opening(action, say, limit)
    room = limit - len(start)
    one_line = say("sentence", text=what.rstrip(".。")) + advice
    told = one_line.strip() if len(one_line) <= room else compose(room, what, [advice] if advice else [])
    action.summary = start + told


def set_error(action: Action, code: str, message: str, retryable: bool = False) -> None:
    action.error = {"code": cut(code, 100), "message": cut(message, MAX_MESSAGE), "retryable": retryable}


def stop(context: CallContext, stop: Stop) -> None:
    """Ends a call that was refused before it was sent."""
    action = context.action
    say = context.snapshot.say
    reason = context.secrets.text(stop.reason)
    set_error(action, stop.code, reason, retryable=stop.status == "busy")
    action.url = stop.url
    effect = say("unsent")
    if action.sent and stop.code == CONNECT_REQUIRED:  # a request was refused before its grant was found revoked
        effect = "" if action.risk == "read" else say("failed_unapplied")
    advice = " ".join(filter(None, [*context.notes, effect, stop.advice]))
    end(action, stop.status, say, reason, advice, context.max_chars)
    action.mark(stop.stage, False, **stop.details)


def fail_for_store(action: Action, context: CallContext) -> None:
    """Ends the context's action, or a copy of it, as not sent because the store is down."""
    say = context.snapshot.say
    failure = NotSent("store_unavailable", say("store_unavailable"), transient=True)
    fail(action, failure, failure.message, say, context.max_chars)


def fail(
    action: Action,
    failure: Failure,
    why: str,
    say: Translator,
    limit: int = DEFAULT_MAX_CHARS,
    notes: Sequence[str] = (),
) -> None:
    """`unknown` for a write that may have happened; `busy` or `error` for the rest. `notes` stand before the advice."""
    writes = action.risk != "read"
    action.retry_after = failure.retry_after
    if writes and isinstance(failure, Unanswered):
        action.escalated = True
        action.sent = True
        set_error(action, failure.code, why)
        asked = [] if failure.retry_after is None else [say("asked_to_wait", seconds=math.ceil(failure.retry_after))]
        advice = " ".join([*notes, *asked, say("unknown_tail", id=action.action_id)])
        end(action, "unknown", say, say("unknown", tool=action.tool, why=why), advice, limit)
        return
    retryable = failure.transient or failure.busy or (failure.retry_after is not None and not failure.partly)
    set_error(action, failure.code, why, retryable)
    action.partly = writes and failure.partly
    advice_parts = [*notes]
    if isinstance(failure, NotSent) and not action.sent:
        advice_parts.append(say("unsent"))
    elif writes:
        advice_parts.append(say("failed_partly" if failure.partly else "failed_unapplied"))
    if retryable or failure.retry_after is not None:
        pause = failure.retry_after
        advice_parts.append(say("try_later") if pause is None else say("try_in", seconds=math.ceil(pause)))
    what = say("busy" if failure.busy else "failed", tool=action.tool, why=why)
    end(action, "busy" if failure.busy else "error", say, what, " ".join(advice_parts), limit)
