"""Tasks, their steps, and steering them."""

from contextlib import suppress
from typing import get_args

from starlette.responses import Response

from agent_reach.core.action import Action
from agent_reach.core.errors import BadRequest, Conflict, NotFound, ReachError
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.task import State, Task
from agent_reach.doors.asgi import status_of
from agent_reach.doors.console import links
from agent_reach.doors.console.cards import card_of
from agent_reach.doors.console.visit import Routes, Visit, redirect

#: Most tasks end or pause this soon after a resume, so the next page can show the result.
RESUME_WAIT_S = 1.5


async def listing(visit: Visit) -> Response:
    state = visit.query_value("state") or None
    cursor = visit.query_value("cursor") or None
    found, following = await visit.gateway.tasks.page(visit.caller, state, 50, cursor)
    edition = fingerprint([(task.task_id, task.state, task.reason, task.steps, task.cancelled_by) for task in found])
    if visit.query_value("unless") == edition:
        return Response(status_code=204)
    shown = {"tasks": found, "following": following, "state": state, "states": get_args(State)}
    return await visit.page.render("tasks", live=edition, **shown)


async def show(visit: Visit, error: ReachError | None = None) -> Response:
    """With an error, its form keeps what was typed."""
    task = await visit.gateway.tasks.get(visit.caller, visit.id)
    edition = fingerprint(task)
    if visit.query_value("unless") == edition:
        return Response(status_code=204)
    nested = await links.tasks_among(visit, [step.get("task_id") for step in task.steps])
    calls = await links.calls_among(visit, [call["action_id"] for call in task.calls])
    openable = {*nested, *calls}
    return await visit.page.render(
        "task",
        status_of(error) if error else 200,
        task=task,
        live=edition,
        problem=error and visit.gateway.secrets.text(str(error)),
        openable=openable,
        has_trace=bool(openable) or await _has_trace(visit, task),
        answerable=await _answerable(visit, calls, task),
    )


async def _has_trace(visit: Visit, task: Task) -> bool:
    with suppress(NotFound):
        return bool(await visit.gateway.call_records.trace(visit.caller, task.trace_id))
    return False


async def _answerable(visit: Visit, calls: dict[str, Action], task: Task) -> dict[str, str]:
    """For each call that a waiting task's viewer can do something about: `decide`, `resolve` or `correct`."""
    found = {}
    for action_id, call in calls.items() if task.state == "paused" or task.waits_for_a_person else ():
        card = card_of(visit, call)
        if card.may_resolve or card.may_approve:
            found[action_id] = "resolve" if card.may_resolve else "decide"
        elif await visit.gateway.resolutions.may_correct(visit.caller, card.call):
            found[action_id] = "correct"
    return found


async def steer(visit: Visit) -> Response:
    service = visit.gateway.tasks
    how = visit.form_value("how")
    note = visit.form_value("note") or None
    if how not in ("cancel", "resume", "skip", "retry"):
        raise BadRequest("how must be cancel, resume, skip or retry")
    try:
        if how == "cancel":
            await service.cancel(visit.caller, visit.id)
        else:
            ways = {"skip": how == "skip", "retry": how == "retry"}
            await service.resume(visit.caller, visit.id, **ways, note=note, seen=visit.form_value("seen"))
            await service.get(visit.caller, visit.id, RESUME_WAIT_S)
    except (BadRequest, Conflict) as error:
        return await show(visit, error)
    return redirect("/console/task", id=visit.id)


ROUTES: Routes = {("GET", "/console/tasks"): listing, ("GET", "/console/task"): show, ("POST", "/console/task"): steer}
