"""OpenAI's Chat Completions API."""

from collections.abc import Sequence

from agent_reach.agent.history import ChatMessage, ChatStep
from agent_reach.agent.models.base import (
    Json,
    ModelAnswer,
    ModelProtocol,
    Workaround,
    is_served_by,
    leaving_out,
    other_fields,
    text_of,
    tokens_of,
)
from agent_reach.agent.models.openai_stream import CompletionBuilder
from agent_reach.catalog.formats import VENDORS
from agent_reach.config.model import ModelSettings
from agent_reach.core.jsontext import dumps

_UNSUPPORTED = "unsupported|not supported|unknown|unrecogni[sz]ed|not permitted|not allowed|deprecated"


def _rename_limit(request: Json) -> bool:
    if "max_tokens" not in request:
        return False
    request.setdefault("max_completion_tokens", request.pop("max_tokens"))
    return True


class OpenAIProtocol(ModelProtocol):
    """The request and reply format of OpenAI's Chat Completions API, and of servers compatible with it."""

    package = "openai"
    client_class = "AsyncOpenAI"
    path = "/chat/completions"
    reply_builder = CompletionBuilder
    workarounds = (
        # Not for any refusal that names the limit: a server that found it too high may ignore the other name.
        Workaround(rf"max_completion_tokens|^(?=.*max_tokens)(?=.*({_UNSUPPORTED}))", _rename_limit),
        Workaround("stream_options|include_usage", leaving_out("stream_options")),
    )

    def conversation(self, system: str, messages: Sequence[ChatMessage]) -> Json:
        sent: list[Json] = [{"role": "system", "content": system}]
        # A server that wants its reasoning back wants the field on every turn, also one that it did not write.
        reasons = any("reasoning_content" in message.carried for message in messages)
        usual = {"role": "assistant", "reasoning_content": ""} if reasons else {"role": "assistant"}
        for message in messages:
            role = "assistant" if message.by == "model" else "user"
            if message.steps:
                calls = list(map(_call, message.steps))
                sent.append({**usual, "content": message.text or None, "tool_calls": calls, **message.carried})
                sent += [{"role": "tool", "tool_call_id": step.id, "content": step.result} for step in message.steps]
            elif sent[-1]["role"] == role and isinstance(sent[-1]["content"], str) and not message.carried:
                sent[-1]["content"] += f"\n\n{message.text}"  # some chat templates insist that roles alternate
            elif role == "assistant":
                sent.append({**usual, "content": message.text, **message.carried})
            else:
                sent.append({"role": role, "content": message.text})
        return {"messages": sent}

    def options(self, settings: ModelSettings, *, streams: bool) -> Json:
        # OpenAI's reasoning models refuse the older name, which is the one that other servers know.
        limit = "max_completion_tokens" if is_served_by(settings, "https://api.openai.com") else "max_tokens"
        return {limit: settings.max_tokens, "stream_options": {"include_usage": True} if streams else None}

    def answer(self, reply: Json, request: Json) -> ModelAnswer:
        vendor = VENDORS["openai"]
        choice = reply["choices"][0]
        choice["finish_reason"] = choice.get("finish_reason") or "stop"  # some servers give none for a whole reply
        message = choice["message"]
        content = message.get("content")
        carried = other_fields(message, "role", "content", "tool_calls", "refusal", "annotations", "index")
        if isinstance(content, list) and any(part.get("type") != "text" for part in content):
            carried["content"] = content  # its thinking is among the parts
        return ModelAnswer(
            text_of(content),
            vendor.calls(message),
            tokens_of(reply, ["prompt_tokens"], "completion_tokens"),
            vendor.early_stop(reply),
            carried,
            {at: _carried_by(call) for at, call in enumerate(message.get("tool_calls") or [])},
        )


def _carried_by(call: Json) -> Json:
    function = other_fields(call.get("function") or {}, "name", "arguments")
    return other_fields({**call, "function": function}, "id", "type", "index")


def _call(step: ChatStep) -> Json:
    function = {"name": step.name, "arguments": dumps(step.args), **step.carried.get("function", {})}
    return {"id": step.id, "type": "function", **step.carried, "function": function}
