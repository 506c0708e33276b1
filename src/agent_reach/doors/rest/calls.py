"""Routes for calls and traces."""

import asyncio
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Request, Response

from agent_reach.core.action import Status
from agent_reach.core.jsontext import encode
from agent_reach.doors.rest.call import post_call
from agent_reach.doors.rest.common import Body, CurrentCaller, CurrentGateway, answer

router = APIRouter(prefix="/v1", tags=["calls"])


class NewCall(Body):
    """A tool to call, and its arguments. A retry with the same `idempotency_key` returns the earlier call."""

    tool: str
    args: Any = None
    session: str | None = None
    trace_id: str | None = None
    reason: str | None = None
    idempotency_key: str | None = None


class Decision(Body):
    """Approves or rejects a pending call. The `note` is kept with the call."""

    approve: bool
    note: str | None = None


class Resolution(Body):
    """Says whether an `unknown` write, or work done by hand, took effect. If it did, `output` is its result."""

    applied: bool
    output: Any = None
    note: str | None = None


@router.post("/calls")
async def make_call(gateway: CurrentGateway, caller: CurrentCaller, body: NewCall, request: Request) -> Response:
    """Runs one call. Its outcome is the envelope's `status`."""
    # GatewayApp serves this path itself, with the same function. The route is here for /openapi.json.
    envelope = await post_call(gateway, caller, dict(request.scope["headers"]), await request.body())
    return Response(envelope, media_type="application/json")


@router.get("/calls")
async def list_calls(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    status: Status | None = None,
    limit: int = 50,
    cursor: str | None = None,
    tool: str | None = None,
    user: str | None = None,
    agent: str | None = None,
    q: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Response:
    """The calls that you may see, newest first.

    `q` is text in a call's arguments, summary or reason. `since` and `until` are ISO times.
    """
    calls, next_cursor = await gateway.call_records.page(
        caller, status, limit, cursor, tool=tool, user=user, agent=agent, q=q, since=since, until=until
    )
    calls = await gateway.call_records.with_earlier_writes(caller, calls)
    return answer({"calls": [action.details() for action in calls], "next": next_cursor})


@router.get("/calls/{action_id}")
async def get_call(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    action_id: str,
    wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
) -> Response:
    """One call, with who asked and who decided. `wait` holds the answer while the call is open."""
    return answer((await gateway.call_records.get(caller, action_id, wait)).details())


@router.get("/calls/{action_id}/raw")
async def get_raw(gateway: CurrentGateway, caller: CurrentCaller, action_id: str, query: str | None = None) -> Response:
    """The whole reply, or the part that a JMESPath expression names."""
    if query:
        content = await asyncio.to_thread(encode, await gateway.call_records.raw_part(caller, action_id, query))
    else:
        content = await gateway.call_records.raw(caller, action_id)
    return Response(content, media_type="application/json")


@router.get("/calls/{action_id}/artifacts/{index}")
async def get_artifact(
    gateway: CurrentGateway, caller: CurrentCaller, action_id: str, index: Annotated[int, Path(ge=0)]
) -> Response:
    """A binary reply, as a download."""
    file = await gateway.call_records.artifact(caller, action_id, index)
    headers = {
        "Content-Type": quote(file.media_type, safe="/+"),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(file.content, headers=headers)


@router.post("/calls/{action_id}/decision")
async def decide(gateway: CurrentGateway, caller: CurrentCaller, action_id: str, body: Decision) -> Response:
    """A person's yes or no to a pending call. The answer comes once the call has run."""
    return answer((await gateway.approvals.decide(caller, action_id, body.approve, body.note)).details())


@router.post("/calls/{action_id}/resolution")
async def resolve(gateway: CurrentGateway, caller: CurrentCaller, action_id: str, body: Resolution) -> Response:
    """A person's finding on whether an unknown write took effect."""
    return answer(
        (await gateway.resolutions.resolve(caller, action_id, body.applied, body.output, body.note)).details()
    )


@router.get("/traces/{trace_id:path}")
async def get_trace(
    gateway: CurrentGateway, caller: CurrentCaller, trace_id: str, cursor: str | None = None
) -> Response:
    """A trace's calls and events, in order. If there are more, `next` is the `cursor` for them."""
    return answer((await gateway.call_records.trace(caller, trace_id, cursor)).details())
