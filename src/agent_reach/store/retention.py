"""Deletes what has been kept long enough, in steps short enough that calls keep flowing."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import Any

from sqlalchemy import ClauseElement, and_, exists, or_, select

from agent_reach.core.action import OPEN, timestamp
from agent_reach.core.retention import Retention
from agent_reach.core.task import ENDED, load_spec
from agent_reach.store import chain
from agent_reach.store.audit.pruning import prune_chain
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.database import Database
from agent_reach.store.search import segments
from agent_reach.store.sessions import MAX_HOLD_S
from agent_reach.store.tables import (
    access_tokens,
    actions,
    blobs,
    events,
    keys,
    leases,
    receipts,
    session_messages,
    sessions,
    sign_ins,
    tallies,
    tasks,
)

Ids = list[dict[str, Any]]
STEP = 500
HOUR = 3600
DAY = 86400

_OLD_ACTIONS = (
    select(actions.c.id, actions.c.trace_id)
    .where(actions.c.audited == param("audited"), actions.c.updated_at < param("before"))
    .where(or_(actions.c.holds_until.is_(None), actions.c.holds_until < param("now")), actions.c.status != "pending")
    .order_by(actions.c.updated_at, actions.c.id)
    .limit(STEP)
    .offset(param("kept"))
)
_OF_OPEN_CALL = exists().where(actions.c.id == blobs.c.action_id, actions.c.status.in_(OPEN))
_OLD_BLOBS = (
    select(blobs.c.action_id, select(actions.c.trace_id).where(actions.c.id == blobs.c.action_id).scalar_subquery())
    .where(blobs.c.created_at < param("before"), ~_OF_OPEN_CALL)
    .order_by(blobs.c.created_at, blobs.c.action_id)
    .limit(STEP)
    .offset(param("kept"))
)
_OPEN_TASKS = select(tasks.c.plan).where(tasks.c.swept == 0, tasks.c.state.not_in(ENDED))
_OLD_EVENTS = select(events.c.id).where(events.c.created_at < param("before")).limit(STEP)
_OLD_LEASES = select(leases.c.id).where(leases.c.expires_at < param("before")).limit(STEP)
_OLD_RECEIPTS = select(receipts.c.id).where(receipts.c.updated_at < param("before")).limit(STEP)
_OLD_TALLIES = select(tallies.c.action_id).where(tallies.c.created_at < param("before")).limit(STEP)
_OLD_SIGN_INS = select(sign_ins.c.id).where(sign_ins.c.expires_at < param("before")).limit(STEP)
_HAS_EXPIRED = access_tokens.c.expires_at < param("before")
_OLD_ACCESS_TOKEN = select(access_tokens.c.client).where(_HAS_EXPIRED).limit(1)
_OLD_ACCESS_TOKENS = access_tokens.delete().where(_HAS_EXPIRED)
_IS_OVER = and_(
    sessions.c.updated_at < param("before"), or_(sessions.c.lease.is_(None), sessions.c.updated_at < param("stale"))
)
_OLD_SESSIONS = select(sessions.c.id).where(_IS_OVER).limit(STEP)

_BLOBS = blobs.delete().where(blobs.c.action_id == param("id"))
_ACTIONS = [
    _BLOBS,
    keys.delete().where(keys.c.action_id == param("id")),
    actions.delete().where(actions.c.id == param("id")),
]
_EVENTS = events.delete().where(events.c.id == param("id"))
_LEASES = leases.delete().where(leases.c.id == param("id"), leases.c.expires_at < param("before"))
_RECEIPTS = receipts.delete().where(receipts.c.id == param("id"), receipts.c.updated_at < param("before"))
_TALLIES = tallies.delete().where(tallies.c.action_id == param("id"))
_SIGN_INS = sign_ins.delete().where(sign_ins.c.id == param("id"))
_THIS_IS_OVER = and_(sessions.c.id == param("key"), _IS_OVER)
_SESSIONS = [
    session_messages.delete().where(session_messages.c.session_id.in_(select(sessions.c.id).where(_THIS_IS_OVER))),
    sessions.delete().where(_THIS_IS_OVER),
]


async def prune(database: Database, keep: Retention, cap_window_s: float) -> None:
    """An open call is never deleted, nor a write that can still have duplicates, nor a call of an open task."""
    now = time.time()
    calls_before = now - keep.calls_days * DAY
    await _sweep_calls(database, _OLD_BLOBS, partial(_delete, [_BLOBS]), before=now - keep.raw_hours * HOUR)
    await _sweep_calls(database, _OLD_ACTIONS, _delete_calls, audited=0, before=calls_before, now=now)
    await _expire_audited(database, before=now - keep.audit_days * DAY, now=now)
    await sweep(database, _OLD_SIGN_INS, [_SIGN_INS], before=now)
    if await database.read(lambda cursor: cursor.first(_OLD_ACCESS_TOKEN, before=now)):
        await database.write(lambda cursor: cursor.run(_OLD_ACCESS_TOKENS, before=now))
    await sweep(database, _OLD_EVENTS, [_EVENTS], before=calls_before)
    await sweep(database, _OLD_LEASES, [_LEASES], before=now - HOUR)
    await sweep(database, _OLD_RECEIPTS, [_RECEIPTS], before=now - DAY)
    await sweep(database, _OLD_TALLIES, [_TALLIES], before=now - cap_window_s)
    await _end_sessions(database, before=now - keep.session_hours * HOUR, stale=now - MAX_HOLD_S)


async def _expire_audited(database: Database, before: float, now: float) -> None:
    """Deletes old audited calls. An `expiry` record comes first, or `verify` would see tampering."""
    is_recorded = False
    async for ids in _unneeded(database, _OLD_ACTIONS, audited=1, before=before, now=now):
        if not is_recorded:
            await database.write(lambda cursor: chain.append_event(cursor, "expiry", before=timestamp(before)))
            is_recorded = True
        await database.write(partial(_delete_calls, ids))
    await prune_chain(database, before)


async def _sweep_calls(
    database: Database, find: ClauseElement, delete: Callable[[Ids, Cursor], None], **values: float
) -> None:
    async for ids in _unneeded(database, find, **values):
        await database.write(partial(delete, ids))


async def _unneeded(database: Database, find: ClauseElement, **values: float) -> AsyncIterator[Ids]:
    """Batches of the calls that `find` gives, except those of open tasks. Delete each batch before the next."""
    kept = 0
    needed = None
    while found := await database.read(partial(_found, find, {**values, "kept": kept})):
        if needed is None:  # a task that starts after this has no call that is old enough
            needed = await database.read(_traces_of_open_tasks)
        ids = [{"id": action_id} for action_id, trace_id in found if trace_id not in needed]
        kept += len(found) - len(ids)
        if ids:
            yield ids


def _found(find: ClauseElement, values: dict[str, float], cursor: Cursor) -> list[Any]:
    return cursor.all(find, **values)


def _traces_of_open_tasks(cursor: Cursor) -> set[str]:
    return {load_spec(plan).trace_id for (plan,) in cursor.all(_OPEN_TASKS)}


async def _end_sessions(database: Database, **values: float) -> None:
    """Deletes idle sessions. Each is checked again as it is deleted, since a message may just have come."""

    def delete(ids: list[tuple[str]], cursor: Cursor) -> None:
        cursor.lock("session", *(key for (key,) in ids))
        for (key,) in ids:
            for statement in _SESSIONS:
                cursor.run(statement, key=key, **values)

    while found := await database.read(lambda cursor: cursor.all(_OLD_SESSIONS, **values)):
        await database.write(partial(delete, found))


async def sweep(database: Database, find: ClauseElement, deletes: Sequence[ClauseElement], **values: float) -> None:
    """Runs each delete for every id that `find` gives, until it gives none."""
    while found := await database.read(lambda cursor: cursor.all(find, **values)):
        await database.write(partial(_delete, deletes, [{**values, "id": row[0]} for row in found]))


def _delete_calls(ids: Ids, cursor: Cursor) -> None:
    cursor.lock("search index")
    _delete(_ACTIONS, ids, cursor)
    segments.forget(cursor, [each["id"] for each in ids])


def _delete(deletes: Sequence[ClauseElement], ids: Ids, cursor: Cursor) -> None:
    for delete in deletes:
        cursor.run_many(delete, ids)
