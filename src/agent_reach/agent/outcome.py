"""The result of a message to the agent."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from agent_reach.core.action import Action

ChatStatus = Literal["done", "pending", "max_steps", "error"]


@dataclass(frozen=True, slots=True)
class Chat:
    """The agent's answer to one message, with the tool calls that it made."""

    #: The model's words when it is done, and otherwise the gateway's.
    reply: str
    status: ChatStatus
    trace_id: str
    #: Those made for this message, in order.
    calls: list[Action]
    warnings: list[str]

    def envelope(self) -> dict[str, Any]:
        return {
            "reply": self.reply,
            "status": self.status,
            "trace_id": self.trace_id,
            "calls": [action.envelope() for action in self.calls],
            "warnings": self.warnings,
        }


class ChatEvent(NamedTuple):
    """One event of a streamed chat: `text` with more words, `call` with an Action, or `end` with the Chat."""

    name: Literal["text", "call", "end"]
    data: Any

    def envelope(self) -> dict[str, Any]:
        return {"delta": self.data} if self.name == "text" else dict(self.data.envelope())
