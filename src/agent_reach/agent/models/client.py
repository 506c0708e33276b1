"""Asks the configured model. Whatever goes wrong is a ModelFailed, without secrets."""

import asyncio
import re
from collections.abc import Callable, Sequence

import httpx2

from agent_reach.agent.history import ChatMessage
from agent_reach.agent.models.anthropic import AnthropicProtocol
from agent_reach.agent.models.base import Json, ModelAnswer, ModelFailed, ModelProtocol, Workaround
from agent_reach.agent.models.connection import ModelConnection, NotConnected, RequestRefused
from agent_reach.agent.models.errors import error_in
from agent_reach.agent.models.openai import OpenAIProtocol
from agent_reach.agent.models.responses import ResponsesProtocol
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats import list_tools
from agent_reach.catalog.formats.base import EarlyStop
from agent_reach.config.model import ModelSettings
from agent_reach.core.errors import BadRequest
from agent_reach.core.jsontext import decode, plain
from agent_reach.core.text import excerpt
from agent_reach.credentials.secrets import may_quote_key
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.dispatch import MAX_CALLS, why_stopped

PROTOCOLS: dict[str, ModelProtocol] = {
    "openai": OpenAIProtocol(),
    "responses": ResponsesProtocol(),
    "anthropic": AnthropicProtocol(),
}
#: The last event of a Responses stream repeats the instructions and the tools.
MAX_EVENT = 16 << 20
#: Servers refuse these in a request that has no tools.
_ABOUT_TOOLS = ("tool_choice", "parallel_tool_calls", "max_tool_calls")
_ABOUT_REASONING = re.compile("signature|thinking|reasoning|encrypted", re.I)
OnText = Callable[[str], None]


class StoppedEarly(ModelFailed):
    """Raised for an answer that is not whole, and cannot be used as it is."""

    def __init__(self, message: str, early_stop: EarlyStop) -> None:
        super().__init__(message)
        self.early_stop = early_stop


class ReasoningRefused(ModelFailed):
    """Raised when the server may have refused a request for what an earlier turn carries, or lacks."""


class ModelClient:
    """A client for the configured model, which learns from its server's refusals how to word requests."""

    def __init__(self, settings: ModelSettings, runtime: Runtime) -> None:
        self.settings = settings
        self.protocol = PROTOCOLS[settings.protocol]
        self._runtime = runtime
        self._connection = ModelConnection(settings, self.protocol, runtime.secrets)
        self._workarounds: set[Workaround] = set()
        runtime.secrets.add(settings.api_key)
        runtime.secrets.add_from([settings.base_url, settings.params])

    async def ask(
        self,
        system: str,
        messages: Sequence[ChatMessage],
        tools: Sequence[CompiledTool] = (),
        on_text: OnText | None = None,
    ) -> ModelAnswer:
        """With `on_text`, the answer is streamed, and that is given its words as they come, unmasked."""
        settings = self.settings
        request = self._request(system, messages, tools, streams=on_text is not None)
        try:
            await self._connection.open()
            async with asyncio.timeout(settings.timeout):
                answer = await self._send(request, on_text)
        except TimeoutError:
            raise self._failure("timeout", seconds=settings.timeout) from None
        except NotConnected as error:
            raise self._failure(str(error), package=self.protocol.package) from None
        except RequestRefused as refusal:
            detail = "" if may_quote_key(refusal.status, settings.api_key) else self._quote(refusal.text)
            is_about_reasoning = refusal.status in (400, 422) and _ABOUT_REASONING.search(refusal.text[:4000])
            kind = ReasoningRefused if is_about_reasoning else ModelFailed
            raise kind(self._sentence(f"HTTP {refusal.status} {detail}".strip())) from None
        self._check(answer)
        return answer

    async def close(self) -> None:
        await self._connection.close()

    def _request(
        self, system: str, messages: Sequence[ChatMessage], tools: Sequence[CompiledTool], *, streams: bool
    ) -> Json:
        settings = self.settings
        options = self.protocol.options(settings, streams=streams) | settings.params
        unwanted = [*([] if tools else _ABOUT_TOOLS), *([] if streams else ["stream_options"])]
        body: Json = {name: value for name, value in options.items() if value is not None and name not in unwanted}
        body |= {"model": settings.name, **self.protocol.conversation(system, messages)}
        if tools:
            body["tools"] = list_tools(tools, settings.protocol)
        if streams:
            body["stream"] = True
        for workaround in self._workarounds:
            workaround.apply(body)
        return body

    async def _send(self, request: Json, on_text: OnText | None) -> ModelAnswer:
        """A workaround is kept for later requests once the server has accepted it."""
        tried: list[Workaround] = []
        while True:
            try:
                async with self._connection.post(request) as response:
                    self._workarounds.update(tried)
                    return await self._read(request, response, on_text)
            except RequestRefused as refusal:
                workarounds = self.protocol.workarounds if refusal.status in (400, 422) else ()
                asked_for = (each for each in workarounds if re.search(each.refusal, refusal.text[:4000], re.I | re.S))
                if not (workaround := next((each for each in asked_for if each.apply(request)), None)):
                    raise
                tried.append(workaround)

    async def _read(self, request: Json, response: httpx2.Response, on_text: OnText | None) -> ModelAnswer:
        """A server that was asked for a stream may answer whole all the same."""
        body = ""
        try:
            if response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
                reply = await self._read_stream(response, on_text)
            else:
                await response.aread()
                body = response.text
                reply = plain(decode(body))
            self._raise_its_error(reply)
            return self.protocol.answer(reply, request)
        except (ValueError, LookupError, TypeError, AttributeError, BadRequest):
            why = self._runtime.snapshot.say("model_malformed", protocol=self.settings.protocol)
            raise ModelFailed(self._sentence(f"{why} {self._quote(body)}".strip())) from None

    async def _read_stream(self, response: httpx2.Response, on_text: OnText | None) -> Json:
        builder = self.protocol.reply_builder()
        async for message in httpx2.EventSource(response, MAX_EVENT):
            if message.event == "error":
                raise self._failure("model_error", detail=self._quote(message.data))
            if message.data.strip() == "[DONE]":
                break
            if not message.data.strip():
                continue
            event = {"type": message.event, **plain(decode(message.data))}
            self._raise_its_error(event)
            if (words := builder.add(event)) and on_text:
                on_text(words)
        if not builder.has_ended:
            raise self._failure("model_broke_off")
        return builder.reply()

    def _raise_its_error(self, reply: Json) -> None:
        if (error := error_in(reply)) is not None:
            raise self._failure("model_error", detail=self._quote(error))

    def _check(self, answer: ModelAnswer) -> None:
        """Words that merely ran out can be shown with a warning. A call may be half there."""
        stop = answer.early_stop
        if stop and (answer.calls or not answer.text.strip() or stop.kind in ("filter", "refusal")):
            say = self._runtime.snapshot.say
            why = why_stopped(self._runtime, stop)
            raise StoppedEarly(self._sentence(say("model_cut_off", why=why) if stop.kind == "length" else why), stop)
        if not answer.calls and not answer.text.strip():
            raise self._failure("model_empty")
        if len(answer.calls) > MAX_CALLS:
            raise self._failure("model_too_many", limit=MAX_CALLS)

    def _quote(self, text: str) -> str:
        return excerpt(self._runtime.secrets.text(text)[:4000], 300)

    def _sentence(self, why: str) -> str:
        return self._runtime.snapshot.say("model_failed", why=why)

    def _failure(self, key: str, **values: object) -> ModelFailed:
        return ModelFailed(self._sentence(self._runtime.snapshot.say(key, **values)))
