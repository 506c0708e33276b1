"""Reads the record. Whatever this process has noted is flushed first, so it can be fetched at once."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Table, and_, or_, select, true

from agent_reach.core.action import Action, Status
from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import decode, dumps
from agent_reach.store import rows
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.journal import Journal
from agent_reach.store.tables import actions, blobs, events, facts

T = TypeVar("T")
MAX_TRACE = 5000

_BLOB = select(blobs.c.content).where(blobs.c.action_id == param("action"), blobs.c.name == param("name"))
_STORE_ID = select(facts.c.value).where(facts.c.name == "id")
_OVERDUE = select(actions.c.body).where(actions.c.status == "pending", actions.c.holds_until <= param("now")).limit(500)


class Records:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def action(self, action_id: str) -> Action | None:
        def work(cursor: Cursor) -> Action | None:
            found = cursor.first(rows.BODY, action=action_id)
            return rows.load(found[0]) if found else None

        return await self._journal.database.read(work) or await self._read(work)

    async def blob(self, action_id: str, name: str) -> bytes | None:
        found = await self._read(lambda cursor: cursor.first(_BLOB, action=action_id, name=name))
        return found[0] if found else None

    async def page(
        self, viewer: Caller, approves: list[str], status: Status | None, limit: int, before: str | None
    ) -> list[Action]:
        """Newest first. It may hold calls that the viewer cannot see, since LIKE ignores case on SQLite."""
        query = select(actions.c.body).where(_may_concern(viewer, approves)).order_by(actions.c.id.desc()).limit(limit)
        if status:
            query = query.where(actions.c.status == status)
        if before:
            query = query.where(actions.c.id < before)
        return await self._read(lambda cursor: [rows.load(body) for (body,) in cursor.all(query)])

    async def trace(
        self, viewer: Caller, approves: list[str], trace_id: str
    ) -> tuple[list[Action], list[dict[str, Any]]]:
        """A trace's calls (as `page` finds them) and the viewer's events, oldest first."""
        calls = select(actions.c.body).where(actions.c.trace_id == trace_id, _may_concern(viewer, approves))
        notes = select(events.c.body).where(events.c.trace_id == trace_id, made_by(viewer, events))

        def work(cursor: Cursor) -> tuple[list[Action], list[dict[str, Any]]]:
            return (
                [rows.load(body) for (body,) in cursor.all(calls.order_by(actions.c.id).limit(MAX_TRACE))],
                [decode(body) for (body,) in cursor.all(notes.order_by(events.c.id).limit(MAX_TRACE))],
            )

        return await self._read(work)

    async def overdue(self) -> list[Action]:
        """Pending calls whose time has run out."""
        found = await self._journal.database.read(lambda cursor: cursor.all(_OVERDUE, now=time.time()))
        return [rows.load(body) for (body,) in found]

    async def store_id(self) -> str:
        return str((await self._journal.database.read(lambda cursor: cursor.first(_STORE_ID)))[0])

    async def _read(self, work: Callable[[Cursor], T]) -> T:
        await self._journal.backlog.flush()
        return await self._journal.database.read(work)


def made_by(viewer: Caller, table: Table) -> ColumnElement[bool]:
    if viewer.is_person_with("admin"):
        return true()
    for_user = table.c.user_name == viewer.user_name
    return and_(for_user, table.c.agent_name == viewer.agent_name) if viewer.agent else for_user


def _may_concern(viewer: Caller, approves: list[str]) -> ColumnElement[bool]:
    """`approves` are the tools whose approver the viewer is today, whoever was when a call began to wait."""
    roles = viewer.user.roles if viewer.user and not viewer.agent else ()
    then = (actions.c.approvers.contains(dumps(role), autoescape=True) for role in roles)
    today = [and_(actions.c.approvers.is_not(None), actions.c.tool.in_(approves))] if approves else []
    return or_(made_by(viewer, actions), *then, *today)
