"""Reads many stored calls at once, and of each only what a search needs."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Select, case, func, select

from agent_reach.core.jsontext import decoder
from agent_reach.core.search_terms import text_of
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.engines import AsBytes
from agent_reach.store.sizes import MAX_PAGE_BYTES, ByteLength
from agent_reach.store.tables import actions

#: How many calls one query reads.
CHUNK = 128
#: A search reads a call of more bytes by itself, so that a chunk is never larger than a page.
MAX_SMALL = MAX_PAGE_BYTES // CHUNK
_SLOTS = [f"call{place}" for place in range(CHUNK)]
CHUNK_SLOTS = [param(slot) for slot in _SLOTS]
_IN_CHUNK = actions.c.id.in_(CHUNK_SLOTS)
_BODIES = select(AsBytes(func.aggregate_strings(actions.c.body, "\n"))).where(_IN_CHUNK)
_BODY = select(AsBytes(actions.c.body)).where(actions.c.id == param("action"))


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


def chunk_of(ids: Sequence[str]) -> dict[str, str]:
    """The values of CHUNK_SLOTS, for at most CHUNK ids."""
    return dict(zip(_SLOTS, ids, strict=False))


def joined(query: Select[str]) -> Select[str]:
    """The values of a query's one column as one row, for `lines`. None may hold a line break.

    SQLite's driver competes for the GIL again with each row.
    """
    (column,) = query.subquery().c
    return select(func.aggregate_strings(column, "\n"))


def lines(cursor: Cursor, query: Select[str], **values: object) -> list[str]:
    """The values that a `joined` query gives, in any order."""
    (text,) = cursor.first(query, **values)
    return text.split("\n") if text else []


class BodyReader:
    """Reads the JSON of calls that meet some conditions, a chunk at a time, with one compiled statement."""

    def __init__(self, *conditions: ColumnElement[bool]) -> None:
        body_or_id = case((ByteLength(actions.c.body) <= MAX_SMALL, actions.c.body), else_=actions.c.id)
        self._query = select(AsBytes(func.aggregate_strings(body_or_id, "\n"))).where(_IN_CHUNK, *conditions)

    def read_small(self, cursor: Cursor, ids: Sequence[str]) -> tuple[list[bytes], set[str]]:
        """Of those that are still stored, the small ones in any order, and the others' ids. It takes CHUNK at most."""
        (text,) = cursor.first(self._query, **chunk_of(ids))
        found = text.split(b"\n") if text else []
        return [each for each in found if each[:1] == b"{"], {each.decode() for each in found if each[:1] != b"{"}


def body_of(cursor: Cursor, action_id: str) -> bytes:
    """Of a call that this snapshot is known to hold."""
    return bytes(cursor.first(_BODY, action=action_id)[0])


def in_order(cursor: Cursor, ids: Sequence[str]) -> Iterator[Searchable]:
    """Those of the calls that are still stored. `ids` are sorted."""
    for start in range(0, len(ids), CHUNK):
        (text,) = cursor.first(_BODIES, **chunk_of(ids[start : start + CHUNK]))
        calls = map(load_searchable, text.split(b"\n") if text else [])
        yield from sorted(calls, key=lambda call: call.action_id)
