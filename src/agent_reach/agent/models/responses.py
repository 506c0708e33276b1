"""OpenAI's Responses API. Each request holds the whole conversation, so the server need keep none of it."""

from collections.abc import Sequence

from agent_reach.agent.history import ChatMessage
from agent_reach.agent.models.base import (
    Json,
    ModelAnswer,
    ModelProtocol,
    ReplyBuilder,
    Workaround,
    filled_in,
    leaving_out,
    other_fields,
    text_of,
    tokens_of,
)
from agent_reach.catalog.formats import VENDORS
from agent_reach.config.model import ModelSettings
from agent_reach.core.jsontext import dumps

_BETWEEN_MESSAGES = "\n\n"


class ResponseBuilder(ReplyBuilder):
    """Takes a response from the last event of its stream. Some servers give its items only as each is done."""

    def __init__(self) -> None:
        self._response: Json = {}
        self._items: list[tuple[int, Json]] = []
        self._next_begins_message = False

    def add(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta":
                words = str(event["delta"])
                if words and self._next_begins_message:
                    self._next_begins_message = False
                    return _BETWEEN_MESSAGES + words
                return words
            case "response.output_item.done":
                self._items.append((event.get("output_index") or 0, event["item"]))
                self._next_begins_message |= bool(_words_of(event["item"]))
            case "response.completed" | "response.incomplete" | "response.failed" as kind:
                self._response = {"status": kind.removeprefix("response."), **event["response"]}
                self.has_ended = True
        return ""

    def reply(self) -> Json:
        items = [item for _, item in sorted(self._items, key=lambda pair: pair[0])]
        return {**self._response, "output": self._response.get("output") or items}


class ResponsesProtocol(ModelProtocol):
    """The request and reply format of OpenAI's Responses API, and of servers compatible with it."""

    package = "openai"
    client_class = "AsyncOpenAI"
    path = "/responses"
    reply_builder = ResponseBuilder
    workarounds = (Workaround(r"""['"`]include\b|encrypted.content.{0,40}not supported""", leaving_out("include")),)

    def conversation(self, system: str, messages: Sequence[ChatMessage]) -> Json:
        return {"instructions": system, "input": [item for message in messages for item in _items(message)]}

    def options(self, settings: ModelSettings, *, streams: bool) -> Json:
        return {"max_output_tokens": settings.max_tokens, "store": False, "include": ["reasoning.encrypted_content"]}

    def answer(self, reply: Json, request: Json) -> ModelAnswer:
        vendor = VENDORS["responses"]
        items = reply["output"]
        is_plain = all(item.get("type") in ("message", "function_call") and not item.get("phase") for item in items)
        return ModelAnswer(
            _BETWEEN_MESSAGES.join(filter(None, map(_words_of, items))),
            vendor.calls(reply),
            tokens_of(reply, ["input_tokens"], "output_tokens"),
            vendor.early_stop({**reply, "max_output_tokens": request.get("max_output_tokens")}),
            {} if is_plain else {"output": list(map(_to_carry, items))},
        )


def _words_of(item: Json) -> str:
    return text_of(item.get("content"), "output_text") if item.get("type") == "message" else ""


def _to_carry(item: Json) -> Json:
    if item.get("type") == "function_call":
        return other_fields(item, "call_id", "name", "arguments")
    return item


def _items(message: ChatMessage) -> list[Json]:
    if message.by != "model":
        return [{"role": "user", "content": message.text}]
    said = [{"type": "message", "role": "assistant", "content": message.text}] if message.text else []
    calls = [
        {"type": "function_call", "call_id": step.id, "name": step.name, "arguments": dumps(step.args)}
        for step in message.steps
    ]
    results = [{"type": "function_call_output", "call_id": step.id, "output": step.result} for step in message.steps]
    return [*filled_in(message.carried.get("output", said), "function_call", calls), *results]
