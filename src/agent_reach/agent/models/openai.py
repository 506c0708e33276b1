"""OpenAI's Chat Completions API."""

from collections.abc import Sequence
from typing import Any

from agent_reach.agent.history import ChatMessage, ChatStep
from agent_reach.agent.models.base import ModelAnswer, ModelProtocol, text_of, tokens_of
from agent_reach.catalog.formats import VENDORS
from agent_reach.config.model import ModelSettings
from agent_reach.core.jsontext import dumps


class OpenAIProtocol(ModelProtocol):
    """The request and reply format of OpenAI's Chat Completions API, and of servers compatible with it."""

    client_class = "AsyncOpenAI"
    path = "/chat/completions"

    def conversation(self, system: str, messages: Sequence[ChatMessage]) -> dict[str, Any]:
        sent: list[dict[str, Any]] = [{"role": "system", "content": system}]
        for message in messages:
            role = "assistant" if message.by == "model" else "user"
            if message.steps:
                calls = list(map(_call, message.steps))
                sent.append({"role": role, "content": message.text or None, "tool_calls": calls, **message.carried})
                sent += [{"role": "tool", "tool_call_id": step.id, "content": step.result} for step in message.steps]
            elif sent[-1]["role"] == role:  # some chat templates insist that roles alternate
                sent[-1]["content"] += f"\n\n{message.text}"
            else:
                sent.append({"role": role, "content": message.text})
        return {"messages": sent}

    def limits(self, settings: ModelSettings) -> dict[str, int]:
        # OpenAI's reasoning models refuse the older name, which is the one that other servers know.
        is_openai = settings.base_url is None or settings.base_url.startswith("https://api.openai.com/")
        key = "max_completion_tokens" if is_openai else "max_tokens"
        return {key: settings.max_tokens} if settings.max_tokens else {}

    def answer(self, reply: Any) -> ModelAnswer:
        choice = reply["choices"][0]
        message = choice["message"]
        return ModelAnswer(
            text_of(message.get("content") or message.get("refusal")),
            VENDORS["openai"].calls(message),
            tokens_of(reply, "prompt_tokens", "completion_tokens"),
            choice.get("finish_reason") == "length",
            _only(message, "reasoning_content"),
            {at: _only(call, "extra_content") for at, call in enumerate(message.get("tool_calls") or [])},
        )


def _call(step: ChatStep) -> dict[str, Any]:
    function = {"name": step.name, "arguments": dumps(step.args)}
    return {"id": step.id, "type": "function", "function": function, **step.carried}


def _only(holder: dict[str, Any], key: str) -> dict[str, Any]:
    return {key: holder[key]} if holder.get(key) else {}
