"""A subscription's tasks that wait their turn, because as many as it may have are open.

They are numbered rows of `starters`, and become tasks in that order. One more row says which numbers are in use.
"""

import msgspec
from sqlalchemy import func, select

from agent_reach.core.task import Progress, TaskSpec
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.starters import delete_row, read_row, write_row
from agent_reach.store.tables import tasks
from agent_reach.store.tasks import IS_OPEN, add_task

_INDEX = "backlogs"
_c = tasks.c
_BY_KEY = select(_c.id).where(_c.start_key == param("key"))
_COUNT_OPEN = select(func.count()).where(
    IS_OPEN,
    func.substr(_c.start_key, 1, param("length")) == param("prefix"),
)


class ReadyTask(msgspec.Struct):
    """A task that is ready to start. Its key begins with its subscription's id, by which open ones are counted."""

    key: str
    spec: TaskSpec
    progress: Progress


class Backlog(msgspec.Struct):
    """The numbers of a subscription's waiting tasks, and all that is needed of it once it has been removed."""

    label: str
    max_open: int
    first: int = 0
    end: int = 0

    @property
    def size(self) -> int:
        return self.end - self.first


def backlogs(cursor: Cursor) -> dict[str, Backlog]:
    """Those that hold a task, by their subscriptions' ids."""
    return read_row(cursor, _INDEX, dict[str, Backlog]) or {}


def count_open(cursor: Cursor, subscription: str) -> int:
    return int(cursor.first(_COUNT_OPEN, length=len(subscription), prefix=subscription)[0])


def is_taken(cursor: Cursor, key: str) -> bool:
    """Whether a task has this key, open, ended or waiting."""
    return bool(cursor.first(_BY_KEY, key=key) or read_row(cursor, f"key:{key}", bool))


def start_or_queue(
    cursor: Cursor, subscription: str, label: str, max_open: int, new: list[ReadyTask]
) -> list[ReadyTask]:
    """Starts as many tasks as may be open, the waiting ones first, and leaves the rest waiting. Gives those started."""
    before = backlogs(cursor).get(subscription, Backlog(label, max_open))
    backlog = Backlog(label, max_open, before.first, before.end)
    room = max(max_open - count_open(cursor, subscription), 0)
    started = [_pop(cursor, subscription, backlog) for _ in range(min(room, backlog.size))]
    for task in new:
        if len(started) < room:
            started.append(task)
        else:
            _push(cursor, subscription, backlog, task)
    for task in started:
        add_task(cursor, task.spec, task.progress, task.key)
    if backlog.size or before.size:
        _note(cursor, subscription, backlog)
    return started


def _note(cursor: Cursor, subscription: str, backlog: Backlog) -> None:
    cursor.lock("backlogs")
    index = backlogs(cursor)
    index[subscription] = backlog
    write_row(cursor, _INDEX, {name: each for name, each in index.items() if each.size})


def _push(cursor: Cursor, subscription: str, backlog: Backlog, task: ReadyTask) -> None:
    write_row(cursor, f"waiting:{subscription}:{backlog.end}", task)
    write_row(cursor, f"key:{task.key}", True)
    backlog.end += 1


def _pop(cursor: Cursor, subscription: str, backlog: Backlog) -> ReadyTask:
    row = f"waiting:{subscription}:{backlog.first}"
    task = read_row(cursor, row, ReadyTask)
    assert task
    delete_row(cursor, row)
    delete_row(cursor, f"key:{task.key}")
    backlog.first += 1
    return task
