"""What people do to tasks: cancels, resumes and corrections. Each is kept with its task, and in the audit chain."""

from collections.abc import Collection

from sqlalchemy import select

from agent_reach.core.caller import Caller
from agent_reach.core.errors import Conflict
from agent_reach.core.jsontext import dumps
from agent_reach.core.task import ENDED, Steer
from agent_reach.store import chain, rows
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.database import Database
from agent_reach.store.tables import blobs, tasks
from agent_reach.store.tasks import StoredTask, find_task

#: The resumes that a task keeps. The audit chain has them all.
MAX_RESUMES = 50

_c = tasks.c
_STEER = tasks.update().where(_c.id == param("task")).values(nudges=_c.nudges + 1, steering=param("steering"))
_CANCEL = _STEER.values(cancelled=1)
_RESUME = _STEER.values(state=param("to"), resumes=_c.resumes + 1)
_BLOB_NAMES = select(blobs.c.name).where(blobs.c.action_id == param("action"))


async def cancel(database: Database, task_id: str, by: Caller, steer: Steer) -> bool:
    """False if the task has ended. Of several cancels, the task keeps the first."""

    def work(cursor: Cursor) -> bool:
        cursor.lock("task", task_id)
        stored = find_task(cursor, task_id)
        if stored is None or stored.state in ENDED:
            return False
        cursor.run(_CANCEL, task=task_id, steering=dumps(stored.steering + [steer] * (not stored.cancelled)))
        chain.append_event(cursor, "task_cancelled", task_id=task_id, user=by.user_name, agent=by.agent_name)
        return True

    return await database.write(work)


async def resume(database: Database, seen: StoredTask, by: Caller, steer: Steer) -> bool:
    """False unless the task is still paused as it was seen."""
    task_id = seen.spec.task_id
    resumes = [each for each in seen.steering if each.is_resume]
    dropped = resumes[: 1 - MAX_RESUMES]
    steering = dumps([*(each for each in seen.steering if each not in dropped), steer])
    facts = {"user": by.user_name, "agent": by.agent_name, "how": steer.action, "step": steer.step, "note": steer.note}

    def work(cursor: Cursor) -> bool:
        cursor.lock("task", task_id)
        if not _is_as_seen(cursor, seen):
            return False
        cursor.run(_RESUME, task=task_id, steering=steering, to=seen.progress.resumes_as or "dispatching")
        chain.append_event(cursor, "task_resumed", task_id=task_id, **facts)
        return True

    return await database.write(work)


def correct(cursor: Cursor, seen: StoredTask, steer: Steer, new_blobs: Collection[str]) -> None:
    """Tells a task of a correction, in the transaction that stores it. Raises Conflict if the task would not hear."""
    cursor.lock("task", seen.spec.task_id)
    if _goes_on_by_itself(cursor, seen) or not _is_as_seen(cursor, seen):
        raise Conflict("its task has moved on, so this result can no longer be corrected")
    cursor.run(_STEER, task=seen.spec.task_id, steering=dumps([*seen.steering, steer]))
    for (name,) in cursor.all(_BLOB_NAMES, action=steer.action_id):
        if name not in new_blobs:
            cursor.run(rows.DROP_BLOB, action_id=steer.action_id, name=name)


def _goes_on_by_itself(cursor: Cursor, task: StoredTask) -> bool:
    pause = task.pause
    found = task.progress.waits_on and cursor.first(rows.BODY, action=task.progress.waits_on)
    if not (pause and found) or (call := rows.load(found[0])).is_open:
        return False
    return not pause.needs_resume(
        happened=call.status == "ok", by_hand=call.is_resolved_by_hand, cancelled=task.cancelled
    )


def _is_as_seen(cursor: Cursor, seen: StoredTask) -> bool:
    now = find_task(cursor, seen.spec.task_id)
    if now is None or now.state != "paused":
        return False
    return (now.steering, now.resumes, now.progress.waits_on) == (seen.steering, seen.resumes, seen.progress.waits_on)
