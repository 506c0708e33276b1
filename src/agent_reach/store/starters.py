"""The `starters` table: how each schedule and subscription stands, so that every node shows the same."""

import time
from collections.abc import Iterable
from typing import Any, Literal, TypeVar

import msgspec
from sqlalchemy import select

from agent_reach.core.jsontext import decoder, dumps
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.tables import starters

T = TypeVar("T")

_THIS = starters.c.id == param("row")
_BODY = select(starters.c.body).where(_THIS)
_INSERT = insert_into(starters)
_DELETE = starters.delete().where(_THIS)


class Firing(msgspec.Struct, omit_defaults=True):
    """When a schedule or a subscription last fired, and the task that it started or why there is none."""

    at: float
    task_id: str | None = None
    problem: str | None = None


class ConnectionState(msgspec.Struct, omit_defaults=True):
    """What the node that holds a subscription last said of its connection."""

    phase: Literal["connecting", "connected", "down"]
    since: float
    is_durable: bool = True
    #: While it is down: the key of a sentence, the other side's own words, and the time of the next attempt.
    reason: str | None = None
    detail: str = ""
    retry_at: float | None = None


class RefusedMessage(msgspec.Struct, omit_defaults=True):
    """A message that a trigger could not take. `reason` is the key of a sentence, and `detail` is masked."""

    at: float
    event: str
    reason: str
    detail: str = ""
    message_id: str | None = None


class SubscriptionRecord(msgspec.Struct, omit_defaults=True):
    """A subscription's row."""

    connection: ConnectionState | None = None
    last: Firing | None = None
    refused_count: int = 0
    #: The latest, newest first.
    refused: list[RefusedMessage] = []
    #: By its key, the likeness of each message that has no id, until its source has taken the acknowledgement.
    unacknowledged: dict[str, str] = {}


def read_row(cursor: Cursor, row: str, kind: type[T]) -> T | None:
    found = cursor.first(_BODY, row=row)
    return decoder(kind)(found[0]) if found else None


def write_row(cursor: Cursor, row: str, body: Any) -> None:
    cursor.put(_INSERT, {"id": row, "body": dumps(body), "updated_at": time.time()})


def delete_row(cursor: Cursor, row: str) -> None:
    cursor.run(_DELETE, row=row)


class ScheduleStore:
    """The last firing of each schedule."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def record(self, name: str, firing: Firing) -> None:
        """Every node records each firing. A later one wins, and then one that started its task."""

        def work(cursor: Cursor) -> None:
            cursor.lock("schedule", name)
            last = read_row(cursor, f"schedule:{name}", Firing)
            if last is None or (last.at, bool(last.task_id)) < (firing.at, bool(firing.task_id)):
                write_row(cursor, f"schedule:{name}", firing)

        await self._database.write(work)

    async def last_firings(self, names: Iterable[str]) -> list[Firing | None]:
        return await self._database.read(
            lambda cursor: [read_row(cursor, f"schedule:{each}", Firing) for each in names]
        )
