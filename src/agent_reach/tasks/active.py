"""A task whose flow runs in this process."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from agent_reach.store.tasks import StoredTask
from agent_reach.tasks.computing import Stopwatch, Workers

T = TypeVar("T")


class TaskFailed(Exception):
    """Raised when a task cannot complete, to start compensation. Its message is the reason."""

    def __init__(self, reason: str, step: str | None = None) -> None:
        super().__init__(reason)
        self.step = step


class TaskCancelled(Exception):
    """Raised when a task is found to have been cancelled. Its flow then starts compensation."""


class ActiveTask:
    """What a flow and its runner share outside the task's history. Its methods belong to the gateway's event loop."""

    def __init__(self, stored: StoredTask, workers: Workers) -> None:
        self.task_id = stored.spec.task_id
        self.owner = stored.spec.owner
        self.size = stored.size
        #: The last operation that an earlier run began, and where that run halted if it did.
        self.earlier_turn = stored.turn
        self.earlier_halt = stored.progress.halt
        self.stopwatch = Stopwatch()
        self.cancelled = asyncio.Event()
        self._agent = stored.spec.agent
        self._workers = workers
        if stored.cancelled:
            self.cancelled.set()

    async def compute(self, work: Callable[[], T], seconds: float, *, is_cancellable: bool) -> T:
        """Runs `work` in a thread, in its caller's turn. Raises TooCostly and TaskCancelled."""
        if is_cancellable and self.cancelled.is_set():
            raise TaskCancelled
        running = self._workers.run(self.owner, self._agent, work, seconds, self.stopwatch)
        return await (self.unless_cancelled(running) if is_cancellable else running)

    async def unless_cancelled(self, work: Awaitable[T]) -> T:
        """Abandons `work`, and raises TaskCancelled, as soon as the task is cancelled."""
        working = asyncio.ensure_future(work)
        waiting = asyncio.ensure_future(self.cancelled.wait())
        try:
            await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
            if working.done():
                return working.result()
            raise TaskCancelled
        finally:
            working.cancel()
            waiting.cancel()
