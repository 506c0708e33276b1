"""Carries out the tasks that are in the store, in a gateway that keeps running."""

import asyncio
import logging
import time
from contextlib import nullcontext, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import msgspec

from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.jsontext import dumps, encode
from agent_reach.core.task import Progress
from agent_reach.pipeline.driver import Pipeline
from agent_reach.services.approvals import Approvals
from agent_reach.store.tasks import TaskStore
from agent_reach.tasks.as_tool import mirror
from agent_reach.tasks.flow import Outcome
from agent_reach.tasks.operations import Chat, Halt, Operations

if TYPE_CHECKING:
    from agent_reach.tasks.engine import TaskEngine

log = logging.getLogger("agent_reach")
#: How soon what another process has left in the store is seen.
LOOK_S = 0.5
#: How long a command leaves for a running gateway to notice its task.
GRACE_S = 3 * LOOK_S
MAX_OPERATIONS = 64
MAX_OUTPUT = 1 << 20
#: The engine's history of a task holds whole outputs, so it goes soon after the task has ended.
HISTORY_S = 600


class TaskRunner:
    def __init__(self, pipeline: Pipeline, decisions: Approvals, chat: Chat, wake: asyncio.Event) -> None:
        self._pipeline = pipeline
        self._decisions = decisions
        self._chat = chat
        self._wake = wake
        self._store = TaskStore(pipeline.journal)
        self._engine: TaskEngine | None = None
        self._places = asyncio.Semaphore(MAX_OPERATIONS)
        #: A prompt may call a workflow and wait for its steps, so it must not hold one of their places.
        self._other_places: dict[str, Any] = {"wait": nullcontext(), "chat": asyncio.Semaphore(MAX_OPERATIONS)}
        #: For each task with an operation under way here. One query finds the news of them all.
        self._news: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._tidied_at = 0.0
        self._trouble = ""

    def start(self, *, stand_in: bool = False) -> None:
        """Until the gateway stops. A `stand_in` runs tasks only once it waits for one that nobody else would run."""
        running = asyncio.create_task(self._stand_in() if stand_in else self._run())

        async def close() -> None:
            running.cancel()  # the engine would wait for an absent database for ever
            await asyncio.wait([running])
            if self._engine:
                await self._engine.close()

        self._pipeline.closers.append(close)

    async def _stand_in(self) -> None:
        await self._wake.wait()
        while await self._pipeline.background.pause(GRACE_S):
            with suppress(StoreUnavailable):
                if await self._store.any_open() and not await self._store.any_executor():
                    await self._run()

    async def _run(self) -> None:
        while True:
            self._wake.clear()
            try:
                await self._turn()
                if time.time() > self._tidied_at + 60:
                    await self._tidy()
                self._trouble = ""
            except StoreUnavailable as error:
                self._complain(str(error))
            except Exception as error:
                self._pipeline.report("tasks could not be run", error)
            if not await self._pipeline.background.pause(LOOK_S, self._wake):
                return

    async def _turn(self) -> None:
        if (self._engine is None or self._engine.is_wanted) and not await self._store.any_open():
            await self._give_way()
            return
        dead = await self._store.dead_executors()
        engine = self._engine = self._engine or await self._launch()
        if engine is None:
            return
        if dead and not await engine.take_over(dead):
            await self._store.dismiss(dead)
        new, nudged = await self._store.due()
        for task_id in nudged:
            if news := self._news.get(task_id):
                news.set()
        for outcome in await asyncio.gather(*(self._begin(engine, each) for each in new[:100]), return_exceptions=True):
            if outcome:
                raise outcome
        if len(new) > 100:
            self._wake.set()

    async def _give_way(self) -> None:
        if self._engine and not self._pipeline.background.stopping.is_set():
            engine = self._engine
            self._engine = None
            await self._pipeline.background.shielded(engine.close())

    async def _tidy(self) -> None:
        now = time.time()
        while ended := await self._store.unswept(now - HISTORY_S):
            await self._store.dead_executors()
            self._engine = self._engine or await self._launch()
            if self._engine is None:
                break
            await self._engine.forget(ended)
            await self._store.mark_swept(ended)
        await self._store.prune(now - self._pipeline.snapshot.settings.retention.audit_days * 86400)
        self._tidied_at = now

    async def _launch(self) -> "TaskEngine | None":
        """Only once there is a task, since the engine is slow to import and keeps threads."""
        module = await asyncio.to_thread(import_module, f"{__package__}.engine")
        journal = self._pipeline.journal
        engine: TaskEngine | None = await module.TaskEngine.launch(
            journal.database.url, journal.lease.id, self._operation
        )
        return engine

    async def _begin(self, engine: "TaskEngine", task_id: str) -> None:
        if stored := await self._store.get(task_id):
            await engine.start(task_id, dumps(stored.spec), self._pipeline.snapshot.say.language)
            await self._store.mark_started(task_id)

    async def _operation(
        self, task_id: str, turn: int, progress: Progress, name: str, details: dict[str, Any]
    ) -> Outcome | None:
        """Tried until it succeeds, since the engine would record an error for good. None once the gateway stops."""
        background = self._pipeline.background
        pause = 0.5
        while not background.stopping.is_set():
            try:
                async with self._other_places.get(name, self._places):
                    return await background.shielded(self._try(task_id, turn, progress, name, details))
            except StoreUnavailable as error:
                self._complain(str(error))
            except Exception:  # which the background has logged
                pause = min(2 * pause, 60)
            await background.pause(pause)
        return None

    async def _try(
        self, task_id: str, turn: int, progress: Progress, name: str, details: dict[str, Any]
    ) -> Outcome | None:
        if self._pipeline.background.stopping.is_set():
            return None
        # After a stall a task can have a stale flow here beside its own, and that must not take its news away.
        news = self._news.get(task_id)
        if news is None or news.is_set():
            news = self._news[task_id] = asyncio.Event()
        before = await self._store.save(task_id, turn, self._as_kept(progress))
        if before is None or before.turn > turn:
            return None  # this process stalled, and another has gone on with the task
        if before.spec.action_id and not before.overrules(progress):
            await mirror(self._pipeline, before.spec, progress)
        operations = Operations(self._pipeline, self._decisions, self._chat, before, news, turn)
        try:
            return dict(await getattr(operations, name)(**details))
        except Halt:
            return None

    def _as_kept(self, progress: Progress) -> Progress:
        """A task is kept for months and listed by the hundred."""
        if len(encode(progress.output)) <= MAX_OUTPUT:
            return progress
        warnings = [*progress.warnings, self._pipeline.snapshot.say("task_output_large")]
        return msgspec.structs.replace(progress, output=None, warnings=warnings)

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.error("%s", self._pipeline.secrets.text(trouble))
        self._trouble = trouble
