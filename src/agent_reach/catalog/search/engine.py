"""Keeps the search index in step with the registry, and answers by words alone while there is no model."""

import asyncio
import logging
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.registry import Index
from agent_reach.catalog.search.documents import document_of
from agent_reach.catalog.search.encoders import Encoder, ModelUnavailable
from agent_reach.catalog.search.found import Found
from agent_reach.catalog.search.ranking import Ranker, SearchRequest
from agent_reach.catalog.search.semantic import SemanticIndex
from agent_reach.catalog.search.vectors import VectorCache
from agent_reach.core.messages import Translator

log = logging.getLogger("agent_reach")
#: After a small change to the registry, a search waits this long for the new vectors rather than go without.
BRIEF_WAIT_S = 2
QUERY_TIMEOUT_S = 10
FIRST_RETRY_S = 30
LAST_RETRY_S = 3600
MAX_AUDIENCES = 256


@dataclass(eq=False)
class _SearchIndexes:
    """The search indexes for one state of the registry, which may still be being built."""

    index: Index
    ranker: asyncio.Task[Ranker]
    semantic: asyncio.Task[SemanticIndex | None] | None = None
    masks: dict[Hashable, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Audience:
    """The tools that a searcher may call. Two audiences with the same `key` have the same tools."""

    key: Hashable
    may_call: Callable[[CompiledTool], bool]


class SearchEngine:
    """Searches tools by words and by meaning. It builds its indexes in the background."""

    def __init__(self, encoders: list[Encoder], cache: VectorCache) -> None:
        self._encoders = encoders
        self._cache = cache
        self._learned: Mapping[str, Sequence[str]] = {}
        self._indexes: _SearchIndexes | None = None
        self._has_worked = False
        self._has_warned = False
        self._retry_at = 0.0
        self._retry_s = float(FIRST_RETRY_S)

    def set_learned(self, learned: Mapping[str, Sequence[str]]) -> None:
        """More examples, by tool name."""
        if learned != self._learned:
            self._learned = learned
            self._drop_indexes()

    def prepare(self, index: Index) -> _SearchIndexes:
        """Starts whatever is still to be built for these tools."""
        indexes = self._indexes
        if indexes is None or indexes.index is not index:
            self._drop_indexes()
            ranker = asyncio.create_task(asyncio.to_thread(_ranker, index, self._learned))
            indexes = _SearchIndexes(index, ranker)
            self._indexes = indexes
        failed = indexes.semantic and indexes.semantic.done() and indexes.semantic.result() is None
        if self._encoders and (indexes.semantic is None or failed) and time.monotonic() >= self._retry_at:
            indexes.semantic = asyncio.create_task(self._embed_tools(indexes))
        return indexes

    async def search(
        self, index: Index, audience: Audience, query: str, *, limit: int, min_score: float, say: Translator, wait: bool
    ) -> Found:
        indexes = self.prepare(index)
        ranker = await asyncio.shield(indexes.ranker)
        queries = await asyncio.to_thread(ranker.read, query)
        request = SearchRequest(queries, _mask(indexes, ranker, audience), limit, min_score, say)
        semantic = await self._semantic(indexes, wait)
        embedded = semantic and await self._embed_query(semantic, [each.gist for each in queries])
        if semantic and embedded:
            return await asyncio.to_thread(lambda: ranker.rank(request, semantic.compare(embedded)))
        return await asyncio.to_thread(ranker.rank, request, None)

    async def close(self) -> None:
        building = self._indexes and self._indexes.semantic
        self._drop_indexes()
        if building:
            await asyncio.gather(building, return_exceptions=True)
        await asyncio.gather(*(encoder.close() for encoder in self._encoders))

    def _drop_indexes(self) -> None:
        indexes = self._indexes
        self._indexes = None
        if indexes and indexes.semantic:
            indexes.semantic.cancel()

    async def _semantic(self, indexes: _SearchIndexes, wait: bool) -> SemanticIndex | None:
        building = indexes.semantic
        if building and not building.done() and (wait or self._has_worked):
            await asyncio.wait([building], timeout=None if wait else BRIEF_WAIT_S)
        return building.result() if building and building.done() and not building.cancelled() else None

    async def _embed_tools(self, indexes: _SearchIndexes) -> SemanticIndex | None:
        documents = (await asyncio.shield(indexes.ranker)).documents
        if not documents:
            return None
        try:
            semantic = await SemanticIndex.build(documents, self._encoders, self._cache)
        except ModelUnavailable as error:
            self._back_off(error)
            return None
        self._has_worked = True
        return semantic

    async def _embed_query(self, semantic: SemanticIndex, texts: list[str]) -> list[np.ndarray] | None:
        if time.monotonic() < self._retry_at:
            return None
        try:
            async with asyncio.timeout(QUERY_TIMEOUT_S):
                embedded = await semantic.embed(texts)
        except (ModelUnavailable, TimeoutError) as error:
            self._back_off(error)
            return None
        self._has_warned = False
        self._retry_s = FIRST_RETRY_S
        return embedded

    def _back_off(self, error: Exception) -> None:
        if not self._has_warned:
            log.warning(
                "search goes by words alone, since there is no embedding model: %s", str(error) or "it timed out"
            )
        self._has_warned = True
        self._retry_at = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)


def _ranker(index: Index, learned: Mapping[str, Sequence[str]]) -> Ranker:
    return Ranker(
        [
            document_of(compiled, learned.get(name, ()))
            for name, compiled in index.latest.items()
            if not compiled.builtin
        ]
    )


def _mask(indexes: _SearchIndexes, ranker: Ranker, audience: Audience) -> np.ndarray:
    if audience.key not in indexes.masks:
        if len(indexes.masks) >= MAX_AUDIENCES:
            del indexes.masks[next(iter(indexes.masks))]
        indexes.masks[audience.key] = np.array([audience.may_call(each.compiled) for each in ranker.documents], bool)
    return indexes.masks[audience.key]
