"""Tasks as people see them. Their step-by-step history is kept by the engine."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ClauseElement, and_, func, or_, select

from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import dumps
from agent_reach.core.task import (
    ENDED,
    UNDER_WAY,
    Pause,
    Progress,
    State,
    Steer,
    TaskSpec,
    load_progress,
    load_spec,
    load_steering,
)
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.journal import Journal
from agent_reach.store.people import DISABLED
from agent_reach.store.records import made_by
from agent_reach.store.retention import STEP, sweep
from agent_reach.store.sizes import ByteLength, RowBatch, read_batch
from agent_reach.store.tables import executors, tasks

#: How many tasks one caller may have open, and all the users of one agent.
MAX_OPEN = 1000
MAX_OPEN_OF_AGENT = 10_000
#: A task to add, with its start key.
NewTask = tuple[TaskSpec, Progress, str | None]

_c = tasks.c
_THIS = _c.id == param("task")
IS_OPEN = and_(_c.swept == 0, _c.state.in_(("pending", "dispatching", "compensating", "paused")))
_ROWS = select(_c.state, _c.cancelled, _c.resumes, _c.nudges, _c.turn, _c.plan, _c.progress, _c.steering)
_SIZE = ByteLength(_c.plan) + ByteLength(_c.progress) + func.coalesce(ByteLength(_c.steering), 0)
_ONE = _ROWS.where(_THIS)
_BY_KEY = _ROWS.where(_c.start_key == param("key"))
_INSERT = insert_into(tasks)
_SAVED = {name: param(name) for name in ("state", "turn", "progress", "updated_at", "heeded")}
_SAVE = tasks.update().where(_THIS).values(**_SAVED)
_SHOW = tasks.update().where(_THIS).values(state=param("state"), progress=param("progress"))
_DUE = select(_c.id, _c.heeded, _c.cancelled, _c.user_name, _c.agent_name).where(_c.nudges > _c.heeded).order_by(_c.id)
_UNDER_WAY = select(_c.id).where(_c.swept == 0, _c.state.in_(UNDER_WAY))
_STARTED = tasks.update().where(_THIS, _c.heeded == 0).values(heeded=1)
_ANY_OPEN = select(_c.id).where(IS_OPEN).limit(1)
_COUNT_OPEN = select(func.count().filter(func.coalesce(_c.user_name, "") == param("user")), func.count()).where(
    IS_OPEN,
    func.coalesce(_c.agent_name, "") == param("agent"),
    func.coalesce(_c.start_key, "").not_like("%:%"),  # a subscription's tasks count against its own `max_open`
)
_OF_DISABLED = select(_c.id, _c.user_name).where(IS_OPEN, _c.cancelled == 0, _c.user_name.in_(DISABLED))
_ENDED_BEFORE = and_(_c.swept == param("is_swept"), _c.state.in_(ENDED), _c.updated_at < param("before"))
_OLD = select(_c.id).where(_ENDED_BEFORE).limit(STEP)
_SWEPT = tasks.update().where(_THIS).values(swept=1)
_DELETE = tasks.delete().where(_c.id == param("id"))
_EXECUTORS = select(executors.c.lease)
_ADD_EXECUTOR = insert_into(executors)
_DELETE_EXECUTOR = executors.delete().where(executors.c.lease == param("lease"))


@dataclass(frozen=True, slots=True)
class StoredTask:
    """A row of the `tasks` table, with its spec and progress decoded."""

    state: State
    cancelled: bool
    resumes: int
    nudges: int
    turn: int
    spec: TaskSpec
    progress: Progress
    steering: list[Steer]
    #: The characters of its spec and its progress, all of which each read decodes.
    size: int

    @property
    def pause(self) -> Pause | None:
        if self.state != "paused":
            return None
        return self.progress.pause or _pause_in_format_0007(self.progress)

    @property
    def is_going_forward(self) -> bool:
        return not self.cancelled and (self.progress.resumes_as or self.state) in ("pending", "dispatching")

    @property
    def cancel(self) -> Steer | None:
        return next((each for each in self.steering if each.action == "cancel"), None)

    def overrules(self, progress: Progress) -> bool:
        """A cancel that was accepted wins over a completion that comes after it."""
        return self.cancelled and progress.state == "completed"


@dataclass(frozen=True, slots=True)
class DueTask:
    """A task that its runner must look at."""

    task_id: str
    is_new: bool
    cancelled: bool
    #: The names of its user and its agent.
    caller: tuple[str | None, ...]


def _pause_in_format_0007(progress: Progress) -> Pause:
    """A task that was paused in that format says only which call it waits on, and whether it was being undone."""
    done = [step for step in reversed(progress.steps) if step["status"] == "ok"]
    correctable = {step["action_id"]: step["id"] for step in done if step["action_id"]}
    for step in progress.steps:
        call = step.get("compensation")
        if call and call["status"] != "ok":
            return Pause(kind="undo", step=step["id"], action_id=call["action_id"], correctable=correctable)
        if progress.waits_on and step["action_id"] == progress.waits_on:
            undoes = [each["id"] for each in done if each is not step]
            return Pause(kind="step", step=step["id"], action_id=progress.waits_on, undoes=undoes)
    return Pause(kind="by_hand", correctable=correctable)


def find_task(cursor: Cursor, task_id: str) -> StoredTask | None:
    return _first(cursor, _ONE, task=task_id)


def _first(cursor: Cursor, query: ClauseElement, **values: str) -> StoredTask | None:
    return next(iter(_all(cursor, query, **values)), None)


def _all(cursor: Cursor, query: ClauseElement, **values: str) -> list[StoredTask]:
    return [_load(*row) for row in cursor.all(query, **values)]


def _load(
    state: State, cancelled: int, resumes: int, nudges: int, turn: int, spec: str, progress: str, steering: str | None
) -> StoredTask:
    decoded = (load_spec(spec), load_progress(progress), load_steering(steering or "[]"))
    return StoredTask(state, bool(cancelled), resumes, nudges, turn, *decoded, len(spec) + len(progress))


def add_task(cursor: Cursor, spec: TaskSpec, progress: Progress, key: str | None) -> StoredTask:
    """Gives the task that holds the key, which is an earlier one if there is such.

    Call it under a lock that covers the key. Without one, the unique index fails the later of two commits.
    """
    if key and (earlier := _first(cursor, _BY_KEY, key=key)):
        return earlier
    who = {"user_name": spec.user, "agent_name": spec.agent, "approvers": dumps(spec.approver_roles)}
    counts = {"nudges": 1, "heeded": 0, "cancelled": 0, "resumes": 0, "swept": 0, "turn": 0}
    texts = {"plan": dumps(spec), "progress": dumps(progress)}
    row = {"id": spec.task_id, "start_key": key, "state": "pending", "updated_at": spec.created_at, "steering": None}
    cursor.run(_INSERT, **row, **who, **counts, **texts)
    size = sum(map(len, texts.values()))
    return StoredTask("pending", False, 0, 1, 0, spec, progress, [], size)


def reserve_room(cursor: Cursor, specs: list[TaskSpec]) -> bool:
    """Whether their callers may open these tasks. That stays true until the commit."""
    wanted = Counter(spec.owner for spec in specs)
    if wanted:
        cursor.lock("open_tasks", *wanted)
    return all(_room(cursor, spec) >= wanted[spec.owner] for spec in specs)


def _room(cursor: Cursor, spec: TaskSpec) -> int:
    """An agent's users do not wait for each other's lock, so together they may pass its limit by a few."""
    own, of_agent = cursor.first(_COUNT_OPEN, user=spec.user or "", agent=spec.agent or "")
    return int(min(MAX_OPEN - own, MAX_OPEN_OF_AGENT - of_agent) if spec.agent else MAX_OPEN - own)


class TaskStore:
    """The `tasks` table, and the `executors` table of the processes that run tasks."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._database = journal.database

    async def add(self, new: list[NewTask], keys: list[str]) -> list[StoredTask] | None:
        """Adds these, unless there are tasks that hold any of `keys`. Gives those, or the new ones.

        Adds none, and gives None, if a caller would have too many open tasks.
        """

        def work(cursor: Cursor) -> list[StoredTask] | None:
            if keys:
                cursor.lock("start", *keys)
            if earlier := [found for key in keys if (found := _first(cursor, _BY_KEY, key=key))]:
                return earlier
            if not reserve_room(cursor, [spec for spec, _, _ in new]):
                return None
            return [add_task(cursor, *each) for each in new]

        return await self._database.write(work)

    async def has_room(self, spec: TaskSpec) -> bool:
        """Whether its caller may open one more task just now."""
        return await self._database.read(lambda cursor: _room(cursor, spec) > 0)

    async def get(self, task_id: str) -> StoredTask | None:
        return await self._database.read(lambda cursor: find_task(cursor, task_id))

    async def page(self, viewer: Caller, state: str | None, limit: int, before: str | None) -> RowBatch[StoredTask]:
        roles = viewer.user.roles if viewer.user and not viewer.is_program else ()
        approves = (_c.approvers.contains(dumps(role), autoescape=True) for role in roles)
        wanted = [or_(made_by(viewer, tasks), *approves)]
        if state:
            wanted.append(_c.state == state)
        if before:
            wanted.append(_c.id < before)
        sizes = select(_c.id, _SIZE).where(*wanted).order_by(_c.id.desc()).limit(limit)
        return await self._database.read(
            lambda cursor: read_batch(cursor, cursor.all(sizes), _ROWS.where(*wanted), _c.id, _load, limit=limit)
        )

    async def save(self, task_id: str, turn: int, progress: Progress) -> StoredTask | None:
        """Keeps the progress unless a later turn's is there, or it completes a task that was cancelled.

        Gives the task as it was before.
        """

        def work(cursor: Cursor) -> StoredTask | None:
            cursor.lock("task", task_id)
            before = find_task(cursor, task_id)
            if before and before.turn < turn and not before.overrules(progress):
                # A run that has not yet seen a resume must not show its task as paused again.
                state = progress.state
                if before.resumes > progress.resumes and progress.resumes_as:
                    state = progress.resumes_as
                saved = {"state": state, "turn": turn, "progress": dumps(progress), "updated_at": time.time()}
                # A call's commit nudges without the lock. A nudge that came after the read above stays unheeded.
                cursor.run(_SAVE, task=task_id, heeded=before.nudges, **saved)
            return before

        return await self._database.write(work)

    async def amend(self, task_id: str, change: Callable[[Progress], None]) -> None:
        """Changes the progress of a task that has ended."""

        def work(cursor: Cursor) -> None:
            cursor.lock("task", task_id)
            if stored := find_task(cursor, task_id):
                change(stored.progress)
                cursor.run(_SHOW, task=task_id, state=stored.progress.state, progress=dumps(stored.progress))

        await self._database.write(work)

    async def due(self) -> list[DueTask]:
        """The tasks that nobody has started, and those that have an event to handle, oldest first."""
        found = await self._database.read(lambda cursor: cursor.all(_DUE))
        return [DueTask(each, not heeded, bool(cancelled), tuple(who)) for each, heeded, cancelled, *who in found]

    async def under_way(self) -> set[str]:
        """The ids of the tasks that have neither ended nor paused."""
        return await self._database.read(lambda cursor: {each for (each,) in cursor.all(_UNDER_WAY)})

    async def mark_started(self, task_id: str) -> None:
        await self._database.write(lambda cursor: cursor.run(_STARTED, task=task_id))

    async def open_of_disabled(self) -> list[tuple[str, str]]:
        """The id and the user of each disabled person's task that has been neither ended nor cancelled."""
        return await self._database.read(lambda cursor: cursor.all(_OF_DISABLED))

    async def any_open(self) -> bool:
        return await self._database.read(lambda cursor: cursor.first(_ANY_OPEN) is not None)

    async def any_executor(self) -> bool:
        """Whether a living process runs tasks."""
        listed, living = await self._database.read(self._executors)
        return bool(listed & living)

    async def dead_executors(self) -> list[str]:
        """The leases of dead executors. It also registers this process, which must precede any task."""
        lease = self._journal.lease
        listed, living = await self._database.read(self._executors)
        if lease.id not in listed:
            await self._journal.write_leased(lambda cursor: cursor.insert_new(_ADD_EXECUTOR, [{"lease": lease.id}]))
        return sorted(listed - living)

    async def dismiss(self, leases: list[str]) -> None:
        await self._database.write(
            lambda cursor: cursor.run_many(_DELETE_EXECUTOR, [{"lease": each} for each in leases])
        )

    async def unswept(self, before: float) -> list[str]:
        return await self._database.read(
            lambda cursor: [each for (each,) in cursor.all(_OLD, is_swept=0, before=before)]
        )

    async def mark_swept(self, task_ids: list[str]) -> None:
        await self._database.write(lambda cursor: [cursor.run(_SWEPT, task=each) for each in task_ids])

    async def prune(self, before: float) -> None:
        await sweep(self._database, _OLD, [_DELETE], is_swept=1, before=before)

    def _executors(self, cursor: Cursor) -> tuple[set[str], set[str]]:
        return {each for (each,) in cursor.all(_EXECUTORS)}, self._journal.lease.living(cursor)
