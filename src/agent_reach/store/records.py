"""Reads stored calls and traces."""

import secrets
import time
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Table, and_, literal_column, or_, select, true

from agent_reach.core.action import OPEN, UNACCEPTED, Action
from agent_reach.core.caller import Caller
from agent_reach.core.ids import first_id_at
from agent_reach.core.jsontext import decode, dumps
from agent_reach.store import rows
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.journal import Journal
from agent_reach.store.people import DISABLED
from agent_reach.store.sizes import ByteLength, RowBatch, read_batch
from agent_reach.store.tables import actions, blobs, events, facts

T = TypeVar("T")
MAX_TRACE = 5000
ColumnForm = Callable[[ColumnElement[str]], ColumnElement[str]]

_BLOB = select(blobs.c.content).where(blobs.c.action_id == param("action"), blobs.c.name == param("name"))
_STORE_ID = select(facts.c.value).where(facts.c.name == "id")
_SIGNING_KEY = select(facts.c.value).where(facts.c.name == "signing_key")
_ADD_FACT = insert_into(facts)
_OTHER_RULE = select(actions.c.body).where(
    actions.c.status.in_(OPEN),
    actions.c.tool == param("tool"),
    actions.c.sameness.is_not(None),
    actions.c.body.not_like(param("mark")),
)
_PENDING_OF_DISABLED = select(actions.c.body).where(
    actions.c.status == "pending",
    actions.c.user_name.concat(literal_column("''")).in_(DISABLED),  # so that the index of the status is used
)
_HELD = select(actions.c.body).where(actions.c.status == "pending", actions.c.body.like(param("mark")))
_UNKNOWN = select(actions.c.body).where(actions.c.status == "unknown").order_by(actions.c.id.desc())
_BODIES = select(actions.c.body)
_SIZES = select(actions.c.id, ByteLength(actions.c.body))
_OVERDUE = _SIZES.where(actions.c.status == "pending", actions.c.holds_until <= param("now")).limit(500)


class Records:
    """The queries on stored calls. Those that may need a buffered record flush the write buffer first."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._signing_key = ""

    async def action(self, action_id: str) -> Action | None:
        def work(cursor: Cursor) -> Action | None:
            found = cursor.first(rows.BODY, action=action_id)
            return rows.load(found[0]) if found else None

        return await self._journal.database.read(work) or await self._read(work)

    async def blob(self, action_id: str, name: str) -> bytes | None:
        found = await self._read(lambda cursor: cursor.first(_BLOB, action=action_id, name=name))
        return found[0] if found else None

    async def unknown(self, limit: int) -> list[Action]:
        """The newest calls whose outcome is not known."""
        return [rows.load(body) for (body,) in await self._read(lambda cursor: cursor.all(_UNKNOWN.limit(limit)))]

    async def trace_calls(
        self, viewer: Caller, approves: list[str], trace_id: str, after: str, max_bytes: float
    ) -> RowBatch[Action]:
        """A trace's calls that the viewer may be able to see, oldest first."""
        visible = or_(*visible_to(viewer, approves, unindexed))
        return await self._read(partial(_of_trace, actions, visible, rows.load, trace_id, after, max_bytes))

    async def trace_events(
        self, viewer: Caller, trace_id: str, after: str, max_bytes: float
    ) -> RowBatch[dict[str, Any]]:
        """The viewer's events in a trace, oldest first."""
        return await self._read(partial(_of_trace, events, made_by(viewer, events), decode, trace_id, after, max_bytes))

    async def open_under_other_rule(self, tool: str, rule: str) -> list[Action]:
        """The tool's open writes whose `duplicate_rule` is not this one."""
        mark = f'%"duplicate_rule":"{rule}"%'
        found = await self._journal.database.read(lambda cursor: cursor.all(_OTHER_RULE, tool=tool, mark=mark))
        return [rows.load(body) for (body,) in found]

    async def unknown_writes(self, user: str | None, tool: str, limit: int) -> list[Action]:
        """Newest first, with those that the tool took as another's fallback."""
        was_fallback = actions.c.body.contains(f'"answered_by":"{tool}@', autoescape=True)
        query = select(actions.c.body).where(actions.c.status == "unknown", or_(actions.c.tool == tool, was_fallback))
        query = query.where(unindexed(actions.c.user_name) == user).order_by(actions.c.id.desc()).limit(limit)
        return [rows.load(body) for (body,) in await self._journal.database.read(lambda cursor: cursor.all(query))]

    async def done_writes(
        self, user: str | None, tool: str, made_after: float, done_after: float, likes: list[list[str]], limit: int
    ) -> AsyncIterator[Action]:
        """Newest first, of those whose JSON holds all the pieces of text in any one of `likes`."""
        holding = (and_(true(), *(actions.c.body.contains(each, autoescape=True) for each in like)) for like in likes)
        query = _SIZES.order_by(actions.c.id.desc()).limit(limit)
        query = query.where(actions.c.user_name == user, actions.c.id > first_id_at("act", made_after))
        query = query.where(unindexed(actions.c.status) == "ok", actions.c.tool == tool)
        query = query.where(actions.c.updated_at + 0 > done_after)
        query = query.where(or_(*holding))
        async for batch in self._in_batches(lambda cursor: cursor.all(query)):
            for action in batch:
                yield action

    def overdue(self) -> AsyncIterator[list[Action]]:
        """Batches of calls that were pending after their time had run out."""
        return self._in_batches(lambda cursor: cursor.all(_OVERDUE, now=time.time()))

    async def pending_for_their_tools(self) -> list[Action]:
        """The calls that wait because their tool was not accepted, oldest first."""
        found = await self._journal.database.read(lambda cursor: cursor.all(_HELD, mark=f'%"{UNACCEPTED}"%'))
        actions = (rows.load(body) for (body,) in found)
        return sorted((each for each in actions if UNACCEPTED in each.flags), key=lambda each: each.action_id)

    async def pending_of_disabled(self) -> list[Action]:
        found = await self._journal.database.read(lambda cursor: cursor.all(_PENDING_OF_DISABLED))
        return [rows.load(body) for (body,) in found]

    async def signing_key(self) -> bytes:
        """A random key that all nodes share, made on first use. What it signs is of use only together with a token."""

        def work(cursor: Cursor) -> str:
            cursor.insert_new(_ADD_FACT, [{"name": "signing_key", "value": secrets.token_hex(32)}])
            return str(cursor.first(_SIGNING_KEY)[0])

        self._signing_key = self._signing_key or await self._journal.database.write(work)
        return self._signing_key.encode()

    async def store_id(self) -> str:
        return str((await self._journal.database.read(lambda cursor: cursor.first(_STORE_ID)))[0])

    async def _in_batches(self, measure: Callable[[Cursor], list[tuple[str, int]]]) -> AsyncIterator[list[Action]]:
        """The calls whose ids and sizes `measure` gives, a page's bytes at a time."""
        sizes = await self._journal.database.read(measure)
        while sizes:
            read = partial(read_batch, sizes=sizes, query=_BODIES, id_column=actions.c.id, load=rows.load, limit=500)
            batch = await self._journal.database.read(read)
            yield batch.values
            sizes = sizes[[each for each, _ in sizes].index(batch.next) + 1 :] if batch.next else []

    async def _read(self, work: Callable[[Cursor], T]) -> T:
        await self._journal.buffer.flush()
        return await self._journal.database.read(work)


def _of_trace(
    table: Table,
    visible: ColumnElement[bool],
    load: Callable[[str], T],
    trace_id: str,
    after: str,
    max_bytes: float,
    cursor: Cursor,
) -> RowBatch[T]:
    query = select(table.c.id, ByteLength(table.c.body)).where(table.c.trace_id == trace_id, visible)
    sizes = cursor.all(query.where(unindexed(table.c.id) > after).order_by(unindexed(table.c.id)).limit(MAX_TRACE + 1))
    batch = read_batch(cursor, sizes, select(table.c.body), table.c.id, load, limit=MAX_TRACE, max_bytes=max_bytes)
    return RowBatch(batch.rows, None) if sizes and batch.next == sizes[-1][0] else batch


def indexed(column: ColumnElement[str]) -> ColumnElement[str]:
    return column


def unindexed(column: ColumnElement[str]) -> ColumnElement[str]:
    """The same value, in a form for which the database will not choose an index."""
    return column.concat(literal_column("''"))


def made_by(viewer: Caller, table: Table, column: ColumnForm = indexed) -> ColumnElement[bool]:
    if viewer.is_person_with("admin"):
        return true()
    for_user = column(table.c.user_name) == viewer.user_name
    return and_(for_user, table.c.agent_name == viewer.agent_name) if viewer.agent else for_user


def asked_roles(viewer: Caller) -> tuple[str, ...]:
    """The roles by which the viewer sees the calls that were put to a person. An admin needs none."""
    return viewer.user.roles if viewer.user and not (viewer.is_program or viewer.is_person_with("admin")) else ()


def visible_to(viewer: Caller, approves: Sequence[str], column: ColumnForm) -> list[ColumnElement[bool]]:
    """Conditions for the calls that a viewer made or may approve, each of which has an index of its own.

    `approves` are the tools whose approver the viewer is today. They may give more, since LIKE ignores case on SQLite.
    """
    then = [actions.c.approvers.contains(dumps(role), autoescape=True) for role in asked_roles(viewer)]
    asked = [*then, actions.c.tool.in_(approves)] if approves else then
    put_to_them = [and_(column(actions.c.approvers).is_not(None), or_(*asked))] if asked else []
    return [made_by(viewer, actions, column), *put_to_them]
