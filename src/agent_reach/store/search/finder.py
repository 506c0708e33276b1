"""Finds the calls that fit a filter, with the index where there is one.

Each call is open, or in the backlog, the queue or the index. All four give candidates, in order and from one snapshot.
The stored call alone decides whether a candidate fits, so the index may offer too many but never too few.
"""

import heapq
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice

from sqlalchemy import ColumnElement, select

from agent_reach.core.action import OPEN, Action
from agent_reach.core.search_terms import holds_all
from agent_reach.store import rows
from agent_reach.store.call_filter import CallFilter
from agent_reach.store.cursor import Cursor
from agent_reach.store.id_range import IdRange
from agent_reach.store.records import asked_roles
from agent_reach.store.search import queue, stored
from agent_reach.store.search.grams import AllOf, AnyOf, Need, Tag, holding, tagged
from agent_reach.store.search.lookup import indexed_ids
from agent_reach.store.sizes import MAX_PAGE_BYTES, RowBatch, Sized
from agent_reach.store.tables import actions, search_queue

#: After this long, a search lets other scans have their turn, and goes on with a new snapshot.
SLICE_S = 0.25
_IDS_AT_ONCE = 1000


def find(wanted: CallFilter, span: IdRange, limit: int, cursor: Cursor) -> RowBatch[Action]:
    """It ends at `limit` calls, past `MAX_PAGE_BYTES` of them, or when its time runs out."""
    deadline = time.monotonic() + SLICE_S
    found: list[Sized[Action]] = []
    size = 0
    for action_id, fitting in _examined(cursor, wanted, span):
        if fitting:
            found.append(fitting)
            size += fitting.size
        if len(found) == limit or size > MAX_PAGE_BYTES or time.monotonic() > deadline:
            return RowBatch(found, action_id)
    return RowBatch(found, None)


def _examined(cursor: Cursor, wanted: CallFilter, span: IdRange) -> Iterator[tuple[str, Sized[Action] | None]]:
    """In order, each call that fits, and between them ids up to which all have been examined."""
    bodies = stored.BodyReader(*wanted.conditions())
    merged = heapq.merge(*_sources(cursor, wanted, span), reverse=span.newest_first)
    candidates = (action_id for action_id, _ in groupby(merged))
    while ids := list(islice(candidates, stored.CHUNK)):
        small, large_ids = bodies.read_small(cursor, ids)
        fitting = {each.id: each for body in small if (each := _if_it_fits(body, wanted))}
        for action_id in sorted({*fitting, *large_ids, ids[-1]}, reverse=span.newest_first):
            if action_id in large_ids:
                yield action_id, _if_it_fits(stored.body_of(cursor, action_id), wanted)
            else:
                yield action_id, fitting.get(action_id)


def _if_it_fits(body: bytes, wanted: CallFilter) -> Sized[Action] | None:
    if wanted.terms and not holds_all(stored.load_searchable(body).text, wanted.terms):
        return None
    action = rows.load(body)
    return Sized(action.action_id, action, len(body))


def _sources(cursor: Cursor, wanted: CallFilter, span: IdRange) -> Iterator[Iterator[str]]:
    for status in OPEN:
        if status in (wanted.statuses or OPEN):
            for conditions in replace(wanted, statuses=(status,)).selections():
                yield _ids(cursor, actions.c.id, span, *conditions)
    if wanted.is_of_open_calls:
        return
    if newest := queue.newest_of_backlog(cursor):
        for conditions in wanted.selections():
            yield _ids(cursor, actions.c.id, span, actions.c.id <= newest, *conditions)
    yield _ids(cursor, search_queue.c.action_id, span)
    yield indexed_ids(cursor, _need(wanted), span)


def _ids(cursor: Cursor, column: ColumnElement[str], span: IdRange, *conditions: ColumnElement[bool]) -> Iterator[str]:
    while True:
        query = span.narrow(select(column).where(*conditions), column).limit(_IDS_AT_ONCE)
        ids = sorted(stored.lines(cursor, stored.joined(query)), reverse=span.newest_first)
        yield from ids
        if len(ids) < _IDS_AT_ONCE:
            return
        span = span.after(ids[-1])


def _need(wanted: CallFilter) -> Need:
    """The filters come first: each costs one look-up, and a short term many."""
    named = ((Tag.TOOL, wanted.tool), (Tag.USER, wanted.user), (Tag.AGENT, wanted.agent))
    needs = [tagged(kind, [name]) for kind, name in named if name]
    if wanted.statuses:
        needs.append(tagged(Tag.STATUS, wanted.statuses))
    if not wanted.viewer.is_person_with("admin"):
        needs.append(_visible(wanted))
    if wanted.terms:
        needs.append(holding(wanted.terms))
    if wanted.terms and wanted.may_call is not None:
        needs.append(tagged(Tag.SHOWN_WITH, [None, *wanted.may_call]))
    return AllOf(needs)


def _visible(wanted: CallFilter) -> Need:
    """What `visible_to` says in SQL."""
    viewer = wanted.viewer
    made = [tagged(Tag.USER, [viewer.user_name])]
    if viewer.agent:
        made.append(tagged(Tag.AGENT, [viewer.agent_name]))
    return AnyOf([AllOf(made), tagged(Tag.ASKED_ROLE, asked_roles(viewer)), tagged(Tag.ASKED_TOOL, wanted.approves)])
