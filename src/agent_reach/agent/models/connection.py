"""Sends requests to the model's server through its vendor's SDK, which knows when to try again."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

import httpx2

from agent_reach.agent.models.base import Json, ModelProtocol
from agent_reach.config.model import ModelSettings
from agent_reach.core.jsontext import encode
from agent_reach.credentials.secrets import Secrets

RETRIES = 2


class NotConnected(Exception):
    """Raised when no reply came. Its argument is the key of the sentence that says why."""


class RequestRefused(Exception):
    """Raised when the server answers with an error status."""

    def __init__(self, status: int, text: str) -> None:
        self.status = status
        self.text = text


class ModelConnection:
    """The SDK's client for the configured server. It imports the SDK on first use."""

    def __init__(self, settings: ModelSettings, protocol: ModelProtocol, secrets: Secrets) -> None:
        self._settings = settings
        self._protocol = protocol
        self._secrets = secrets
        self._sdk: Any = None
        self._client: Any = None
        self._headers: dict[str, Any] = {}
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        async with self._opening:
            if self._client is None:
                await asyncio.to_thread(self._open)

    @asynccontextmanager
    async def post(self, request: Json) -> AsyncIterator[httpx2.Response]:
        """Gives the response unread, since compatible servers stray from the SDK's types. Raises TimeoutError too."""
        sdk = self._sdk
        headers = {**self._headers, "Content-Type": "application/json", **self._protocol.headers(request)}
        options = {"headers": headers, "follow_redirects": False}
        try:
            stream = await self._client.post(
                self._protocol.path,
                cast_to=object,
                content=encode(request),  # the SDK's own encoder takes no Decimal
                options=options,
                stream=True,
                stream_cls=sdk.AsyncStream[object],
            )
            async with stream:
                yield stream.response
        except (sdk.APITimeoutError, httpx2.TimeoutException):
            raise TimeoutError from None
        except sdk.APIStatusError as error:
            raise RequestRefused(error.status_code, error.response.text) from None
        except sdk.APIError:
            raise NotConnected("model_unreachable") from None
        except httpx2.HTTPError:
            raise NotConnected("model_broke_off") from None

    async def close(self) -> None:
        client = self._client
        self._client = None
        if client:
            await client.close()

    def _open(self) -> None:
        """Slow: it imports the SDK and loads certificates."""
        settings = self._settings
        protocol = self._protocol
        prefix = protocol.package.upper()
        try:
            sdk = import_module(protocol.package)
        except ImportError:
            raise NotConnected("model_no_sdk") from None
        self._sdk = sdk
        key = settings.api_key
        headers = {}
        if settings.base_url:  # what the environment holds for the vendor is not for this server
            extra = [line.partition(":")[0].strip() for line in os.getenv(f"{prefix}_CUSTOM_HEADERS", "").split("\n")]
            names = ["Authorization", "OpenAI-Organization", "OpenAI-Project", *filter(None, extra)]
            headers = {name.lower(): sdk.Omit() for name in names}
        elif not (key := key or os.getenv(f"{prefix}_API_KEY", "").strip()):
            raise NotConnected("model_no_key")
        if key:
            self._secrets.add(key)
            headers |= {name.lower(): value for name, value in protocol.key_headers(key).items()}
        self._headers = {name.title().replace("Openai", "OpenAI"): value for name, value in headers.items()}
        self._client = getattr(sdk, protocol.client_class)(
            api_key=key or "unused",  # with none, the SDK would look for one
            base_url=settings.base_url and protocol.root(settings.base_url),
            timeout=settings.timeout,
            max_retries=RETRIES,
        )
