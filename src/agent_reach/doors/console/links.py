"""Which of the calls and tasks that a page names its viewer may open. The rest are shown without a link."""

from collections.abc import Iterable
from contextlib import suppress

from agent_reach.core.action import Action
from agent_reach.core.errors import NotFound
from agent_reach.doors.console.visit import Visit


async def openable(visit: Visit, calls: Iterable[Action]) -> set[str]:
    """The ids among these calls' tasks, waiting steps and earlier writes that the viewer may open."""
    task_ids: set[str | None] = set()
    action_ids: set[str | None] = set()
    for call in calls:
        task_ids.add(call.task_id or call.step_of)
        action_ids.update([call.waits_on], (each["action_id"] for each in call.earlier_writes))
    return await among(visit, task_ids, action_ids)


async def among(visit: Visit, task_ids: Iterable[str | None], action_ids: Iterable[str | None]) -> set[str]:
    """Those of the tasks and calls that the services give to the viewer."""
    found = set()
    for read, ids in ((visit.gateway.tasks.get, task_ids), (visit.gateway.call_records.stored, action_ids)):
        for each in filter(None, ids):
            with suppress(NotFound):
                await read(visit.caller, each)
                found.add(each)
    return found
