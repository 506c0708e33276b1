"""Routes for tasks and events."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from agent_reach.core.call import trace_of
from agent_reach.doors.rest.common import Body, CurrentCaller, CurrentGateway, answer, session_of

router = APIRouter(prefix="/v1", tags=["tasks"])


class NewTask(Body):
    """A task to start: either `steps` or the name of a `workflow`, with its `input`."""

    steps: list[Any] | None = None
    workflow: str | None = None
    input: Any = None
    idempotency_key: str | None = None
    session: str | None = None
    trace_id: str | None = None


class Resume(Body):
    """`skip` passes over a write that was undone by hand, and `retry` sends again a step that did not happen."""

    skip: bool = False
    retry: bool = False
    note: str | None = None


class Event(Body):
    """An event for the configured triggers. `id` identifies it, so that sending it again starts nothing new."""

    id: str | int
    data: Any = None


@router.post("/tasks")
async def start_task(gateway: CurrentGateway, caller: CurrentCaller, body: NewTask, request: Request) -> Response:
    """Starts `steps`, or a named `workflow`, and answers at once."""
    session = session_of(request, body.session)
    trace_id = body.trace_id or trace_of(request.headers.get("traceparent"))
    asked = {"workflow": body.workflow, "steps": body.steps, "given": body.input}
    build = partial(gateway.tasks.spec, caller, **asked, session=session, trace_id=trace_id)
    spec = await gateway.tasks.prepare(caller, build)
    key = body.idempotency_key or request.headers.get("idempotency-key")
    return answer(await gateway.tasks.start(caller, spec, key))


@router.get("/tasks")
async def list_tasks(
    gateway: CurrentGateway, caller: CurrentCaller, state: str | None = None, limit: int = 50, cursor: str | None = None
) -> Response:
    """The tasks that you may see, newest first."""
    tasks, next_cursor = await gateway.tasks.page(caller, state, limit, cursor)
    return answer({"tasks": tasks, "next": next_cursor})


@router.get("/tasks/{task_id}")
async def get_task(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    task_id: str,
    wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
) -> Response:
    """One task. `wait` holds the answer until it has ended or is paused."""
    return answer(await gateway.tasks.get(caller, task_id, wait))


@router.post("/tasks/{task_id}/resume")
async def resume_task(
    gateway: CurrentGateway, caller: CurrentCaller, task_id: str, body: Resume | None = None
) -> Response:
    """A person lets a paused task go on. Its `options` say beforehand what that will do."""
    return answer(await gateway.tasks.resume(caller, task_id, **dict(body or ())))


@router.post("/tasks/{task_id}/cancel")
async def cancel_task(gateway: CurrentGateway, caller: CurrentCaller, task_id: str) -> Response:
    """Stops a task and undoes what it has done."""
    return answer(await gateway.tasks.cancel(caller, task_id))


@router.post("/events/{name}")
async def send_event(gateway: CurrentGateway, caller: CurrentCaller, name: str, body: Event) -> Response:
    """Starts the tasks of this event's triggers. The same `id` again starts nothing new."""
    return answer({"tasks": await gateway.scheduler.event(caller, name, str(body.id), body.data)})
