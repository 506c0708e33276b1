"""Any OpenAI-compatible `/embeddings` endpoint."""

import asyncio
import re

import numpy as np
from yarl import URL

from agent_reach.catalog.search.encoders import ModelUnavailable
from agent_reach.config.settings import EmbeddingsEndpoint
from agent_reach.core.jsontext import decode, encode
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure
from agent_reach.core.text import excerpt
from agent_reach.credentials.secrets import Secrets, may_quote_key
from agent_reach.web.client import WebClient, WebRequest, WebResponse

TIMEOUT_S = 60
MAX_BATCH = 64
#: Any model reads this many characters, so a server that refuses them has another reason than size.
SHORT_TEXT = 64
#: What servers answer to too many texts or tokens. They answer the same to other faults, in no common words.
_SIZE_STATUSES = (200, 400, 413, 422, 500)
_ABOUT_SIZE = re.compile(r"too (?:large|long|big|many)|exceed|length|tokens|batch", re.IGNORECASE)


class _MaybeTooLarge(ModelUnavailable):
    """A refusal that a smaller request might not meet."""

    def __init__(self, message: str, *, may_be_length: bool = False) -> None:
        super().__init__(message)
        #: False for what may be a passing fault, for which no text is cut: its vector would stay in the cache.
        self.may_be_length = may_be_length


class RemoteEncoder:
    """An encoder that asks an embeddings server over HTTP, and finds out how much it takes in one request."""

    english_only = False

    def __init__(self, endpoint: EmbeddingsEndpoint, web: WebClient, secrets: Secrets) -> None:
        self._endpoint = endpoint
        self._web = web
        self._url = URL(f"{endpoint.base_url.rstrip('/')}/embeddings")
        self._secrets = secrets
        self._batch_size = MAX_BATCH
        self._largest_accepted = 1
        secrets.add(endpoint.api_key)
        secrets.add_from(endpoint.base_url)

    async def identity(self) -> str:
        return f"{self._url} {self._endpoint.name}"

    async def embed(self, texts: list[str]) -> np.ndarray:
        vectors: dict[str, np.ndarray] = {}
        size = self._batch_size
        while batch := [text for text in texts if text not in vectors][:size]:
            if len(batch) > 1 and (rows := await self._ask_if_it_fits(batch)) is not None:
                vectors.update(zip(batch, rows, strict=True))
                self._largest_accepted = max(self._largest_accepted, len(batch))
                continue
            # One text alone shows whether the fault is the batch's size, a text's length, or neither.
            longest = max(batch, key=lambda text: len(text.encode(errors="replace")))
            try:
                (vectors[longest],) = await self._ask([longest])
            except _MaybeTooLarge as refusal:
                if len(longest) <= SHORT_TEXT or not refusal.may_be_length:
                    raise
                vectors[longest] = await self._embed_start_of(longest)
                continue
            if len(batch) > 1:
                size = (len(batch) + 1) // 2
                # A size that has worked before is kept: this refusal was for the tokens, or a passing fault.
                self._batch_size = min(self._batch_size, max(size, self._largest_accepted))
        if len({len(vector) for vector in vectors.values()}) > 1:
            raise ModelUnavailable(self._no_vectors())
        return np.array([vectors[text] for text in texts], np.float32)

    async def close(self) -> None:
        """The connections belong to the gateway's client."""

    async def _embed_start_of(self, text: str) -> np.ndarray:
        """Halves a text until the server takes it. A short piece goes first, so another fault ends this at once."""
        rows = await self._ask([text[:SHORT_TEXT]])
        while len(text := text[: len(text) // 2]) > SHORT_TEXT:
            if (longer := await self._ask_if_it_fits([text])) is not None:
                rows = longer
                break
        return np.asarray(rows[0])

    async def _ask_if_it_fits(self, texts: list[str]) -> np.ndarray | None:
        try:
            return await self._ask(texts)
        except _MaybeTooLarge:
            return None

    async def _ask(self, texts: list[str]) -> np.ndarray:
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
            raise self._refusal(response)
        try:
            reply = decode(response.body or b"")
            if not reply.get("data"):
                raise self._refusal(response)
            items = sorted(reply["data"], key=lambda item: item.get("index", 0))
            if 0 < len(items) < len(texts):  # some servers drop what is past their limit
                raise _MaybeTooLarge(self._no_vectors())
            vectors = np.array([item["embedding"] for item in items], np.float32).reshape(len(texts), -1)
            if len(items) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelUnavailable(self._no_vectors()) from None
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)

    def _refusal(self, response: WebResponse) -> ModelUnavailable:
        said = self._secrets.text((response.body or b"").decode(errors="replace"))
        detail = "" if may_quote_key(response.status, self._endpoint.api_key) else excerpt(said, 300)
        message = f"{self._url.host} answered HTTP {response.status} {detail}".strip()
        if response.status not in _SIZE_STATUSES:
            return ModelUnavailable(message)
        return _MaybeTooLarge(
            message, may_be_length=response.status not in (200, 500) or bool(_ABOUT_SIZE.search(detail))
        )

    def _no_vectors(self) -> str:
        return f"{self._url.host} did not answer with a vector for each text"
