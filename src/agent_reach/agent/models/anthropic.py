"""Anthropic's Messages API."""

from collections.abc import Sequence

from agent_reach.agent.history import ChatMessage, ChatStep
from agent_reach.agent.models.base import (
    Json,
    ModelAnswer,
    ModelProtocol,
    ReplyBuilder,
    Workaround,
    filled_in,
    is_served_by,
    other_fields,
    text_of,
    tokens_of,
)
from agent_reach.catalog.formats import VENDORS
from agent_reach.catalog.formats.openai import unpacked
from agent_reach.config.model import ModelSettings

DEFAULT_MAX_TOKENS = 4096
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class MessageBuilder(ReplyBuilder):
    """Builds a message from the events of its stream."""

    def __init__(self) -> None:
        self._message: Json = {}
        self._usage: Json = {}
        self._blocks: dict[int, Json] = {}

    def add(self, event: Json) -> str:
        match event.get("type"):
            case "message_start":
                self._usage |= other_fields(event["message"].get("usage") or {})
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                return text_of([{"text": "", **event["content_block"]}])
            case "content_block_delta":
                return self._extend(self._blocks[event["index"]], event["delta"])
            case "message_delta":
                self._message |= other_fields(event["delta"])
                self._usage |= other_fields(event.get("usage") or {})
                self.has_ended = bool(self._message.get("stop_reason"))
        return ""

    def reply(self) -> Json:
        blocks = [block for _, block in sorted(self._blocks.items())]
        for block in blocks:
            if arguments := block.pop("partial_json", ""):
                block["input"] = unpacked(arguments)
        return {**self._message, "content": blocks, "usage": self._usage}

    def _extend(self, block: Json, delta: Json) -> str:
        for key in ("text", "thinking", "signature", "partial_json"):
            if key in delta:
                block[key] = (block.get(key) or "") + delta[key]
        if "citation" in delta:
            block["citations"] = [*(block.get("citations") or []), delta["citation"]]
        return str(delta.get("text", ""))


def _drop_stale_thinking(request: Json) -> bool:
    """Has the server pass over the thinking that it signed for a history which has since been shortened."""
    thinking = request.get("thinking") or {"type": "adaptive"}
    if "block_binding" in thinking:
        return False
    request["thinking"] = {**thinking, "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    return True


class AnthropicProtocol(ModelProtocol):
    """The request and reply format of Anthropic's Messages API, and of servers compatible with it."""

    package = "anthropic"
    client_class = "AsyncAnthropic"
    path = "/v1/messages"
    reply_builder = MessageBuilder
    workarounds = (Workaround("bound to a different conversation|prefix_mismatch", _drop_stale_thinking),)

    def root(self, base_url: str) -> str:
        return base_url.rstrip("/").removesuffix("/v1")

    def key_headers(self, key: str) -> dict[str, str]:
        """Sends the key in both headers, since compatible servers read one or the other."""
        return {**super().key_headers(key), "X-Api-Key": key}

    def headers(self, request: Json) -> dict[str, str]:
        return {"anthropic-beta": _BINDING_BETA} if "block_binding" in (request.get("thinking") or {}) else {}

    def is_signed(self, messages: Sequence[ChatMessage]) -> bool:
        blocks = (block for message in messages for block in message.carried.get("thinking", []))
        return any(block.get("signature") or block.get("type") == "redacted_thinking" for block in blocks)

    def conversation(self, system: str, messages: Sequence[ChatMessage]) -> Json:
        sent: list[Json] = []

        def add(role: str, blocks: list[Json]) -> None:
            if sent and sent[-1]["role"] == role:
                sent[-1]["content"] += blocks
            elif blocks:
                sent.append({"role": role, "content": blocks})

        for message in messages:
            add("assistant" if message.by == "model" else "user", _blocks(message))
            add("user", list(map(_result, message.steps)))
        return {"system": system, "messages": sent}

    def options(self, settings: ModelSettings, *, streams: bool) -> Json:
        # Anthropic caches a prompt only when it is asked to, and other servers may not know the field.
        cache = {"type": "ephemeral"} if is_served_by(settings, "https://api.anthropic.com") else None
        return {"max_tokens": settings.max_tokens or DEFAULT_MAX_TOKENS, "cache_control": cache}

    def answer(self, reply: Json, request: Json) -> ModelAnswer:
        vendor = VENDORS["anthropic"]
        blocks = [] if isinstance(reply["content"], str) else reply["content"]
        is_plain = all(block.get("type") in ("text", "tool_use") for block in blocks)
        return ModelAnswer(
            text_of(reply["content"]),
            vendor.calls(reply),
            tokens_of(reply, _INPUT_COUNTS, "output_tokens"),
            vendor.early_stop(reply),
            {} if is_plain else {"thinking": _to_carry(blocks)},
        )


def _to_carry(blocks: list[Json]) -> list[Json]:
    """The thinking with the blocks around it, since their order counts. The API refuses the blank text that it gave."""
    return [
        other_fields(block, "id", "name", "input") if block.get("type") == "tool_use" else block
        for block in blocks
        if block.get("type") != "text" or block["text"].strip()
    ]


def _blocks(message: ChatMessage) -> list[Json]:
    blocks = message.carried.get("thinking", [])
    if message.text and not text_of(blocks):
        blocks = [*blocks, {"type": "text", "text": message.text}]
    uses = [{"type": "tool_use", "id": step.id, "name": step.name, "input": step.args} for step in message.steps]
    return filled_in(blocks, "tool_use", uses)


def _result(step: ChatStep) -> Json:
    failed = step.status not in ("ok", "pending")
    return {"type": "tool_result", "tool_use_id": step.id, "content": step.result, "is_error": failed}
