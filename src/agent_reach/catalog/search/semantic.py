"""Tools as vectors, under one model or a blend of several."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agent_reach.catalog.search.documents import SearchDocument
from agent_reach.catalog.search.encoders import Encoder
from agent_reach.catalog.search.vectors import VectorCache
from agent_reach.catalog.search.words import is_english

#: The weight of a model that knows only English, between an English query and an English tool.
ENGLISH_SHARE = 0.7
#: A tool near the middle of its catalogue is a general one, and is wanted more often than a niche one that sounds
#: alike. The lift is bounded, so it only breaks near ties, and fades out in a small catalogue.
GENERALITY = 0.9
MAX_LIFT = 0.06


@dataclass(frozen=True, slots=True)
class _VectorSpace:
    """The tools' vectors under one encoder, and each tool's bonus for being a general one."""

    encoder: Encoder
    #: A unit row for each tool that the model can read, and zeros for the others.
    vectors: np.ndarray
    lift: np.ndarray


class SemanticIndex:
    """An embedding index of the tools, under one encoder or a blend of several."""

    def __init__(self, spaces: list[_VectorSpace], english_tools: np.ndarray) -> None:
        self._spaces = spaces
        self._general = [space for space in spaces if not space.encoder.english_only]
        self._english_share = english_tools * np.float32(ENGLISH_SHARE)

    @classmethod
    async def build(
        cls, documents: Sequence[SearchDocument], encoders: Sequence[Encoder], cache: VectorCache
    ) -> "SemanticIndex":
        english = np.array(
            [is_english(each.compiled.tool.description or each.compiled.tool.name) for each in documents]
        )

        async def space(encoder: Encoder) -> _VectorSpace:
            readable = [
                each if known or not encoder.english_only else None
                for each, known in zip(documents, english, strict=True)
            ]
            texts = list({text: None for each in readable if each for text, _ in each.passages})
            return await asyncio.to_thread(_space, encoder, readable, await cache.embed(encoder, texts))

        useful = [encoder for encoder in encoders if english.any() or not encoder.english_only]
        return cls(list(await asyncio.gather(*map(space, useful))), english)

    async def embed(self, texts: list[str]) -> list[np.ndarray]:
        """The query and its clauses, under each model that can read them."""
        spaces = self._spaces if is_english(texts[0]) else self._general
        return list(await asyncio.gather(*(space.encoder.embed(texts) for space in spaces)))

    def compare(self, embedded: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The nearness of each text to each tool, and each tool's lift for being a general one."""
        blended = len(embedded) > len(self._general)
        spaces = self._spaces if blended else self._general
        share = self._english_share if blended else np.float32(0)
        nearness = np.zeros((1, 1), np.float32)
        lift = np.zeros(1, np.float32)
        for space, queries in zip(spaces, embedded, strict=True):
            weight = share if space.encoder.english_only else (1 - share) / len(self._general)
            nearness = nearness + weight * (space.vectors @ queries.T).T
            lift = lift + weight * space.lift
        return nearness, lift


def _space(encoder: Encoder, documents: list[SearchDocument | None], known: dict[str, np.ndarray]) -> _VectorSpace:
    vectors = np.zeros((len(documents), len(next(iter(known.values())))), np.float32)
    for row, document in zip(vectors, documents, strict=True):
        for text, weight in document.passages if document else ():
            row += weight * known[text]
    lengths = np.linalg.norm(vectors, axis=1)
    vectors /= np.maximum(lengths, 1e-9)[:, None]
    present = lengths > 0
    count = int(present.sum())
    centrality = vectors @ vectors[present].mean(axis=0)
    lift = GENERALITY * count / (count + 50) * (centrality - np.median(centrality[present]))
    return _VectorSpace(encoder, vectors, np.clip(lift, -MAX_LIFT, MAX_LIFT).astype(np.float32) * present)
