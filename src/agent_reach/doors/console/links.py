"""Which of the calls and tasks that a page names its viewer may open. The rest are shown without a link."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.core.errors import NotFound
from agent_reach.core.task import Task
from agent_reach.doors.console.visit import Visit

T = TypeVar("T")


async def openable(visit: Visit, calls: Iterable[Action]) -> set[str]:
    """The ids among these calls' tasks, waiting steps and earlier writes that the viewer may open."""
    task_ids: set[str | None] = set()
    action_ids: set[str | None] = set()
    for call in calls:
        task_ids.add(call.task_id or call.step_of)
        action_ids.update([call.waits_on], (each["action_id"] for each in call.earlier_writes))
    return {*await tasks_among(visit, task_ids), *await calls_among(visit, action_ids)}


async def tasks_among(visit: Visit, task_ids: Iterable[str | None]) -> dict[str, Task]:
    return await _given(visit, visit.gateway.tasks.get, task_ids)


async def calls_among(visit: Visit, action_ids: Iterable[str | None]) -> dict[str, Action]:
    return await _given(visit, visit.gateway.call_records.stored, action_ids)


async def _given(visit: Visit, read: Callable[[Caller, str], Awaitable[T]], ids: Iterable[str | None]) -> dict[str, T]:
    """Those that the service gives to the viewer, by id."""
    found = {}
    for each in filter(None, ids):
        with suppress(NotFound):
            found[each] = await read(visit.caller, each)
    return found
