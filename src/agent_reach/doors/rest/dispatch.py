"""The route that runs a model message's tool calls."""

from typing import Any

from fastapi import APIRouter, Request, Response

from agent_reach.doors.rest.common import Body, CurrentCaller, CurrentGateway, answer, session_of
from agent_reach.services.dispatch import Turn, dispatch

router = APIRouter(prefix="/v1", tags=["calls"])


class ModelMessage(Body):
    """A model's whole reply, or the message in it, as its vendor's API gave it. `format` names that vendor."""

    format: str
    message: dict[str, Any]
    session: str | None = None
    trace_id: str | None = None


@router.post("/dispatch")
async def dispatch_message(
    gateway: CurrentGateway, caller: CurrentCaller, body: ModelMessage, request: Request
) -> Response:
    """Runs the message's tool calls side by side, and gives their results in the same vendor's form."""
    turn = Turn(caller, session_of(request, body.session), body.trace_id, request.headers.get("traceparent"))
    done = await dispatch(gateway.runtime, turn, body.format, body.message)
    return answer({"messages": done.messages, "calls": [action.envelope() for action in done.calls]})
