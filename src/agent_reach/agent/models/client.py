"""Asks the configured model, through its vendor's SDK. Whatever goes wrong is a ModelFailed, without secrets."""

import asyncio
import os
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from agent_reach.agent.history import ChatMessage
from agent_reach.agent.models.anthropic import AnthropicProtocol
from agent_reach.agent.models.base import ModelAnswer, ModelFailed, ModelProtocol
from agent_reach.agent.models.openai import OpenAIProtocol
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats import list_tools
from agent_reach.config.model import ModelSettings
from agent_reach.core.errors import BadRequest
from agent_reach.core.jsontext import decode, plain
from agent_reach.core.messages import Translator
from agent_reach.core.text import cut
from agent_reach.credentials.secrets import Secrets
from agent_reach.services.dispatch import MAX_CALLS

PROTOCOLS: dict[str, ModelProtocol] = {"openai": OpenAIProtocol(), "anthropic": AnthropicProtocol()}
RETRIES = 2


class ModelClient:
    """A client for the configured model. It imports the vendor's SDK on first use."""

    def __init__(self, settings: ModelSettings, secrets: Secrets, say: Translator) -> None:
        self.settings = settings
        self.protocol = PROTOCOLS[settings.protocol]
        self._secrets = secrets
        self._say = say
        self._sdk: Any = None
        self._client: Any = None
        self._headers: dict[str, Any] = {}
        self._opening = asyncio.Lock()
        secrets.add(settings.api_key)
        secrets.add_from(settings.base_url)

    async def ask(
        self, system: str, messages: Sequence[ChatMessage], tools: Sequence[CompiledTool] = ()
    ) -> ModelAnswer:
        settings = self.settings
        body = {
            "model": settings.name,
            **self.protocol.limits(settings),
            **self.protocol.conversation(system, messages),
        }
        if tools:
            body["tools"] = list_tools(tools, settings.protocol)
        async with self._opening:
            if self._client is None:
                await asyncio.to_thread(self._open)
        content = await self._post(body)
        try:
            answer = self.protocol.answer(plain(decode(content)))
        except (ValueError, LookupError, TypeError, AttributeError, BadRequest):
            raise self._failure("model_malformed", protocol=settings.protocol) from None
        self._check(answer)
        return answer

    async def close(self) -> None:
        client = self._client
        self._client = None
        if client:
            await client.close()

    def _check(self, answer: ModelAnswer) -> None:
        if answer.cut_short and (answer.calls or not answer.text.strip()):  # the arguments may be half there
            raise self._failure("model_cut_off")
        if not answer.calls and not answer.text.strip():
            raise self._failure("model_empty")
        if len(answer.calls) > MAX_CALLS:
            raise self._failure("model_too_many", limit=MAX_CALLS)

    async def _post(self, body: dict[str, Any]) -> Any:
        """Gives the reply as bytes, since compatible servers stray from the SDK's types."""
        options = {"headers": self._headers, "follow_redirects": False}
        try:
            async with asyncio.timeout(self.settings.timeout):
                return await self._client.post(self.protocol.path, cast_to=bytes, body=body, options=options)
        except (TimeoutError, self._sdk.APITimeoutError):
            raise self._failure("timeout", seconds=self.settings.timeout) from None
        except self._sdk.APIStatusError as error:
            detail = cut(" ".join(self._secrets.text(error.response.text).split()), 300)
            # These replies may quote part of the key, which masking would miss.
            if self.settings.api_key and error.status_code in (401, 403):
                detail = ""
            raise ModelFailed(self._say("model_failed", why=f"HTTP {error.status_code} {detail}".strip())) from None
        except self._sdk.APIError:
            raise self._failure("model_unreachable") from None

    def _open(self) -> None:
        """Slow: it imports the SDK and loads certificates."""
        settings = self.settings
        prefix = self.settings.protocol.upper()
        try:
            sdk = import_module(settings.protocol)
        except ImportError:
            raise self._failure("model_no_sdk", protocol=settings.protocol) from None
        self._sdk = sdk
        key = settings.api_key
        headers = {}
        if settings.base_url:  # what the environment holds for the vendor is not for this server
            extra = [line.partition(":")[0].strip() for line in os.getenv(f"{prefix}_CUSTOM_HEADERS", "").split("\n")]
            names = ["Authorization", "OpenAI-Organization", "OpenAI-Project", *filter(None, extra)]
            headers = {name.lower(): sdk.Omit() for name in names}
        elif not (key := key or os.getenv(f"{prefix}_API_KEY", "").strip()):
            raise self._failure("model_no_key")
        if key:
            self._secrets.add(key)
            headers |= {name.lower(): value for name, value in self.protocol.key_headers(key).items()}
        self._headers = {name.title().replace("Openai", "OpenAI"): value for name, value in headers.items()}
        self._client = getattr(sdk, self.protocol.client_class)(
            api_key=key or "unused",  # with none, the SDK would look for one
            base_url=settings.base_url and self.protocol.root(settings.base_url),
            timeout=settings.timeout,
            max_retries=RETRIES,
        )

    def _failure(self, key: str, **values: object) -> ModelFailed:
        return ModelFailed(self._say("model_failed", why=self._say(key, **values)))
