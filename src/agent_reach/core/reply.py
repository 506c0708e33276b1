"""What a channel gives back: data, or one of the three ways in which a request can fail."""

from dataclasses import dataclass
from typing import Any

MAX_REPLY = 32 << 20
#: Work on a reply of more bytes than this is done off the event loop.
LARGE = 128 << 10
#: The codes of a request that was refused for who was asking.
TURNED_AWAY = ("401", "403")
#: The code of an MCP tool's result that says it failed.
TOOL_ERROR = "tool_error"


@dataclass(frozen=True, slots=True)
class File:
    """A file that came with a reply. It becomes an artifact of the call."""

    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class RawPart:
    """Which part of an earlier call's reply `reach_raw` fetched, and how much of it was asked for."""

    action_id: str
    query: str
    offset: int | None
    max_chars: int | None
    #: The part's node in that call's output schema, where it is known.
    schema: Any = None


@dataclass(slots=True)
class Reply:
    """What the other system answered to a request that succeeded."""

    #: Made only of JSON's types.
    data: Any = None
    #: About how many bytes `data` was. It is above LONG_JSON if any of the data is packed.
    size: int = 0
    #: The source's own sentence, in place of one made from the data.
    summary: str | None = None
    files: tuple[File, ...] = ()
    warnings: tuple[str, ...] = ()
    #: The source was cut short.
    partial: bool = False
    #: The request was accepted, but its reply could not be read. A warning says why.
    unreadable: bool = False
    #: The data is already an output, to which `result.select` does not apply.
    selected: bool = False
    #: The tool's own code has said that it succeeded, which wins over any guess from the data.
    stated: bool = False
    #: For a reply over HTTP: `{status, headers}`, with the headers that tell where a result is or that there is more.
    response: dict[str, Any] | None = None
    #: Its text was joined from pieces, some of which may be JSON.
    has_fields: bool = False
    #: The data is tools' schemas, in which a key such as `password` names an argument and holds no secret.
    is_schema: bool = False
    #: The data is a part of an earlier reply, so its summary leads on through that one.
    part: RawPart | None = None
    #: The same reply with the secrets that its caller may see, and that are stored only encrypted.
    revealed: "Reply | None" = None
    #: The source's own sentence, shown above the data.
    caption: str | None = None
    #: The MCP content blocks that are not plain text, in order. One that holds a file has its index in `artifact`.
    blocks: tuple[dict[str, Any], ...] = ()
    #: The data came as MCP's structured content.
    is_structured: bool = False
    #: The data is an MCP resource or prompt, whose texts and files are masked one by one.
    is_document: bool = False


class BadArgument(Exception):
    """An argument is wrong in a way that the model can correct. Nothing happened: the call is a `param_error`."""


class Failure(Exception):
    """A request that failed. Raise one of the three subclasses: writing at most once depends on which.

    `transient` says that the other system is at fault and may do better later; `busy`, that it asked for a pause;
    `expired`, that it refused the token; `partly`, that it failed while at work, so some of that may be done;
    `resend`, that it was turned away for a cause that has passed, so it may go once more.
    `data` is what it answered, if anything.
    """

    #: The files and blocks that came with the refusal, such as a screenshot.
    attached: Reply | None = None

    def __init__(
        self,
        code: str,
        message: str,
        *,
        transient: bool = False,
        busy: bool = False,
        expired: bool = False,
        partly: bool = False,
        resend: bool = False,
        retry_after: float | None = None,
        data: Any = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data
        self.transient = transient
        self.busy = busy
        self.expired = expired
        self.partly = partly
        self.resend = resend
        self.retry_after = retry_after


class NotSent(Failure):
    """The request never reached the other system."""


class Refused(Failure):
    """The other system answered that it did not do it, or with `partly`, that it did not finish."""


class Unanswered(Failure):
    """The request may have been carried out."""
