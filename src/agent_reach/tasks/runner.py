"""Runs the tasks that are in the store, in a long-running gateway."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import msgspec

from agent_reach.core.background import BackgroundTasks
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.jsontext import dumps, encode
from agent_reach.core.task import UNDER_WAY, Progress
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.approvals import Approvals
from agent_reach.store.outages import until_store_is_back
from agent_reach.store.tasks import DueTask, TaskStore
from agent_reach.tasks.active import ActiveTask
from agent_reach.tasks.mirror import mirror
from agent_reach.tasks.operations import ChatFunction, GatewayStopping, OperationContext, Operations
from agent_reach.tasks.scripts.operations import ScriptOperations
from agent_reach.tasks.scripts.sandboxes import Sandboxes
from agent_reach.tasks.service import TaskService
from agent_reach.tasks.slots import Share, Slots
from agent_reach.tasks.turns import Outcome

if TYPE_CHECKING:
    from agent_reach.tasks.engine import TaskEngine

log = logging.getLogger("agent_reach")
#: How often the store is polled for what other processes have written.
POLL_S = 0.5
#: How long a standby runner gives a running gateway to pick up a task.
GRACE_S = 3 * POLL_S
#: One caller gets half of these at most.
SLOTS = 128
#: Each operation reads and rewrites its task's row, so it takes one more slot for each so many characters of that.
SLOT_SIZE = 32 << 10
#: How many tasks are started before the store is asked again, and may show another caller's.
START_AT_ONCE = 25
MAX_OUTPUT = 1 << 20
#: The engine's history of a task holds whole outputs, so it goes soon after the task has ended.
HISTORY_S = 600


class TaskRunner:
    """The background loop that starts stored tasks on the engine, and runs their operations.

    It also takes over the tasks of dead processes, and prunes tasks that have ended.
    """

    def __init__(self, runtime: Runtime, approvals: Approvals, chat: ChatFunction, service: TaskService) -> None:
        self._runtime = runtime
        self._approvals = approvals
        self._chat = chat
        self._service = service
        self._wake = service.wake
        self._store = TaskStore(runtime.journal)
        self._engine: TaskEngine | None = None
        self._slots = Slots(SLOTS)
        #: A prompt may call a workflow and wait for its steps, so it must not hold one of their slots.
        self._chat_slots = Slots(SLOTS)
        self._active: WeakValueDictionary[str, ActiveTask] = WeakValueDictionary()
        self._sandboxes = Sandboxes()
        #: An event for each task with an operation under way here. One query finds the nudges of them all.
        self._nudge_events: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._running = BackgroundTasks(runtime.report)
        self._pruned_at = 0.0
        self._last_error = ""

    def start(self, *, stand_in: bool = False) -> None:
        """Runs until the gateway stops.

        With `stand_in`, it runs tasks only once this process has started one and no other process would run it.
        """
        self._running.spawn(self._run_as_standby() if stand_in else self._run())

    async def close(self) -> None:
        await self._running.cancel()  # the engine would wait for an absent database for ever
        if self._engine:
            await self._engine.close()
        await self._sandboxes.close()

    async def _run_as_standby(self) -> None:
        await self._wake.wait()
        while await self._runtime.background.pause(GRACE_S):
            with suppress(StoreUnavailable):
                if await self._store.any_open() and not await self._store.any_executor():
                    await self._run()

    async def _run(self) -> None:
        while True:
            self._wake.clear()
            try:
                await self._poll()
                if time.time() > self._pruned_at + 60:
                    await self._prune()
                self._last_error = ""
            except StoreUnavailable as error:
                self._log_once(str(error))
            except Exception as error:
                self._runtime.report("tasks could not be run", error)
            if not await self._runtime.background.pause(POLL_S, self._wake):
                return

    async def _poll(self) -> None:
        if (self._engine is None or self._engine.is_wanted) and not await self._store.any_open():
            await self._release_engine()
            return
        dead = await self._store.dead_executors()
        self._engine = self._engine or await self._launch()
        engine = self._engine
        if engine is None:
            return
        if dead and not await engine.take_over(dead):
            await self._store.dismiss(dead)
        due = await self._store.due()
        for each in due:
            if not each.is_new and (event := self._nudge_events.get(each.task_id)):
                event.set()
            if each.cancelled and (task := self._active.get(each.task_id)):
                task.cancelled.set()
        new = _in_turns([each for each in due if each.is_new])
        starts = [self._begin(engine, each.task_id) for each in new[:START_AT_ONCE]]
        for outcome in await asyncio.gather(*starts, return_exceptions=True):
            if outcome:
                raise outcome
        if len(new) > START_AT_ONCE:
            self._wake.set()

    async def _release_engine(self) -> None:
        if self._engine and not self._runtime.background.stopping.is_set():
            engine = self._engine
            self._engine = None
            await self._runtime.background.shielded(engine.close())

    async def _prune(self) -> None:
        now = time.time()
        while ended := await self._store.unswept(now - HISTORY_S):
            await self._store.dead_executors()
            self._engine = self._engine or await self._launch()
            if self._engine is None:
                break
            await self._engine.forget(ended)
            await self._store.mark_swept(ended)
        await self._store.prune(now - self._runtime.snapshot.settings.retention.audit_days * 86400)
        self._pruned_at = now

    async def _launch(self) -> "TaskEngine | None":
        """Starts the engine. That is put off until there is a task, since it is slow to import and keeps threads."""
        module = await asyncio.to_thread(import_module, f"{__package__}.engine")
        journal = self._runtime.journal
        engine: TaskEngine | None = await module.TaskEngine.launch(
            journal.database.url, journal.lease.id, self._activate, self._operation
        )
        return engine

    async def _begin(self, engine: "TaskEngine", task_id: str) -> None:
        if stored := await self._store.get(task_id):
            await engine.start(task_id, dumps(stored.spec), self._runtime.snapshot.say.language)
            await self._store.mark_started(task_id)

    async def _activate(self, task_id: str) -> ActiveTask | None:
        """For a flow that begins, or is replayed. None if its task is gone."""
        stored = await until_store_is_back(lambda: self._store.get(task_id), None)
        if stored is None:
            return None
        task = ActiveTask(stored, self._service.workers)
        self._active[task_id] = task
        return task

    async def _operation(
        self, task: ActiveTask, turn: int, progress: Progress, name: str, details: dict[str, Any]
    ) -> Outcome | None:
        """Retries an operation until it succeeds, or gives None once the gateway stops.

        It must not raise, since the engine would record the error permanently.
        """
        background = self._runtime.background

        async def in_its_turn() -> Outcome | None:
            slots = self._chat_slots if name == "chat" else self._slots
            share = Share(slots, task.owner, min(1 + task.size // SLOT_SIZE, SLOTS // 2))
            await share.take()
            try:
                return await self._run_operation(task, share, turn, progress, name, details)
            finally:
                share.give_up()

        async def attempt() -> Outcome | None:
            try:
                return await background.shielded(in_its_turn())
            except StoreUnavailable as error:
                self._log_once(str(error))
                raise

        pause = 0.5
        while not background.stopping.is_set():
            try:
                return await until_store_is_back(attempt, background)
            except Exception:  # the gateway is stopping, or it is a bug, which `background` has logged
                pause = min(2 * pause, 60)
                await background.pause(pause)
        return None

    async def _run_operation(
        self, task: ActiveTask, share: Share, turn: int, progress: Progress, name: str, details: dict[str, Any]
    ) -> Outcome | None:
        if self._runtime.background.stopping.is_set():
            return None
        task_id = task.task_id
        # After a stall, a stale flow may run here beside the current one. It must not replace the current one's event.
        nudged = self._nudge_events.get(task_id)
        if nudged is None or nudged.is_set():
            nudged = asyncio.Event()
            self._nudge_events[task_id] = nudged
        stored = await self._store.save(task_id, turn, self._as_kept(progress))
        if stored is None or stored.turn > turn or (stored.turn == turn and stored.progress.halt != progress.halt):
            return None  # this process stalled, and another has gone on with the task
        if stored.cancelled:
            task.cancelled.set()
        if stored.spec.action_id and not stored.overrules(progress):
            await mirror(self._runtime, stored, progress)
        if progress.state not in UNDER_WAY:
            self._service.watch.wake(task_id)
        workers = self._service.workers
        context = OperationContext(
            self._runtime, self._approvals, self._chat, workers, task, share, stored, nudged, turn
        )
        operations = ScriptOperations(context, self._sandboxes) if stored.spec.script else Operations(context)
        try:
            return dict(await getattr(operations, name)(**details))
        except GatewayStopping:
            return None

    def _as_kept(self, progress: Progress) -> Progress:
        """Without its writes or a large output, since tasks are kept for months and listed by the hundred."""
        progress = msgspec.structs.replace(progress, writes=None)
        if len(encode(progress.output)) <= MAX_OUTPUT:
            return progress
        warnings = [*progress.warnings, self._runtime.snapshot.say("task_output_large")]
        return msgspec.structs.replace(progress, output=None, warnings=warnings)

    def _log_once(self, message: str) -> None:
        if message != self._last_error:
            log.error("%s", self._runtime.secrets.text(message))
        self._last_error = message


def _in_turns(tasks: list[DueTask]) -> list[DueTask]:
    """Each caller's first task, then each one's second, and so on."""
    seen: Counter[tuple[str | None, ...]] = Counter()

    def place(task: DueTask) -> int:
        seen[task.caller] += 1
        return seen[task.caller]

    return sorted(tasks, key=place)
