"""The protocol that every channel follows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import BeforeValidator, Field

from agent_reach.config.settings import Attempts
from agent_reach.core.caller import Caller
from agent_reach.core.errors import ConfigError
from agent_reach.core.events import NOBODY, Listener
from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Translator
from agent_reach.core.mistakes import Mistake, closest
from agent_reach.core.model import Expr, Many, Model, NonNegative, Text
from agent_reach.core.reply import Reply
from agent_reach.core.tool import Gate, Risk, Tool
from agent_reach.credentials.secrets import Secrets

if TYPE_CHECKING:
    from agent_reach.credentials.credential import OutboundCredential
    from agent_reach.web.client import WebClient

#: Codes are compared as text, since systems send 0 and "0" alike.
Code = Annotated[str, BeforeValidator(as_text)]


class Success(Model):
    """A tool's `success` rule: where a reply holds its business code, and what each code means."""

    code: Expr
    ok: Many[Code] = Field(min_length=1)
    message: Expr | None = None
    unknown: Many[Code] = ()
    busy: Many[Code] = ()
    expired: Many[Code] = ()


class RetryPolicy(Model):
    """A tool's own retry settings. Those that it leaves unset come from the gateway's."""

    max_attempts: Attempts | None = None
    backoff_ms: NonNegative | None = None


class Keys(Model):
    """The keys of `execution` that every channel takes. A channel adds its own in a subclass."""

    channel: str
    retry_policy: RetryPolicy = RetryPolicy()
    errors: dict[Code, Text] = Field(default_factory=dict)
    success: Success | None = None


@dataclass(frozen=True, slots=True)
class Context:
    """The parts of the configuration, and the shared services, that a channel may use."""

    folder: Path
    say: Translator
    secrets: Secrets
    web: "WebClient"
    credentials: Mapping[str, "OutboundCredential"]
    #: False for a tool registered over HTTP, whose author is not the configuration's owner.
    trusted: bool = True
    #: An importer adds each file or folder that it reads, so that an edit to it takes effect.
    watched: set[Path] = field(default_factory=set)
    #: The main configuration and the store, which no connector's folder may hold.
    private: tuple[Path, ...] = ()
    #: An importer adds what it had to repair or leave out, for `agent-reach check`.
    warnings: list[str] = field(default_factory=list)

    def credential(self, name: str | None) -> "OutboundCredential | None":
        if name is None:
            return None
        if name not in self.credentials:
            meant = closest(name, self.credentials)
            raise ConfigError.of(Mistake(("credential",), "key_no_credential", {"name": name}, meant))
        return self.credentials[name]


@dataclass(slots=True)
class Request:
    """One attempt at a call, as a sender receives it."""

    args: dict[str, Any]
    action_id: str
    caller: Caller
    #: Seconds for this attempt. The pipeline enforces it, and counts running out as unanswered.
    timeout: float
    #: Gives the variables that templates can read.
    scope: Callable[[], dict[str, Any]]
    traceparent: str | None = None
    trace_id: str | None = None
    session: str | None = None
    #: Set by a sender that used a fetched token, so that `renew` knows which one was refused.
    token: str | None = None
    #: The arguments that the caller left out, and that hold their schema's default.
    defaulted: frozenset[str] = frozenset()
    #: By path, the text of each number that was given with digits which its value lacks, such as `007` or `1.10`.
    digits: Mapping[str, str] = field(default_factory=dict)
    #: For an interactive sender, the way back to the caller.
    listener: Listener = NOBODY
    #: Set by an interactive sender just before the request goes out. Until then, a timeout or a cancel sent nothing.
    has_left: bool = False
    #: For a call that has waited, what `Sender.keep_for_later` gave.
    kept: Any = None
    #: Other calls are at the same stage, so a read saves CPU time if it lets them run just before it goes out.
    in_step: bool = False

    @property
    def connect_timeout(self) -> float:
        """A channel gives up connecting after this long, in time to say that nothing was sent."""
        return self.timeout * 0.9

    def without_default_nulls(self) -> dict[str, Any]:
        """The arguments, without the nulls that come only from a default."""
        return {name: value for name, value in self.args.items() if value is not None or name not in self.defaulted}


class Sender(ABC):
    """Sends one tool's requests to its system. A channel makes one when the tool is registered."""

    #: The tool's risk, unless it declares one.
    risk: Risk = "write"
    #: Its gate, unless it declares one. None leaves that to its risk.
    gate: Gate | None = None
    #: The names of the arguments that it takes, and those that it needs, for a tool that declares no schema.
    takes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    #: The arguments that reach the other system, if not all do. A write that declares any other stops start-up.
    sends: frozenset[str] | None = None
    #: Its data is another system's own answer, whose envelope may say that the request failed.
    judges_envelopes: bool = False
    #: The arguments that are fields of a JSON merge patch, where null removes any field.
    merge_patch: frozenset[str] = frozenset()
    #: Null and an absent argument differ here, so a null that the schema forbids is refused rather than dropped.
    heeds_null: bool = False
    #: A person does the work, so the call waits for their resolution and `send` is not used.
    by_hand: bool = False
    #: The other system recognises a repeat by its action id, so a write may be tried again.
    repeatable: bool = False
    #: Its system reports progress, may ask the caller, and can be told to stop: see `pipeline/stages/interaction.py`.
    is_interactive: bool = False
    #: What `agent-reach check` should point out.
    advice: tuple[str, ...] = ()
    #: What a model is told after the tool's own description.
    about: str = ""
    #: The credential that it uses, if its keys do not name that.
    credential_name: str | None = None

    def check(self, request: Request) -> None:  # noqa: B027
        """Raises BadArgument for what could never be sent, before anyone is asked to approve it."""

    def digits_sent(self, request: Request) -> dict[str, str]:
        """Those of `request.digits` that it sends as they were given."""
        return {}

    async def study(self) -> None:  # noqa: B027
        """Refreshes `about`. It is called at start-up and then often, so it must limit its own rate and duration."""

    async def warm_up(self) -> None:  # noqa: B027
        """Prepares for an attempt before its timeout starts. It must limit its own time, and send and raise nothing."""

    async def keep_for_later(self, listener: Listener) -> Any:
        """JSON to store with a call that is about to wait: what only its caller's client can tell. Raises NotSent."""
        return None

    async def renew(self, refused: Request) -> bool:
        """After an `expired` refusal: whether a new token will be used, which makes one more attempt worthwhile."""
        return False

    @abstractmethod
    async def send(self, request: Request) -> Reply:
        """Sends once. Raises NotSent, Refused or Unanswered; any other exception counts as Unanswered."""

    async def close(self) -> None:  # noqa: B027
        """Frees what this one tool holds, once it has left the registry or the gateway stops and its calls are done."""


K = TypeVar("K", bound=Keys)


class Channel(ABC, Generic[K]):
    """A way of reaching other systems, such as HTTP or SQL, which makes a `Sender` for each tool.

    One instance serves a gateway for its whole life, and owns the connections that its tools share.
    """

    keys: type[K]
    #: Whether a tool registered over HTTP may use it. Never for one that reaches the gateway's own machine.
    remote_safe: ClassVar[bool] = False

    @abstractmethod
    def bind(self, tool: Tool, keys: K, context: Context) -> Sender:
        """Checks and compiles, raising ConfigError. It connects to nothing."""

    async def close(self) -> None:
        """Closes what the channel has opened."""
