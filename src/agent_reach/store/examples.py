"""Search queries that led to a tool, and an admin's decisions on them."""

import time
from typing import Any

from sqlalchemy import func, select

from agent_reach.core.errors import Conflict, NotFound, ReachError
from agent_reach.core.jsontext import fingerprint
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.retention import sweep
from agent_reach.store.tables import examples

MAX_PROPOSED = 2000
#: For proposed examples, and again for accepted ones.
MAX_PER_TOOL = 50

_FIELDS = ("id", "tool", "query", "status", "seen", "decided_by")
_c = examples.c
_ROWS = select(*(_c[name] for name in _FIELDS))
_ONE = _ROWS.where(_c.id == param("example"))
_LIST = _ROWS.where(_c.status == param("status")).order_by(_c.tool, _c.seen.desc(), _c.id)
_TOTALS = select(func.count(), func.sum(_c.updated_at)).where(_c.status == param("status"))
_TOOL_TOTALS = _TOTALS.where(_c.tool == param("tool"))
_INSERT = insert_into(examples)
_UPDATE = examples.update().where(_c.id == param("example")).values(updated_at=param("now"))
_SEEN_AGAIN = _UPDATE.where(_c.status == "proposed").values(seen=_c.seen + 1)
_DECIDE = _UPDATE.values(status=param("new_status"), query=param("text"), decided_by=param("admin"))
_OLD = select(_c.id).where(_c.status != "accepted", _c.updated_at < param("before")).limit(500)
_DELETE = examples.delete().where(_c.id == param("id"))


class Examples:
    """The `examples` table: queries that are proposed as examples for a tool, then accepted or dismissed."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def propose(self, tool: str, query: str) -> None:
        """Counts a query. One that is already decided is ignored, and so is a new one while the list is full."""
        example = f"ex_{fingerprint(tool, query.casefold())[:16]}"
        now = time.time()

        def work(cursor: Cursor) -> None:
            cursor.lock("examples", tool)
            if cursor.first(_ONE, example=example):
                cursor.run(_SEEN_AGAIN, example=example, now=now)
            elif _has_room(cursor, tool, "proposed") and cursor.first(_TOTALS, status="proposed")[0] < MAX_PROPOSED:
                cursor.run(_INSERT, id=example, tool=tool, query=query, status="proposed", seen=1, updated_at=now)

        await self._database.write(work)

    async def decide(self, example: str, accept: bool, admin: str | None) -> dict[str, Any]:
        """A dismissed example loses its text. Its id stays, so that it is not proposed again at once."""

        def work(cursor: Cursor) -> dict[str, Any] | ReachError:
            cursor.lock("example decisions")
            row = cursor.first(_ONE, example=example)
            found = _named(row) if row else None
            if found is None or found["status"] == "dismissed":
                return NotFound(f"there is no example {example}")
            if accept and found["status"] == "proposed" and not _has_room(cursor, found["tool"], "accepted"):
                return Conflict(f"{found['tool']} has {MAX_PER_TOOL} accepted examples; dismiss one first")
            status = "accepted" if accept else "dismissed"
            text = found["query"] if accept else ""
            cursor.run(_DECIDE, example=example, new_status=status, text=text, admin=admin, now=time.time())
            chain.append_event(cursor, f"example_{status}", user=admin, tool=found["tool"], example=example)
            return {**found, "status": status, "decided_by": admin}

        outcome = await self._database.write(work)
        if isinstance(outcome, ReachError):  # raised out here, so as not to roll back the writes grouped with it
            raise outcome
        return outcome

    async def having(self, status: str) -> list[dict[str, Any]]:
        """By tool, the most often seen first."""
        return await self._database.read(lambda cursor: [_named(row) for row in cursor.all(_LIST, status=status)])

    async def revision(self) -> tuple[Any, ...]:
        """Changes whenever any process changes the accepted examples."""
        return await self._database.read(lambda cursor: tuple(cursor.first(_TOTALS, status="accepted")))

    async def prune(self, before: float) -> None:
        await sweep(self._database, _OLD, [_DELETE], before=before)


def _named(row: Any) -> dict[str, Any]:
    return dict(zip(_FIELDS, row, strict=True))


def _has_room(cursor: Cursor, tool: str, status: str) -> bool:
    return bool(cursor.first(_TOOL_TOTALS, tool=tool, status=status)[0] < MAX_PER_TOOL)
