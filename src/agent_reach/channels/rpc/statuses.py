"""What a gRPC status proves about a request that went out."""

import re
from collections.abc import Collection

import grpc

from agent_reach.core.messages import Say
from agent_reach.core.reply import MAX_REPLY, Failure, Refused, Unanswered

#: Those that stand for HTTP's 4xx, and UNIMPLEMENTED. The rest may come after the work was done.
_REFUSALS = {
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "UNAUTHENTICATED",
}
#: gRPC's libraries report their own limits as RESOURCE_EXHAUSTED too, also those that only the reply broke.
_OWN_LIMIT = re.compile(r"larger than max|metadata size|exceeds maximum size|RST_STREAM|GOAWAY", re.I)


def failure_of(error: grpc.aio.AioRpcError, not_applied: Collection[int], say: Say) -> Failure:
    code, details = error.code().name, error.details() or ""
    message, exhausted = say("rpc_status", code=code), code == "RESOURCE_EXHAUSTED"
    if exhausted and _OWN_LIMIT.search(details):
        if f"vs. {MAX_REPLY})" in details:
            return Unanswered("too_large", say("too_large", limit=MAX_REPLY >> 20))
        return Unanswered(code, message, data=details)
    if code in _REFUSALS:
        return Refused(code, message, busy=exhausted, expired=code == "UNAUTHENTICATED", data=details)
    # The library makes these up when a connection breaks or time runs out, so they are never taken as an answer.
    answered = error.code().value[0] in not_applied and code not in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED")
    return (Refused if answered else Unanswered)(code, message, transient=True, data=details)
