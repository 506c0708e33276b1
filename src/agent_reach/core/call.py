"""What a door hands to the pipeline."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest
from agent_reach.core.events import NOBODY, Listener

MAX_LABEL = 256
MAX_REASON = 4000
_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(slots=True)
class Call:
    """A request to run one tool, as a door received it. Nothing but its labels has been checked yet."""

    tool: str
    args: Any
    caller: Caller
    session: str | None = None
    trace_id: str | None = None
    reason: str | None = None
    idempotency_key: str | None = None
    traceparent: str | None = None
    #: The action or task that this call is part of. Keys and duplicates hold within one origin.
    origin: str | None = None
    #: Made on the configuration's authority: the caller's roles, `tools` and gates do not apply.
    reference: bool = False
    #: A reference that must wait for an approver all the same.
    needs_approver: bool = False
    #: Not to be answered from the cache.
    fresh: bool = False
    #: Secrets that its arguments may hold, since they came from another call.
    secrets: tuple[str, ...] = ()
    #: The unanswered call that this one repeats. The other system is given that one's id, as its idempotency key.
    repeats: str | None = None
    #: Takes its events and questions while it runs.
    listener: Listener = NOBODY
    #: The code of the script that makes it, for whoever decides.
    script: str | None = None
    #: Told each time that it is about to be sent.
    on_send: Callable[[Action], None] | None = None
    #: Its key is a model's id for it. Some servers give the same id to other calls, which are then no mistake.
    key_may_recur: bool = False
    #: Why the model's answer that proposed it is not whole. Such a call is recorded, and refused.
    cut_off: str | None = None

    def __post_init__(self) -> None:
        check_label("tool", self.tool or 0)
        check_label("session", self.session)
        check_label("trace_id", self.trace_id)
        check_label("idempotency_key", self.idempotency_key)
        check_label("reason", self.reason, MAX_REASON)
        if joined := trace_of(self.traceparent):
            self.trace_id = self.trace_id or joined
        else:
            self.traceparent = None


def trace_of(traceparent: str | None) -> str | None:
    """The trace id in a W3C `traceparent` header. A malformed one is ignored, as that standard says."""
    return traceparent[3:35] if traceparent and _TRACEPARENT.fullmatch(traceparent) else None


def as_label(text: str) -> str:
    """Another system's name for something, in a form that `check_label` passes."""
    return UNSTORABLE.sub(" ", text)[:MAX_LABEL] or " "


def check_label(field: str, value: object, limit: int = MAX_LABEL) -> None:
    """Refuses, with BadRequest, what the store could not keep as a short text. None passes."""
    if value is not None and (not isinstance(value, str) or len(value) > limit or UNSTORABLE.search(value)):
        raise BadRequest(f"{field} must be text of 1 to {limit} characters")
