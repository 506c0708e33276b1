"""The interface that each model protocol implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_reach.agent.history import ChatMessage
from agent_reach.catalog.formats.base import EarlyStop, ToolCall
from agent_reach.config.model import ModelSettings
from agent_reach.core.errors import ReachError

Json = dict[str, Any]


class ModelFailed(ReachError):
    """Raised when the model gives no usable answer."""


@dataclass(frozen=True, slots=True)
class ModelAnswer:
    """One reply from the model, in a vendor-neutral form."""

    text: str
    calls: list[ToolCall]
    #: `input` and `output`; None where the server does not count.
    tokens: dict[str, int | None]
    early_stop: EarlyStop | None
    #: To be sent back with the message, and with each call by its position.
    carried: Json = field(default_factory=dict)
    carried_by_call: dict[int, Json] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Workaround:
    """A change to requests, which a server asks for by refusing one."""

    #: A regular expression that finds that refusal, in any case of letters.
    refusal: str
    #: Gives False if the request has nothing to change.
    apply: Callable[[Json], bool]


class ReplyBuilder(ABC):
    """Puts a stream's events together as the reply that the server would have given whole."""

    #: The stream has said why the answer is over. Without that, it broke off.
    has_ended = False

    @abstractmethod
    def add(self, event: Json) -> str:
        """Gives the words that the event adds to the answer."""

    @abstractmethod
    def reply(self) -> Json: ...


class ModelProtocol(ABC):
    """A vendor's API format: how to build a request from a history, and how to read the reply.

    Reading raises ValueError, LookupError, TypeError, AttributeError or BadRequest for a reply of another shape.
    """

    #: The SDK's package, and its asynchronous client class.
    package: str
    client_class: str
    path: str
    reply_builder: type[ReplyBuilder]
    workarounds: tuple[Workaround, ...] = ()

    def root(self, base_url: str) -> str:
        return base_url

    def key_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def headers(self, request: Json) -> dict[str, str]:
        """Those that go with what the request asks for."""
        return {}

    def is_signed(self, messages: Sequence[ChatMessage]) -> bool:
        """Whether a turn among these has a signature that any change to what stands before it would void."""
        return False

    @abstractmethod
    def conversation(self, system: str, messages: Sequence[ChatMessage]) -> Json:
        """The part of a request that `context_chars` bounds."""

    @abstractmethod
    def options(self, settings: ModelSettings, *, streams: bool) -> Json:
        """The request's other fields, which `model.params` may replace."""

    @abstractmethod
    def answer(self, reply: Json, request: Json) -> ModelAnswer: ...


def is_served_by(settings: ModelSettings, origin: str) -> bool:
    """Whether the server is the vendor's own."""
    return settings.base_url is None or f"{settings.base_url}/".startswith(f"{origin}/")


def leaving_out(name: str) -> Callable[[Json], bool]:
    return lambda request: request.pop(name, None) is not None


def tokens_of(reply: Json, input_keys: Sequence[str], output_key: str) -> dict[str, int | None]:
    """The input is the sum of its keys, since one vendor counts what was cached apart."""
    usage = reply.get("usage") or {}
    inputs = [count for key in input_keys if isinstance(count := usage.get(key), int)]
    output = usage.get(output_key)
    return {"input": sum(inputs) if inputs else None, "output": output if isinstance(output, int) else None}


def text_of(content: Any, kind: str = "text") -> str:
    """Content is text, or a list of typed parts."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or [] if part.get("type") == kind)


def other_fields(holder: Json, *known: str) -> Json:
    return {key: value for key, value in holder.items() if key not in known and value not in (None, [], {})}


def filled_in(parts: Sequence[Json], kind: str, calls: Sequence[Json]) -> list[Json]:
    """A turn's parts in the server's own order, with a call in each place that is kept for one."""
    left = iter(calls)
    placed = [{**part, **next(left)} if part.get("type") == kind else part for part in parts]
    return [*placed, *left]
