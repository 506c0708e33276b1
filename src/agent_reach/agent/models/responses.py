"""OpenAI's Responses API. Each request holds the whole conversation, so the server need keep none of it."""

from collections.abc import Sequence

from agent_reach.agent.history import ChatMessage
from agent_reach.agent.models.base import (
    Json,
    ModelAnswer,
    ModelProtocol,
    ModelRequest,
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


class ResponseBuilder(ReplyBuilder):
    """Takes a response from the last event of its stream. Some servers give its items only as each is done."""

    def __init__(self) -> None:
        self._response: Json = {}
        self._items: list[tuple[int, Json]] = []

    def add(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta":
                return str(event["delta"])
            case "response.output_item.done":
                self._items.append((event.get("output_index") or 0, event["item"]))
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

    def answer(self, reply: Json, request: ModelRequest) -> ModelAnswer:
        vendor = VENDORS["responses"]
        items = reply["output"]
        is_plain = all(item.get("type") in ("message", "function_call") and not item.get("phase") for item in items)
        return ModelAnswer(
            "".join(text_of(item["content"], "output_text") for item in items if item.get("type") == "message"),
            vendor.calls(reply),
            tokens_of(reply, ["input_tokens"], "output_tokens"),
            vendor.early_stop({**reply, "max_output_tokens": request.body.get("max_output_tokens")}),
            {} if is_plain else {"output": list(map(_to_carry, items))},
        )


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
