"""An Action as a row, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace
from sqlalchemy import exists, select

from agent_reach.core.action import Action, Status
from agent_reach.core.jsontext import decoder, dumps
from agent_reach.core.task import ENDED
from agent_reach.store import chain
from agent_reach.store.cursor import Attempt, Cursor, Row, insert_into, insert_unless, param
from agent_reach.store.tables import actions, blobs, tasks

Blobs = Mapping[str, bytes]
FOREVER = 1e18
#: In place of a lease, for a workflow's call, which outlives any process.
HELD_BY_TASK = "task"

BODY = select(actions.c.body).where(actions.c.id == param("action"))
_HOLD = select(actions.c.status, actions.c.lease, actions.c.updated_at).where(actions.c.id == param("action"))
_HOLD = _HOLD.with_for_update()
INSERT = insert_into(actions)
IS_STORED = exists().where(actions.c.id == param("action"))
_INSERT_IF_NEW = insert_unless(actions, IS_STORED)
INSERT_BLOB = insert_into(blobs)
_CHANGING = ("status", "approvers", "updated_at", "holds_until", "lease", "body", "audited", "audit_seq")
_UPDATE = (
    actions.update()
    .where(actions.c.id == param("action"), actions.c.status == param("was"))
    .values({name: param(name) for name in _CHANGING})
)
DROP_BLOB = blobs.delete().where(blobs.c.action_id == param("action_id"), blobs.c.name == param("name"))
_NUDGE = (
    tasks.update().where(tasks.c.id == param("task"), tasks.c.state.not_in(ENDED)).values(nudges=tasks.c.nudges + 1)
)

load = decoder(Action)


def to_row(action: Action, lease: str | None = None, sameness: str | None = None) -> Row:
    if action.sealed and not (action.is_open or action.step_of):  # only a task may yet need it, to undo the call
        action = replace(action, sealed=None)
    body = dumps(action)
    holder = HELD_BY_TASK if action.task_id else lease
    audited = action.is_audited
    return {
        "id": action.action_id,
        "trace_id": action.trace_id,
        "tool": action.tool,
        "status": action.status,
        "user_name": action.user,
        "agent_name": action.agent,
        "approvers": dumps(action.approver_roles) if action.escalated else None,
        "audited": int(audited),
        "updated_at": action.updated_at,
        "holds_until": _holds_until(action),
        "lease": holder if action.status == "running" else None,
        "sameness": sameness,
        "session_key": action.session_key,
        "body": body,
        "audit_seq": None,
        "record": chain.record_of(action, body) if audited else None,
        "waiting_task": action.step_of if action.escalated or action.task_id else None,
    }


def blob_rows(action: Action, contents: Blobs) -> list[Row]:
    return [
        {"action_id": action.action_id, "name": name, "created_at": action.updated_at, "content": content}
        for name, content in contents.items()
    ]


def insert(cursor: Cursor, row: Row) -> None:
    """Inserts a call, unless it is there already: a commit that seemed to fail may have gone through."""
    cursor.attempt(_INSERT_IF_NEW, {**row, "action": row["id"]}, (), row["record"])


def hold(cursor: Cursor, action_id: str) -> tuple[Any, ...]:
    """A call's status, lease and time, which stay so until the commit. All are None if there is no such call."""
    return tuple(cursor.first(_HOLD, action=action_id) or (None, None, None))


def swap(cursor: Cursor, row: Row, was: Status, blobs: Sequence[Row] = ()) -> Attempt:
    """Compare-and-set: the only way in which a stored action changes. A task that waits for it is told."""
    puts = [(INSERT_BLOB, blob) for blob in blobs]
    attempt = cursor.attempt(_UPDATE, {**row, "action": row["id"], "was": was}, puts, row["record"])
    if row["waiting_task"] and attempt.succeeded is not False:
        cursor.run(_NUDGE, task=row["waiting_task"])
    return attempt


def _holds_until(action: Action) -> float | None:
    if action.status == "pending":
        return action.expires_at
    if action.is_open:
        return FOREVER
    return action.updated_at + action.duplicate_s if action.status == "ok" and action.duplicate_s else None
