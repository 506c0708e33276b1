"""Any OpenAI-compatible `/embeddings` endpoint."""

import asyncio

import numpy as np
from yarl import URL

from agent_reach.catalog.search.encoders import ModelUnavailable
from agent_reach.config.settings import EmbeddingsEndpoint
from agent_reach.core.jsontext import decode, encode
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure
from agent_reach.web.client import WebClient, WebRequest

TIMEOUT_S = 60


class RemoteEncoder:
    """An encoder that asks an embeddings server over HTTP."""

    english_only = False

    def __init__(self, endpoint: EmbeddingsEndpoint, web: WebClient) -> None:
        self._endpoint = endpoint
        self._web = web
        self._url = URL(f"{endpoint.base_url.rstrip('/')}/embeddings")

    async def identity(self) -> str:
        return f"{self._url} {self._endpoint.name}"

    async def embed(self, texts: list[str]) -> np.ndarray:
        request = WebRequest("POST", self._url, body=encode({"model": self._endpoint.name, "input": texts}))
        request.headers["Content-Type"] = "application/json"
        if self._endpoint.api_key:
            request.headers["Authorization"] = f"Bearer {self._endpoint.api_key}"
        try:
            async with asyncio.timeout(TIMEOUT_S):
                response = await self._web.send(request, Translator(), connect_timeout=5)
        except (Failure, TimeoutError) as error:
            raise ModelUnavailable(f"{self._url.host}: {str(error) or 'it timed out'}") from None
        if response.status != 200:
            raise ModelUnavailable(f"{self._url.host} answered HTTP {response.status}")
        try:
            items = sorted(decode(response.body or b"")["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], np.float32).reshape(len(texts), -1)
            if len(items) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelUnavailable(f"{self._url.host} did not answer with a vector for each text") from None
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)

    async def close(self) -> None:
        """The connections belong to the gateway's client."""
