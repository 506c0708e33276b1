"""Wakes those who wait for a task to end or pause."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agent_reach.core.background import BackgroundTasks
from agent_reach.core.errors import StoreUnavailable
from agent_reach.store.tasks import TaskStore

#: How often the store is asked about the tasks that other processes run.
POLL_S = 0.25


class TaskWatch:
    """This process's runner wakes waiters at once. One query covers all the rest, and none is made if nobody waits."""

    def __init__(self, store: TaskStore, background: BackgroundTasks) -> None:
        self._store = store
        self._background = background
        self._waiters: dict[str, set[asyncio.Event]] = {}
        self._polling: asyncio.Task[None] | None = None

    @contextmanager
    def watching(self, task_id: str) -> Iterator[asyncio.Event]:
        """Gives an event that is set when the task may have ended or paused."""
        event = asyncio.Event()
        waiters = self._waiters.setdefault(task_id, set())
        waiters.add(event)
        if self._polling is None or self._polling.done():
            self._polling = self._background.spawn(self._poll())
        try:
            yield event
        finally:
            waiters.remove(event)
            if not waiters:
                del self._waiters[task_id]

    def wake(self, task_id: str) -> None:
        for event in self._waiters.get(task_id, ()):
            event.set()

    async def _poll(self) -> None:
        while await self._background.pause(POLL_S) and self._waiters:
            with suppress(StoreUnavailable):
                watched = set(self._waiters)
                for task_id in watched - await self._store.under_way():
                    self.wake(task_id)
