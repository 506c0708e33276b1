"""Routes for tasks and events."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from agent_reach.core.call import trace_of
from agent_reach.doors.rest.common import Body, TheGateway, Who, answer, session_of

router = APIRouter(prefix="/v1", tags=["tasks"])


class NewTask(Body):
    steps: list[Any] | None = None
    workflow: str | None = None
    input: Any = None
    idempotency_key: str | None = None
    session: str | None = None
    trace_id: str | None = None


class Event(Body):
    id: str | int
    data: Any = None


@router.post("/tasks")
async def start_task(gateway: TheGateway, caller: Who, body: NewTask, request: Request) -> Response:
    """Starts `steps`, or a named `workflow`, and answers at once."""
    session = session_of(request, body.session)
    trace_id = body.trace_id or trace_of(request.headers.get("traceparent"))
    spec = gateway.tasks.spec(
        caller, workflow=body.workflow, steps=body.steps, given=body.input, session=session, trace_id=trace_id
    )
    key = body.idempotency_key or request.headers.get("idempotency-key")
    return answer(await gateway.tasks.start(caller, spec, key))


@router.get("/tasks")
async def list_tasks(
    gateway: TheGateway, caller: Who, state: str | None = None, limit: int = 50, cursor: str | None = None
) -> Response:
    """The tasks that you may see, newest first."""
    tasks, following = await gateway.tasks.page(caller, state, limit, cursor)
    return answer({"tasks": tasks, "next": following})


@router.get("/tasks/{task_id}")
async def get_task(
    gateway: TheGateway, caller: Who, task_id: str, wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0
) -> Response:
    """One task. `wait` holds the answer until it has ended or is paused."""
    return answer(await gateway.tasks.get(caller, task_id, wait))


@router.post("/tasks/{task_id}/resume")
async def resume_task(gateway: TheGateway, caller: Who, task_id: str) -> Response:
    """A person lets a paused task go on."""
    return answer(await gateway.tasks.resume(caller, task_id))


@router.post("/tasks/{task_id}/cancel")
async def cancel_task(gateway: TheGateway, caller: Who, task_id: str) -> Response:
    """Stops a task and undoes what it has done."""
    return answer(await gateway.tasks.cancel(caller, task_id))


@router.post("/events/{name}")
async def send_event(gateway: TheGateway, caller: Who, name: str, body: Event) -> Response:
    """Starts the tasks of this event's triggers. The same `id` again starts nothing new."""
    return answer({"tasks": await gateway.scheduler.event(caller, name, str(body.id), body.data)})
