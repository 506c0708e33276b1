"""What a call tells its caller while it runs, and asks of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

#: From the least severe.
LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
#: How long a call waits for a person's answers.
ANSWER_WAIT_S = 600
#: However much progress it reports, an attempt may last this many of its tool's timeouts.
MAX_TIMEOUTS = 10


@dataclass(frozen=True, slots=True)
class ProgressReport:
    """How far the work has got."""

    progress: float
    total: float | None = None
    message: str | None = None


@dataclass(frozen=True, slots=True)
class LogMessage:
    """A line of the other system's log."""

    level: str
    data: Any
    logger: str | None = None

    def reaches(self, level: str | None) -> bool:
        """Whether it is for someone who asked for this level, or with None, for no log."""
        return level is not None and LOG_LEVELS.index(self.level) >= LOG_LEVELS.index(level)


@dataclass(frozen=True, slots=True)
class Requirement:
    """The call is failing for want of something that the caller's client may supply, as an MCP error names it."""

    code: int
    message: str
    data: dict[str, Any]


Event = ProgressReport | LogMessage | Requirement
#: By method, what a client may be asked, and the capability that it needs for that.
CAPABILITY_OF = {"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}
#: By key, requests as MCP writes them: `{method, params}`. Their answers have the same keys.
Questions = dict[str, dict[str, Any]]


class NoAnswer(Exception):
    """The caller cannot be asked, or did not answer."""


class Listener:
    """The caller's end of a call in flight. A door that can tell its client more than the result subclasses it."""

    #: The least severe log messages that it takes, if any.
    log_level: str | None = None
    #: What it can be asked, as MCP's client capabilities: `elicitation`, `sampling` and `roots`.
    capabilities: Mapping[str, Any] = {}
    #: Its client speaks a revision of MCP that begins with a handshake.
    holds_session = False
    #: The tool has `redact` or `select`, and the system's free text could hold what those keep back.
    hides_text = False
    is_cancelled = False
    #: The last `Requirement` that it was sent, if its door can pass one on.
    requirement: Requirement | None = None

    def emit(self, event: Event) -> None:
        """It must not block, so a listener that falls behind drops events."""

    async def ask(self, questions: Questions) -> dict[str, Any]:
        """Gives the answers that came. Raises NoAnswer."""
        raise NoAnswer

    def when_cancelled(self, callback: Callable[[], None]) -> None:
        """Has it called once the caller no longer wants the call."""

    def forget(self, callback: Callable[[], None]) -> None:
        """Takes back what was given to `when_cancelled`."""


NOBODY = Listener()
