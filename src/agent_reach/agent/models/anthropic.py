"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

from agent_reach.agent.history import ChatMessage, ChatStep
from agent_reach.agent.models.base import ModelAnswer, ModelProtocol, text_of, tokens_of
from agent_reach.catalog.formats import VENDORS
from agent_reach.config.model import ModelSettings

DEFAULT_MAX_TOKENS = 4096


class AnthropicProtocol(ModelProtocol):
    """The request and reply format of Anthropic's Messages API, and of servers compatible with it."""

    client_class = "AsyncAnthropic"
    path = "/v1/messages"

    def root(self, base_url: str) -> str:
        return base_url.rstrip("/").removesuffix("/v1")

    def key_headers(self, key: str) -> dict[str, str]:
        """Sends the key in both headers, since compatible servers read one or the other."""
        return {**super().key_headers(key), "X-Api-Key": key}

    def conversation(self, system: str, messages: Sequence[ChatMessage]) -> dict[str, Any]:
        sent: list[dict[str, Any]] = []

        def add(role: str, blocks: list[dict[str, Any]]) -> None:
            if sent and sent[-1]["role"] == role:
                sent[-1]["content"] += blocks
            elif blocks:
                sent.append({"role": role, "content": blocks})

        for message in messages:
            text = [{"type": "text", "text": message.text}] if message.text else []
            uses = [
                {"type": "tool_use", "id": step.id, "name": step.name, "input": step.args} for step in message.steps
            ]
            add("assistant" if message.by == "model" else "user", [*message.carried.get("thinking", []), *text, *uses])
            add("user", list(map(_result, message.steps)))
        return {"system": system, "messages": sent}

    def limits(self, settings: ModelSettings) -> dict[str, int]:
        return {"max_tokens": settings.max_tokens or DEFAULT_MAX_TOKENS}

    def answer(self, reply: Any) -> ModelAnswer:
        thinking = [block for block in reply["content"] if block.get("type") in ("thinking", "redacted_thinking")]
        return ModelAnswer(
            text_of(reply["content"]),
            VENDORS["anthropic"].calls(reply),
            tokens_of(reply, "input_tokens", "output_tokens"),
            reply.get("stop_reason") == "max_tokens",
            {"thinking": thinking} if thinking else {},
        )


def _result(step: ChatStep) -> dict[str, Any]:
    failed = step.status not in ("ok", "pending")
    return {"type": "tool_result", "tool_use_id": step.id, "content": step.result, "is_error": failed}
