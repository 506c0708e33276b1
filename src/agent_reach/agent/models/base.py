"""The interface that each model protocol implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_reach.agent.history import ChatMessage
from agent_reach.catalog.formats.base import ToolCall
from agent_reach.config.model import ModelSettings
from agent_reach.core.errors import ReachError


class ModelFailed(ReachError):
    """Raised when the model gives no usable answer."""


@dataclass(frozen=True, slots=True)
class ModelAnswer:
    """One reply from the model, in a vendor-neutral form."""

    text: str
    calls: list[ToolCall]
    #: `input` and `output`; None where the server does not count.
    tokens: dict[str, int | None]
    #: It ended at the token limit.
    cut_short: bool
    #: To be sent back with the message, and with each call by its position.
    carried: dict[str, Any] = field(default_factory=dict)
    carried_by_call: dict[int, dict[str, Any]] = field(default_factory=dict)


class ModelProtocol(ABC):
    """A vendor's API format: how to build a request from a history, and how to read the reply."""

    #: The name of the SDK's asynchronous client class.
    client_class: str
    path: str

    def root(self, base_url: str) -> str:
        return base_url

    def key_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    @abstractmethod
    def conversation(self, system: str, messages: Sequence[ChatMessage]) -> dict[str, Any]:
        """The part of a request that `context_chars` bounds."""

    @abstractmethod
    def limits(self, settings: ModelSettings) -> dict[str, int]:
        """The part of a request that bounds the answer."""

    @abstractmethod
    def answer(self, reply: Any) -> ModelAnswer:
        """Raises LookupError, TypeError, AttributeError or BadRequest for a reply of another shape."""


def tokens_of(reply: dict[str, Any], input_key: str, output_key: str) -> dict[str, int | None]:
    usage = reply.get("usage") or {}
    counts = {"input": usage.get(input_key), "output": usage.get(output_key)}
    return {side: count if isinstance(count, int) else None for side, count in counts.items()}


def text_of(content: Any) -> str:
    """Content is text, or a list of typed parts."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or [] if part.get("type") == "text")
