"""Combines BM25 scores, embedding similarity and what tells siblings apart into one ranking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agent_reach.catalog.search.documents import SearchDocument
from agent_reach.catalog.search.found import Found, Hit
from agent_reach.catalog.search.lexical import LexicalIndex
from agent_reach.catalog.search.query import Query, read_command, read_query
from agent_reach.catalog.search.siblings import SiblingScorer
from agent_reach.catalog.search.words import clauses
from agent_reach.core.messages import Translator
from agent_reach.core.names import fold

#: Words add at most this to a nearness, and half of it when their BM25 score is `WORDS_HALF`.
WORDS_WEIGHT = 0.9
WORDS_HALF = 40
#: The same two figures for a short request to an API, or a short one in Chinese that is well understood.
FOCUSED_WEIGHT = 0.65
FOCUSED_HALF = 5
#: The most that words add when it is judged whether any tool fits. Almost any query shares a synonym with some tool.
MATCH_WEIGHT = 0.6
#: How much a tool's best clause counts against the whole query.
CLAUSE_WEIGHT = 0.7
#: How far a weak clause is raised towards the strongest, so that each thing that is asked for gets a tool.
CLAUSE_LIFT = 0.5
#: A tool that holds this share of the query's words fits, whatever the model says.
ENOUGH_WORDS = 0.6
#: The share of its weight that the model loses when the catalogue knows all the words of a Chinese query.
KNOWN_CHINESE = 0.6
#: How far the only tool that holds the query's words is put ahead of the others.
LEAD = 0.01
#: For a short request to an API, the best tool by words alone is among this many, whatever the model says.
SHORTLIST = 5
#: The regularity from which a catalogue is taken for an API.
API_LIKE = 0.5
Meaning = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """One search: its texts, the tools that it may find, and its limits."""

    #: The query, then its clauses.
    queries: list[Query]
    #: Which tools the caller may call.
    allowed: np.ndarray
    limit: int
    min_score: float
    say: Translator


class Ranker:
    """Ranks a fixed set of tools for a query, by their words and, when there are embeddings, their meaning."""

    def __init__(self, documents: Sequence[SearchDocument]) -> None:
        self.documents = documents
        self._lexical = LexicalIndex(documents)
        self._siblings = SiblingScorer(documents)
        self._is_api = self._siblings.regularity >= API_LIKE
        tools = [each.compiled.tool for each in documents]
        self._named = {fold(name): place for place, tool in enumerate(tools) for name in (*tool.aliases, tool.name)}

    def read(self, text: str) -> list[Query]:
        """The query, then its clauses."""
        read = read_command if self._is_api else read_query
        return [read(each, self._lexical.holders) for each in (text, *clauses(text))]

    def rank(self, request: SearchRequest, meaning: Meaning | None) -> Found:
        allowed = request.allowed
        query = request.queries[0]
        if not allowed.any():
            return Found([], False)
        words = np.array([self._lexical.scores(each) for each in request.queries]) * allowed
        # How far this is a short request in which each word tells.
        focus = query.brevity * max(self._siblings.regularity, query.known_chinese)
        by_words = self._by_words(request.queries, words, focus)
        blended = _with_meaning(by_words, meaning, query, focus) if meaning else by_words
        scores = _over_clauses(np.where(allowed, blended, -1))
        if meaning and self._is_api and query.brevity and allowed.sum() > SHORTLIST and words.any():
            _keep_in_shortlist(scores, int(_over_clauses(np.where(allowed, by_words, -1)).argmax()))
        if (only := self._lexical.only_holder(query, allowed)) is not None and scores.argmax() != only:
            scores[only] = scores.max() + LEAD
        has_words = words.any(axis=0)
        named = self._named.get(fold(query.text))
        if named is not None:
            scores[named] = max(scores[named] + 1, scores.max() + LEAD)
            has_words[named] = True
        listed = np.flatnonzero(allowed if meaning else allowed & has_words)
        if len(listed) > request.limit:
            listed = listed[np.argpartition(-scores[listed], request.limit)[: request.limit]]
        best = listed[np.lexsort((listed, -scores[listed]))]
        shared, asked = self._lexical.shared(query, best)
        hits = []
        for place, common in zip(best, shared, strict=True):
            nearness = float(meaning[0][:, place].max()) if meaning else None
            why = _why(request.say, place == named, common, nearness)
            hits.append(Hit(self.documents[place].compiled.tool.name, round(float(scores[place]), 4), why))
        most_shared = max(map(len, shared), default=0)
        if meaning:
            fit = meaning[0] + MATCH_WEIGHT * _saturated(words, WORDS_HALF)
            match = float(fit[:, allowed].max()) >= request.min_score or most_shared >= max(ENOUGH_WORDS * asked, 1)
        else:
            match = most_shared > 0
        return Found(hits, match or (named is not None and bool(allowed[named])))

    def _by_words(self, queries: list[Query], words: np.ndarray, focus: float) -> np.ndarray:
        """A row for each of the queries."""
        scores = (1 - focus) * WORDS_WEIGHT * _saturated(words, WORDS_HALF)
        if focus:
            siblings = np.array([self._siblings.scores(each) for each in queries])
            scores += focus * (FOCUSED_WEIGHT * _saturated(words, FOCUSED_HALF) + siblings)
        return np.asarray(scores)


def _with_meaning(by_words: np.ndarray, meaning: Meaning, query: Query, focus: float) -> np.ndarray:
    nearness, lift = meaning
    weight = 1 - KNOWN_CHINESE * query.known_chinese
    return np.asarray(by_words + weight * (nearness + (1 - focus) * lift), by_words.dtype)


def _keep_in_shortlist(scores: np.ndarray, place: int) -> None:
    """Raises a tool that is further down to the last place of the shortlist."""
    last = np.partition(scores, -SHORTLIST)[-SHORTLIST]
    if scores[place] <= last:
        scores[place] = np.nextafter(last, np.inf)


def _saturated(words: np.ndarray, half: float) -> np.ndarray:
    """BM25 scores, scaled so that the best of each row is below 1."""
    return np.asarray(words / (words.max(axis=1, keepdims=True) + half))


def _over_clauses(scores: np.ndarray) -> np.ndarray:
    whole = scores[0]
    parts = scores[1:]
    if not len(parts):
        return np.array(whole)
    best = parts.max(axis=1, keepdims=True)
    raised = parts + np.where(best > 0, CLAUSE_LIFT * (best.max() - best), 0)
    return np.array((1 - CLAUSE_WEIGHT) * whole + CLAUSE_WEIGHT * np.maximum(raised.max(axis=0), whole))


def _why(say: Translator, named: bool, words: list[str], nearness: float | None) -> str:
    reasons = [say("why_name")] if named else []
    if words:
        reasons.append(say("why_words", words=say("comma").join(words[:6])))
    if nearness is not None:
        reasons.append(say("why_meaning", nearness=nearness))
    return say("and").join(reasons) or say("why_characters")
