"""Tasks, their steps, and steering them."""

from typing import get_args

from starlette.responses import Response

from agent_reach.core.errors import Conflict
from agent_reach.core.task import State
from agent_reach.doors.console.visit import Routes, Visit, redirect

#: Most tasks end or pause this soon after a resume or a cancel, so the next page can show the result.
STEER_WAIT_S = 1.5


async def listing(visit: Visit) -> Response:
    state = visit.query_value("state") or None
    cursor = visit.query_value("cursor") or None
    found, following = await visit.gateway.tasks.page(visit.caller, state, 50, cursor)
    return await visit.page.render("tasks", tasks=found, following=following, state=state, states=get_args(State))


async def show(visit: Visit) -> Response:
    return await visit.page.render("task", task=await visit.gateway.tasks.get(visit.caller, visit.id))


async def steer(visit: Visit) -> Response:
    service = visit.gateway.tasks
    try:
        await (service.resume if visit.yes_or_no("go_on") else service.cancel)(visit.caller, visit.id)
    except Conflict:
        is_blocked = (await service.get(visit.caller, visit.id)).state == "paused"
        return redirect("/console/task", id=visit.id, blocked=int(is_blocked), late=int(not is_blocked))
    await service.get(visit.caller, visit.id, STEER_WAIT_S)
    return redirect("/console/task", id=visit.id)


ROUTES: Routes = {("GET", "/console/tasks"): listing, ("GET", "/console/task"): show, ("POST", "/console/task"): steer}
