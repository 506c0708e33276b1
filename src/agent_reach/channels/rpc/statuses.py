"""Classifies a gRPC status as refused or unanswered."""

import re
from collections.abc import Collection

import grpc

from agent_reach.channels.rpc.pushback import retry_delay_in
from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, Failure, Refused, Unanswered

#: Those that reject a request before its work begins.
_REFUSALS = {
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "FAILED_PRECONDITION",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "UNAUTHENTICATED",
}
#: gRPC's libraries report their own limits and a broken stream with such statuses too, also after the work is done.
_LIBRARY_FAULT = re.compile(
    r"larger than max|metadata size|exceeds maximum size|message length too large|RST_STREAM|GOAWAY", re.I
)
#: RESOURCE_EXHAUSTED is a rate limit, which turns a request away, or a full disk, which stops it halfway.
_RATE_LIMIT = re.compile(r"\brate|quota|throttl|too many|overload|concurren|限流|频繁|配额|繁忙", re.I)
_STORAGE = re.compile(r"disk|space|storage|memory|open files|磁盘|空间|内存", re.I)


def failure_of(error: grpc.aio.AioRpcError, not_applied: Collection[int], say: Translator, *, writes: bool) -> Failure:
    code = error.code().name
    details = error.details() or ""
    message = say("rpc_status", code=code)
    pause = retry_delay_in(error.trailing_metadata() or ())
    is_declared = error.code().value[0] in not_applied
    if code in ("RESOURCE_EXHAUSTED", "OUT_OF_RANGE", "PERMISSION_DENIED") and _LIBRARY_FAULT.search(details):
        if f"vs. {MAX_REPLY})" in details:
            return Unanswered("too_large", say("too_large", limit=MAX_REPLY >> 20))
        return Unanswered(code, message, data=details)
    if code == "RESOURCE_EXHAUSTED":
        busy = is_declared or not writes or was_rate_limited(details, pause)
        return Refused(code, message, busy=busy, partly=not busy, retry_after=pause, data=details)
    if code == "ABORTED":  # given up while at work, and only a service with transactions takes that work back
        partly = writes and not is_declared
        transient = pause is not None and not partly
        return Refused(code, message, transient=transient, partly=partly, retry_after=pause, data=details)
    if code in _REFUSALS:
        return Refused(code, message, expired=code == "UNAUTHENTICATED", retry_after=pause, data=details)
    # The library makes these up when a connection breaks or time runs out, so they are never taken as an answer.
    answered = is_declared and code not in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED")
    return (Refused if answered else Unanswered)(code, message, transient=True, retry_after=pause, data=details)


def was_rate_limited(details: str, pause: float | None) -> bool:
    """Whether a RESOURCE_EXHAUSTED came before any work."""
    return not _STORAGE.search(details) and (pause is not None or bool(_RATE_LIMIT.search(details)))
