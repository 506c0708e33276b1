"""Stores and drops the segments of the index. A segment indexes a set of ended calls, and never changes."""

import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import select

from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.search import queue
from agent_reach.store.tables import search_parts, search_queue, search_segments

#: The most calls in a segment. A search reads up to four times as many from the queue, and a part of each segment.
MAX_CALLS = 2048
_PART_BITS = 16

_c = search_segments.c
_ADD = insert_into(search_segments)
_ADD_PART = insert_into(search_parts)
_ALL = select(_c.id, _c.first_id, _c.last_id, _c.fences)
_AROUND = select(_c.id, _c.audited, _c.action_ids).where(_c.first_id <= param("last"), _c.last_id >= param("first"))
_DROP = search_segments.delete().where(_c.id == param("segment"))
_DROP_PARTS = search_parts.delete().where(search_parts.c.id >= param("first"), search_parts.c.id < param("stop"))


class Segment(NamedTuple):
    """What a search knows of a segment before it looks into it."""

    id: int
    first_id: str
    last_id: str
    fences: bytes


def add(cursor: Cursor, ids: list[str], audited: int, fences: bytes, parts: list[tuple[bytes, bytes]]) -> None:
    """`ids` are sorted, and a call's place in the postings is its place among them."""
    segment = time.time_ns() // 1_000_000
    ends = {"first_id": ids[0], "last_id": ids[-1]}
    cursor.run(_ADD, id=segment, audited=audited, fences=fences, action_ids=" ".join(ids), **ends)
    rows = [
        {"id": part_id(segment, number), "entries": entries, "places": places}
        for number, (entries, places) in enumerate(parts)
    ]
    cursor.insert_new(_ADD_PART, rows)


def forget(cursor: Cursor, ids: Collection[str]) -> None:
    """Takes calls out of the index. Each segment that has one is dropped, and its other calls are queued again."""
    gone = set(ids)
    for segment, audited, action_ids in cursor.all(_AROUND, first=min(gone), last=max(gone)):
        members = action_ids.split()
        if not gone.isdisjoint(members):
            cursor.run(_DROP, segment=segment)
            cursor.run(_DROP_PARTS, first=part_id(segment, 0), stop=part_id(segment + 1, 0))
            queue.add(cursor, ((each, audited) for each in members if each not in gone))
    cursor.run(search_queue.delete().where(search_queue.c.action_id.in_(ids)))


def every_segment(cursor: Cursor) -> list[Segment]:
    return [Segment(*row) for row in cursor.all(_ALL)]


def members_of(cursor: Cursor, segments: Iterable[int]) -> dict[int, list[str]]:
    rows = cursor.all(select(_c.id, _c.action_ids).where(_c.id.in_(segments)))
    return {segment: action_ids.split() for segment, action_ids in rows}


def part_id(segment: int, number: int) -> int:
    return segment << _PART_BITS | number
