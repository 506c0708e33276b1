"""Reads many stored calls at once, and of each only what a search needs."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Select, func, select

from agent_reach.core.jsontext import decoder
from agent_reach.core.search_terms import text_of
from agent_reach.store.cursor import Cursor
from agent_reach.store.tables import actions

#: How many calls one query reads.
CHUNK = 128


class Searchable(msgspec.Struct):
    """The fields of an `Action` by which it is found."""

    action_id: str
    tool: str
    status: str
    summary: str = ""
    args: Any = None
    reason: str | None = None
    user: str | None = None
    agent: str | None = None
    reference: bool = False
    escalated: bool = False
    approver_roles: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return text_of(self.args, self.summary, self.reason)


load_searchable = decoder(Searchable)


def lines(cursor: Cursor, query: Select[str]) -> list[str]:
    """The values of a query's one column, in any order. None may hold a line break.

    They come as one row, since SQLite's driver competes for the GIL again with each row.
    """
    (column,) = query.subquery().c
    (joined,) = cursor.first(select(func.aggregate_strings(column, "\n")))
    return joined.split("\n") if joined else []


def bodies(cursor: Cursor, ids: Sequence[str], *conditions: ColumnElement[bool]) -> list[str]:
    """The JSON of those of the calls that are still stored and meet the conditions, in any order."""
    return lines(cursor, select(actions.c.body).where(actions.c.id.in_(ids), *conditions))


def in_order(cursor: Cursor, ids: Sequence[str]) -> Iterator[Searchable]:
    """Those of the calls that are still stored. `ids` are sorted."""
    for start in range(0, len(ids), CHUNK):
        calls = map(load_searchable, bodies(cursor, ids[start : start + CHUNK]))
        yield from sorted(calls, key=lambda call: call.action_id)
