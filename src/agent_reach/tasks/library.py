"""The Python library's interface to tasks, `reach.tasks`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from agent_reach.core.caller import Caller
from agent_reach.core.task import Task
from agent_reach.tasks.service import TaskService


class Tasks:
    """Starts, reads, resumes and cancels tasks.

    Each method acts as the configuration's owner unless it is given a `user`, an `agent` or both.
    """

    def __init__(self, service: TaskService, caller: Callable[[str | None, str | None], Caller]) -> None:
        self._service = service
        self._caller = caller

    async def start(
        self,
        workflow: str | None = None,
        input: Any = None,
        *,
        steps: Any = None,
        user: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        trace_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> Task:
        """Starts a named workflow, or `steps`, and gives the task at once."""
        caller = self._caller(user, agent)
        asked = {"workflow": workflow, "steps": steps, "given": input}
        build = partial(self._service.spec, caller, **asked, session=session, trace_id=trace_id)
        spec = await self._service.prepare(caller, build)
        return await self._service.start(caller, spec, idempotency_key)

    async def get(self, task_id: str, *, wait: float = 0, user: str | None = None, agent: str | None = None) -> Task:
        """A task as it is now, or once it has ended or paused if that takes under `wait` seconds."""
        return await self._service.get(self._caller(user, agent), task_id, wait)

    async def resume(
        self,
        task_id: str,
        *,
        skip: bool = False,
        retry: bool = False,
        note: str | None = None,
        user: str | None = None,
        agent: str | None = None,
    ) -> Task:
        """`skip` passes over a write that was undone by hand, and `retry` sends again a step that did not happen."""
        return await self._service.resume(self._caller(user, agent), task_id, skip=skip, retry=retry, note=note)

    async def cancel(self, task_id: str, *, user: str | None = None, agent: str | None = None) -> Task:
        return await self._service.cancel(self._caller(user, agent), task_id)

    async def list(
        self,
        state: str | None = None,
        *,
        limit: int = 50,
        cursor: str | None = None,
        user: str | None = None,
        agent: str | None = None,
    ) -> list[Task]:
        """Newest first. For the next page, give the last one's `task_id` as `cursor`."""
        return (await self._service.page(self._caller(user, agent), state, limit, cursor, max_bytes=math.inf))[0]
