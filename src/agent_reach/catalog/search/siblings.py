"""Tells apart operations that share their words: create from delete, and the general one from its niche variants."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from agent_reach.catalog.search.documents import SearchDocument
from agent_reach.catalog.search.effects import PLAIN_VERBS, Effect
from agent_reach.catalog.search.lexical import rarity
from agent_reach.catalog.search.query import Query
from agent_reach.catalog.search.words import is_lone_character, stem, terms

#: For doing what the request's verb asks; for a read in place of a write, or the reverse; and likewise for a delete.
SAME_EFFECT = 0.12
READ_FOR_WRITE = -0.24
DELETE_FOR_OTHER = -0.15
#: For making a new one when one that exists is to be changed. The two take much the same parameters.
CREATE_FOR_UPDATE = -0.1
#: For the words of its name that the request lacks, and for the share of its summary and of its path that it has.
NAME_UNASKED = -0.055
SUMMARY_ASKED = 0.13
PATH_ASKED = 0.15
#: When the request names a particular thing: for taking the id of such a thing, and for making a new one.
TAKES_PARTICULAR = 0.12
CREATES_PARTICULAR = -0.12
#: The main operations of an API have short paths and many parameters.
PATH_DEPTH = -0.02
PARAMETERS = 0.05
DEPRECATED = -0.1
_PLAIN_TERMS = frozenset(map(stem, PLAIN_VERBS))


class SiblingScorer:
    """Scores each tool by its effect, by how much of it the request asks for, and by its place in its API."""

    def __init__(self, documents: Sequence[SearchDocument]) -> None:
        names = [each.compiled.tool.name for each in documents]
        self._names = _Coverage(names)
        self._summaries = _Coverage([each.summary for each in documents])
        self._paths = _Coverage([each.path.words or name for each, name in zip(documents, names, strict=True)])
        self._identified = _Coverage([each.path.identified for each in documents])
        self._created = _Coverage([each.path.last if each.effect is Effect.CREATE else "" for each in documents])
        effects = [each.effect for each in documents]
        standing = _standing(documents)
        self._by_effect = {
            wanted: standing + np.array([_agreement(wanted, each) for each in Effect], np.float32)[effects]
            for wanted in Effect
        }
        self.regularity = _regularity(documents)

    def scores(self, query: Query) -> np.ndarray:
        asked = query.weighted_terms()
        particular = query.particular_terms()
        return np.asarray(
            self._by_effect[query.effect]
            + NAME_UNASKED * np.log1p(self._names.unasked(asked))
            + SUMMARY_ASKED * self._summaries.share(asked)
            + PATH_ASKED * self._paths.share(asked)
            + TAKES_PARTICULAR * self._identified.holds(particular)
            + CREATES_PARTICULAR * self._created.holds(particular)
        )


class _Coverage:
    """Measures how much of one short text of each tool a request covers. Rare words weigh more."""

    def __init__(self, texts: Sequence[str]) -> None:
        holders = defaultdict(list)
        for place, text in enumerate(texts):
            for term in dict.fromkeys(terms(text)):
                if term not in _PLAIN_TERMS and not is_lone_character(term):
                    holders[term].append(place)
        self._count = len(texts)
        self._holders = {term: np.array(places, np.intp) for term, places in holders.items()}
        self._whole = self._covered(dict.fromkeys(holders, 1.0))

    def share(self, asked: Mapping[str, float]) -> np.ndarray:
        return np.asarray(self._covered(asked) / (self._whole + 1))

    def holds(self, asked: Mapping[str, float]) -> np.ndarray:
        """Up to 1 for a text that has any of the terms."""
        return np.asarray(np.minimum(self._covered(asked), 1))

    def unasked(self, asked: Mapping[str, float]) -> np.ndarray:
        return np.asarray(self._whole - self._covered(asked))

    def _covered(self, asked: Mapping[str, float]) -> np.ndarray:
        covered = np.zeros(self._count, np.float32)
        for term, weight in asked.items():
            if (places := self._holders.get(term)) is not None:
                covered[places] += weight * rarity(len(places), self._count)
        return covered


def _regularity(documents: Sequence[SearchDocument]) -> float:
    """From 0 for a set of unrelated tools to 1 for an API. In a small catalogue siblings matter less.

    An operation of an API has a path, or a sibling whose name differs only by a plain verb.
    """
    objects = [frozenset(terms(each.compiled.tool.name)) - _PLAIN_TERMS for each in documents]
    effects = defaultdict(set)
    for document, named in zip(documents, objects, strict=True):
        effects[named].add(document.effect)
    operations = sum(
        bool(each.path.text) or len(effects[named]) > 1 for each, named in zip(documents, objects, strict=True)
    )
    return min(2 * operations, len(documents)) / (len(documents) + 10)


def _agreement(wanted: Effect, done: Effect) -> float:
    if Effect.UNKNOWN in (wanted, done):
        return 0
    reads = (Effect.READ, Effect.LIST)
    # An API often words an act as making something: to approve is to create an approval.
    is_same = wanted is done or (wanted is Effect.ACT and done is Effect.CREATE)
    return (
        SAME_EFFECT * is_same
        + READ_FOR_WRITE * ((wanted in reads) != (done in reads))
        + DELETE_FOR_OTHER * ((wanted is Effect.DELETE) != (done is Effect.DELETE))
        + CREATE_FOR_UPDATE * (wanted is Effect.UPDATE and done is Effect.CREATE)
    )


def _standing(documents: Sequence[SearchDocument]) -> np.ndarray:
    """What a tool scores whatever is asked. It is zero for a usual HTTP tool, as for a tool of any other channel."""
    standing = DEPRECATED * np.array([each.deprecated for each in documents], np.float32)
    if routed := [place for place, each in enumerate(documents) if each.path.text]:
        depths = np.array([documents[place].path.text.count("/") for place in routed])
        sizes = np.log1p([len(documents[place].compiled.shown_schema["properties"]) for place in routed])
        standing[routed] += PATH_DEPTH * (depths - np.median(depths)) + PARAMETERS * (sizes - np.median(sizes))
    return standing
