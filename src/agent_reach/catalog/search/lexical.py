"""BM25 over weighted fields."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from agent_reach.catalog.search.documents import WEIGHTS, SearchDocument
from agent_reach.catalog.search.words import is_lone_character, spelled_terms, terms

SATURATION = 1.2
LENGTH_PENALTY = 0.75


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
        self._postings: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for term, holders in frequencies.items():
            places = sorted(holders)
            rarity = math.log(1 + (count - len(places) + 0.5) / (len(places) + 0.5))
            weights = [rarity * holders[place] * (SATURATION + 1) / (holders[place] + SATURATION) for place in places]
            self._postings[term] = np.array(places, np.intp), np.array(weights, np.float32)

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text, and a column for each tool."""
        scores = np.zeros((len(texts), self._count), np.float32)
        for row, text in zip(scores, texts, strict=True):
            for term in dict.fromkeys(terms(text)).keys() & self._postings.keys():
                places, weights = self._postings[term]
                row[places] += weights
        return scores

    def shared(self, query: str, places: np.ndarray) -> tuple[list[list[str]], int]:
        """For each of these tools, the query's words that it holds, weightiest first; and how many the query has."""
        spelled = dict(spelled_terms(query))
        words = {term: word for term, word in spelled.items() if not is_lone_character(term)} or spelled
        found: list[list[tuple[float, str]]] = [[] for _ in places]
        for term in words.keys() & self._postings.keys():
            holders, weights = self._postings[term]
            at = np.minimum(holders.searchsorted(places), len(holders) - 1)
            for hit in np.flatnonzero(holders[at] == places):
                found[hit].append((-float(weights[at[hit]]), words[term]))
        return [[word for _, word in sorted(each)] for each in found], len(words)
