"""Moves calls from the queue into the index, a segment at a time."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

from sqlalchemy import case, func, select

from agent_reach.store.cursor import Cursor
from agent_reach.store.journal import Journal
from agent_reach.store.locks import Locks
from agent_reach.store.search import queue, segments, stored
from agent_reach.store.search.grams import indexed_by
from agent_reach.store.search.queue import Queued
from agent_reach.store.search.segments import MAX_CALLS
from agent_reach.store.tables import search_queue

if TYPE_CHECKING:
    from agent_reach.store.search.postings import Postings

#: A call weighs its bytes, or at least this. Large calls so fill a segment sooner, and keep the queue quick to read.
MIN_WEIGHT = 16 << 10
SEGMENT_WEIGHT = MAX_CALLS * MIN_WEIGHT
#: Bounds the memory that building a segment takes.
MAX_SEGMENT_TEXT_BYTES = 2 << 20
_LOCK = "search index"

_c = search_queue.c
_FRONT = select(_c.audited, _c.size).limit(4 * MAX_CALLS).subquery()
_WEIGHT = func.sum(case((_FRONT.c.size > MIN_WEIGHT, _FRONT.c.size), else_=MIN_WEIGHT))
_DUE = select(_FRONT.c.audited).group_by(_FRONT.c.audited).having(_WEIGHT >= 2 * SEGMENT_WEIGHT)


@dataclass(frozen=True, slots=True)
class NewSegment:
    """A segment that has been built, with the entries of the queue that it replaces."""

    taken: list[Queued]
    #: Those of them that are still stored.
    ids: list[str]
    postings: "Postings | None"


async def index_some(journal: Journal) -> bool:
    """Does one step of what is due, unless another node is at it. Gives whether it did."""
    database = journal.database
    due, has_backlog = await database.scan(_work_to_do)
    locks = Locks(journal)
    if not (due or has_backlog) or not await locks.acquire(_LOCK, journal.lease.id, None):
        return False
    try:
        for audited in due:
            if built := await database.scan(partial(_build, audited)):
                await database.write(partial(_store, audited, built))
        if not due:
            await database.write(partial(queue.add_from_backlog, count=2 * MAX_CALLS))
    finally:
        await locks.release(_LOCK, journal.lease.id)
    return True


def _work_to_do(cursor: Cursor) -> tuple[list[int], bool]:
    """The values of `audited` that have a segment due. They are indexed apart, as they are kept for different times."""
    return [audited for (audited,) in cursor.all(_DUE)], queue.newest_of_backlog(cursor) is not None


def _next_calls(cursor: Cursor, audited: int) -> list[Queued]:
    """A segment's worth, after the oldest segment's worth.

    The oldest are what retention has left of a dropped segment, and it would soon drop theirs too.
    """
    queued = queue.oldest(cursor, audited, 2 * MAX_CALLS)
    totals = list(accumulate(max(each.size, MIN_WEIGHT) for each in queued))
    start = bisect_right(totals, SEGMENT_WEIGHT)
    stop = bisect_left(totals, 2 * SEGMENT_WEIGHT) + 1
    return queued[start:stop][:MAX_CALLS]


def _build(audited: int, cursor: Cursor) -> NewSegment | None:
    from agent_reach.store.search.postings import build_postings

    taken = _next_calls(cursor, audited)
    indexed = {}
    room = MAX_SEGMENT_TEXT_BYTES
    for call in stored.in_order(cursor, [each.action_id for each in taken]):
        text, tags = indexed_by(call)
        indexed[call.action_id] = (text, tags)
        room -= len(text)
        if room < 0:
            taken = [each for each in taken if each.action_id <= call.action_id]
            break
    postings = build_postings(list(indexed.values())) if indexed else None
    return NewSegment(taken, list(indexed), postings) if taken else None


def _store(audited: int, built: NewSegment, cursor: Cursor) -> None:
    if queue.take(cursor, audited, built.taken) and built.postings:
        segments.add(cursor, built.ids, audited, built.postings.fences, built.postings.parts)
