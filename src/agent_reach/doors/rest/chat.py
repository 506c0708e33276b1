"""The route to the agent loop."""

from fastapi import APIRouter, Request, Response

from agent_reach.doors.rest.common import Body, CurrentCaller, CurrentGateway, answer, session_of

router = APIRouter(prefix="/v1", tags=["agent"])


class UserMessage(Body):
    """A message for the model. Messages with the same `session` form one conversation."""

    message: str
    session: str | None = None
    trace_id: str | None = None


@router.post("/chat")
async def chat(gateway: CurrentGateway, caller: CurrentCaller, body: UserMessage, request: Request) -> Response:
    """Has the configured model answer a message, with the tools that the caller may call."""
    outcome = await gateway.agent.chat(
        caller,
        body.message,
        session=session_of(request, body.session),
        trace_id=body.trace_id,
        traceparent=request.headers.get("traceparent"),
    )
    return answer(outcome.envelope())
