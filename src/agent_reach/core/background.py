"""Work that outlives the request that began it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from agent_reach.core.errors import ReachError

T = TypeVar("T")


class BackgroundTasks:
    def __init__(self, report: Callable[[str, BaseException], None]) -> None:
        self._report = report
        #: Set when the gateway begins to stop. Whatever only waits should then give up.
        self.stopping = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """The gateway does not stop until this has finished."""
        task = asyncio.get_running_loop().create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def shielded(self, work: Coroutine[Any, Any, T]) -> T:
        """Goes on to its end even if the caller is cancelled."""
        return await asyncio.shield(self.spawn(work))

    async def pause(self, seconds: float, wake: asyncio.Event | None = None) -> bool:
        """Sleeps that long, or until `wake` is set. Gives False, at once, when the gateway is stopping."""
        waits = [asyncio.ensure_future(event.wait()) for event in (self.stopping, wake) if event]
        try:
            await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        return not self.stopping.is_set()

    async def finish(self) -> None:
        self.stopping.set()
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, ReachError):
            self._report("background work failed", error)
