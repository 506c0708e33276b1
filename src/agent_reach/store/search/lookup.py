"""Asks the index which calls may meet a need."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from agent_reach.store.cursor import Cursor
from agent_reach.store.id_range import IdRange
from agent_reach.store.search.grams import AllOf, Need, Ranges
from agent_reach.store.search.postings import Lookup
from agent_reach.store.search.segments import MAX_CALLS, Segment, every_segment, members_of, part_id
from agent_reach.store.tables import search_parts

#: For some segments, a row each, which of their calls are still in question.
Marks = NDArray[np.bool_]
#: A common value fills a page from the first segment, so they are read a few at first and then more at once.
FIRST_BATCH = 2
MAX_BATCH = 128
_MAX_PARTS = 1000


def indexed_ids(cursor: Cursor, need: Need, span: IdRange) -> Iterator[str]:
    """The indexed calls in the range that may meet the need, in its order. One that has changed may come twice."""
    segments = [each for each in every_segment(cursor) if span.overlaps(each.first_id, each.last_id)]
    segments.sort(key=lambda each: _start_of(each, span), reverse=span.newest_first)
    waiting: list[str] = []
    size = FIRST_BATCH
    while segments:
        found = [each for each in _candidates(cursor, need, segments[:size]) if each in span]
        waiting = sorted(waiting + found, reverse=span.newest_first)
        segments = segments[size:]
        size = min(2 * size, MAX_BATCH)
        # Segments overlap, so an id is in turn only once no other segment can hold one before it.
        held = span.after(_start_of(segments[0], span)) if segments else ()
        yield from (each for each in waiting if each not in held)
        waiting = [each for each in waiting if each in held]


def _start_of(segment: Segment, span: IdRange) -> str:
    return segment.last_id if span.newest_first else segment.first_id


def _candidates(cursor: Cursor, need: Need, segments: list[Segment]) -> list[str]:
    marks = _meeting(cursor, need, segments, np.ones((len(segments), MAX_CALLS), bool))
    hits = {segments[row].id: marks[row].tolist() for row in np.flatnonzero(marks.any(axis=1))}
    members = members_of(cursor, list(hits)) if hits else {}
    return [each for segment, marked in hits.items() for each in compress(members[segment], marked)]


def _meeting(cursor: Cursor, need: Need, segments: list[Segment], among: Marks) -> Marks:
    if isinstance(need, Ranges):
        return _having(cursor, Lookup(need), segments, among)
    if isinstance(need, AllOf):
        for each in need.needs:
            among = _meeting(cursor, each, segments, among)
        return among
    found = np.zeros_like(among)
    for each in need.needs:
        found |= _meeting(cursor, each, segments, among)
    return found


def _having(cursor: Cursor, lookup: Lookup, segments: list[Segment], among: Marks) -> Marks:
    rows = {
        part_id(segments[row].id, number): row
        for row in np.flatnonzero(among.any(axis=1)).tolist()
        for number in lookup.parts(segments[row].fences)
    }
    wanted = list(rows)
    found = np.zeros_like(among)
    for start in range(0, len(wanted), _MAX_PARTS):
        query = select(search_parts).where(search_parts.c.id.in_(wanted[start : start + _MAX_PARTS]))
        for part, entries, places in cursor.all(query):
            lookup.mark(entries, places, found[rows[part]])
    return found & among
