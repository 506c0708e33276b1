"""The interface of a model vendor's tool-calling format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.action import Action
from agent_reach.core.errors import BadRequest


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One call in a model's message, as the model wrote it."""

    id: str | None
    name: str
    args: Any

    @classmethod
    def of(cls, call_id: Any, name: Any, args: Any) -> "ToolCall":
        """A call without a usable name still gets its answer, as an unknown tool."""
        return cls(str(call_id) if call_id else None, name if isinstance(name, str) and name else "(no name)", args)


@dataclass(frozen=True, slots=True)
class EarlyStop:
    """Why a model's answer is not whole. A call in it may lack arguments, even where those that it has are sound."""

    kind: Literal["length", "filter", "refusal", "other"]
    #: The server's name for the reason, or the words of a refusal.
    detail: str = ""


class Vendor(ABC):
    """One model API's format for tools, tool calls and their results."""

    @abstractmethod
    def tool(self, compiled: CompiledTool) -> dict[str, Any]:
        """The tool as the vendor's API accepts it."""

    def message(self, reply: dict[str, Any]) -> dict[str, Any]:
        """The model's message, given the API's whole reply or that message itself. Raises BadRequest."""
        return reply

    @abstractmethod
    def early_stop(self, reply: dict[str, Any]) -> EarlyStop | None:
        """None if the answer is whole, or the reply does not say."""

    @abstractmethod
    def calls(self, message: dict[str, Any]) -> list[ToolCall]:
        """The tool calls in a message of the model's. Raises BadRequest."""

    @abstractmethod
    def results(self, answered: Sequence[tuple[ToolCall, Action]]) -> list[dict[str, Any]]:
        """The messages that answer them, given at least one."""


def objects(message: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = message.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise BadRequest(f"message.{key} must be a list of objects")
    return items


def first_of(reply: dict[str, Any], key: str) -> dict[str, Any]:
    """The first of a reply's alternative answers, or the reply itself if it has no such list."""
    if key not in reply:
        return reply
    if not (alternatives := objects(reply, key)):
        raise BadRequest(f"message.{key} is empty")
    return alternatives[0]


def member(holder: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The first of these keys that holds an object, or an empty one."""
    return next((holder[key] for key in keys if isinstance(holder.get(key), dict)), {})
