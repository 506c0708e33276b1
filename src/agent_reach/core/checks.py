"""A user's own admission check: what it sees, and what it may answer. `agent_reach.plugin` exports these names."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from agent_reach.core.action import Action
from agent_reach.core.messages import Language
from agent_reach.core.tool import Risk

#: Why a call is being admitted: it has just come in, a person has said yes, another tool is about to take it over
#: from one that failed, or it is being replayed, which sends nothing.
Phase = Literal["first", "approved", "fallback", "replay"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ProposedCall:
    """A read-only view of a call that has passed the gateway's own checks, and has not been sent."""

    #: The same in every phase of one call.
    action_id: str
    trace_id: str
    phase: Phase
    #: In the `fallback` phase, these three are the fallback's.
    tool: str
    version: str
    risk: Risk
    #: As they would be sent: repaired, bound and valid, with secrets in clear. Lists are tuples.
    args: Mapping[str, Any]
    #: What the tool's `exists` look-ups found, by their `as` names. Empty in a replay.
    found: Mapping[str, Any]
    user: str | None
    department: str | None
    #: The user's roles.
    roles: tuple[str, ...]
    agent: str | None
    session: str | None
    #: The configuration made this call on another's behalf: a look-up, a snapshot, a notice, or an undo.
    reference: bool
    #: The language in which to give a reason.
    language: Language


@dataclass(frozen=True, slots=True)
class Allow:
    """The check has no objection. The tool's own gate still applies."""


@dataclass(frozen=True, slots=True)
class Deny:
    """The call ends as `denied`, and is not sent. The model is told the reason."""

    reason: str

    def __post_init__(self) -> None:
        _require_text(self.reason)


@dataclass(frozen=True, slots=True)
class RaiseGate:
    """The call needs at least this gate. The model and the person who decides are told the reason."""

    reason: str
    gate: Literal["confirm", "approve"] = "approve"

    def __post_init__(self) -> None:
        _require_text(self.reason)
        if self.gate not in ("confirm", "approve"):
            raise ValueError('gate must be "confirm" or "approve"')


Decision = Allow | Deny | RaiseGate


class Check(ABC):
    """A rule of your own that every call must pass before it is sent. Only the gateway's own tools skip it.

    A check that raises, runs out of time, or answers anything but Allow, Deny or RaiseGate denies the call. Each
    method may be a plain `def`, which runs in a thread, or an `async def`, which must not block.
    """

    #: The seconds that each method may take.
    timeout: float = 5

    @property
    def name(self) -> str:
        """What the timeline and the log call it. A subclass may set another."""
        return type(self).__name__

    @abstractmethod
    def decide(self, call: ProposedCall) -> Decision | Awaitable[Decision]:
        """Runs once in each phase that the call reaches."""

    def observe(self, action: Action) -> Awaitable[None] | None:
        """Is told when a call that this check has seen waits or ends: in order, and before its next decision."""
        return None


def _require_text(reason: object) -> None:
    if not isinstance(reason, str) or not reason.strip():
        raise ValueError("a reason must be text, and not empty")
