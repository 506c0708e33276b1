"""Work that outlives the request that began it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from agent_reach.core.errors import ReachError
from agent_reach.core.frames import frames

log = logging.getLogger("agent_reach")
T = TypeVar("T")


def _log_failure(what: str, error: BaseException) -> None:
    log.error("%s\n%s", what, frames(error))


class BackgroundTasks:
    """A set of asyncio tasks that their owner waits for, or cancels, when it closes.

    The event loop keeps only weak references to tasks. An unexpected exception in one goes to `report`.
    """

    def __init__(self, report: Callable[[str, BaseException], None] = _log_failure) -> None:
        self._report = report
        #: Set when the owner begins to close. Whatever only waits should then give up.
        self.stopping = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.get_running_loop().create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def shielded(self, work: Coroutine[Any, Any, T]) -> T:
        """Goes on to its end even if the caller is cancelled."""
        return await asyncio.shield(self.spawn(work))

    async def pause(self, seconds: float, wake: asyncio.Event | None = None) -> bool:
        """Sleeps that long, or until `wake` is set. Gives False, at once, when the owner is closing."""
        waits = [asyncio.ensure_future(event.wait()) for event in (self.stopping, wake) if event]
        try:
            await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        return not self.stopping.is_set()

    async def finish(self) -> None:
        """Waits for every task, including those that are spawned meanwhile."""
        self.stopping.set()
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def cancel(self) -> None:
        """Cancels every task, and waits until each has ended."""
        for task in self._tasks:
            task.cancel()
        await self.finish()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, ReachError):
            self._report("background work failed", error)
