"""What passes between a script and the gateway."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class CallAnswer:
    """What a script was given for one of its calls."""

    #: A hash of the tool and the arguments, by which a replay knows that it has asked the same.
    request: str
    #: The output as JSON, or the text of the `CallFailed`.
    output: bytes = b"null"
    failure: str | None = None
    #: A placeholder for the secrets among the call's arguments, which the script's result must not show.
    secrets: str | None = None


@dataclass(frozen=True, slots=True)
class WantsCall:
    """The script has stopped at a call."""

    tool: str
    args: Any
    request: str


@dataclass(frozen=True, slots=True)
class Finished:
    """The script has run to its end."""

    result: Any
    printed: str
    #: How many of its calls it never awaited, and so never made.
    unawaited: int


@dataclass(frozen=True, slots=True)
class Broke:
    """The script has stopped for good. `why` is the key of a sentence, and `values` fill that in."""

    why: str
    values: dict[str, Any] = field(default_factory=dict)
    line: int | None = None
    printed: str = ""


class SandboxDied(Exception):
    """Raised when the sandbox's process is gone through no fault of the script's, which may be run again."""


ScriptStep = WantsCall | Finished | Broke
