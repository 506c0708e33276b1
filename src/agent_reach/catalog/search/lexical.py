"""BM25 over weighted fields."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from agent_reach.catalog.search.documents import WEIGHTS, SearchDocument
from agent_reach.catalog.search.query import Concept, Query, Terms
from agent_reach.catalog.search.words import is_lone_character, spelled_terms, terms

SATURATION = 1.2
LENGTH_PENALTY = 0.75
#: How much a word counts when it is part of a value.
VALUE_WEIGHT = 0.2
#: The tools that hold a term, in order, and how much it weighs in each.
Posting = tuple[np.ndarray, np.ndarray]
_NOWHERE: Posting = (np.zeros(0, np.intp), np.zeros(0, np.float32))


class LexicalIndex:
    """A BM25 index of the tools. Each term's weights are computed once, so a search only adds up a few rows."""

    def __init__(self, documents: Sequence[SearchDocument]) -> None:
        count = len(documents)
        self._count = count
        frequencies: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        for field, weight in enumerate(WEIGHTS):
            bags = {
                place: Counter(terms(each.fields[field])) for place, each in enumerate(documents) if each.fields[field]
            }
            usual = max(sum(bag.total() for bag in bags.values()) / max(len(bags), 1), 1)
            for place, bag in bags.items():
                scale = weight / (1 - LENGTH_PENALTY + LENGTH_PENALTY * bag.total() / usual)
                for term, times in bag.items():
                    frequencies[term][place] += times * scale
        self._postings: dict[str, Posting] = {}
        for term, holders in frequencies.items():
            places = sorted(holders)
            weights = [holders[place] * (SATURATION + 1) / (holders[place] + SATURATION) for place in places]
            self._postings[term] = np.array(places, np.intp), np.array(weights, np.float32)

    def holders(self, wanted: Terms) -> int:
        """How many tools hold all of these terms."""
        return len(self._posting(wanted)[0])

    def scores(self, query: Query) -> np.ndarray:
        """Each tool's score. A word counts as it is written or by its best other wording, whichever gives more."""
        scores = self._written(terms(query.gist))
        scores += VALUE_WEIGHT * self._written(terms(query.values))
        for concept in query.concepts:
            if concept.wordings:
                scores += np.maximum(self._reworded(concept) - self._written(concept.terms), 0)
        return scores

    def _written(self, wanted: Iterable[str]) -> np.ndarray:
        scores = np.zeros(self._count, np.float32)
        for term in dict.fromkeys(wanted):
            places, weights = self._postings.get(term, _NOWHERE)
            scores[places] += rarity(len(places), self._count) * weights
        return scores

    def _reworded(self, concept: Concept) -> np.ndarray:
        """The wordings count as one term, so that a rare synonym of a common word is not taken for a rare word."""
        scores = np.zeros(self._count, np.float32)
        for wording in concept.wordings:
            places, weights = self._posting(wording.terms)
            scores[places] = np.maximum(scores[places], wording.weight * weights)
        held = scores > 0
        held[self._posting(concept.terms)[0]] = True
        return scores * np.float32(rarity(int(held.sum()), self._count))

    def _posting(self, wanted: Terms) -> Posting:
        places, weights = self._postings.get(wanted[0], _NOWHERE) if wanted else _NOWHERE
        for term in wanted[1:]:
            others, other_weights = self._postings.get(term, _NOWHERE)
            places, here, there = np.intersect1d(places, others, assume_unique=True, return_indices=True)
            weights = np.minimum(weights[here], other_weights[there])
        return places, weights

    def shared(self, query: Query, places: np.ndarray) -> tuple[list[list[str]], int]:
        """For each of these tools, the query's words that it holds, weightiest first; and how many the query has.

        A word that it holds in another wording is given with that wording: `仓库→repository`.
        """
        spelled = dict(spelled_terms(f"{query.gist} {query.values}"))
        words = {term: word for term, word in spelled.items() if not is_lone_character(term)} or spelled
        found: list[dict[str, tuple[float, str]]] = [{} for _ in places]
        for term, word in words.items():
            for hit, weight in self._held((term,), places):
                found[hit][word] = (-weight, word)
        for concept in query.subjects:
            written = {hit for hit, _ in self._held(concept.terms, places)}
            for wording in sorted(concept.wordings, key=lambda each: -each.weight):
                for hit, weight in self._held(wording.terms, places):
                    if hit not in written:
                        found[hit].setdefault(
                            concept.text, (-weight * wording.weight, f"{concept.text}→{wording.text}")
                        )
        return [[word for _, word in sorted(each.values())] for each in found], len(words)

    def only_holder(self, query: Query, allowed: np.ndarray) -> int | None:
        """The tool that holds every subject of the query as it is written, if no other tool holds any of them."""
        if query.values:
            return None
        holders = set()
        for concept in query.subjects:
            places = self._posting(concept.terms)[0]
            places = places[allowed[places]]
            if len(places) != 1:
                return None
            holders.add(int(places[0]))
        return holders.pop() if len(holders) == 1 else None

    def _held(self, wanted: Terms, places: np.ndarray) -> list[tuple[int, float]]:
        """Which of these tools hold the terms, by their position in `places`, and with what score."""
        holders, weights = self._posting(wanted)
        if not len(holders):
            return []
        at = np.minimum(holders.searchsorted(places), len(holders) - 1)
        scores = rarity(len(holders), self._count) * weights[at]
        return [(int(hit), float(scores[hit])) for hit in np.flatnonzero(holders[at] == places)]


def rarity(holders: int, count: int) -> float:
    """The inverse document frequency of a term that `holders` of `count` tools hold."""
    return math.log(1 + (count - holders + 0.5) / (holders + 0.5))
