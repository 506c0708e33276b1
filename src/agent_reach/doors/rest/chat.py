"""The route to the agent loop."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from fastapi import APIRouter, Request, Response

from agent_reach.agent.outcome import ChatEvent
from agent_reach.doors.rest.common import Body, CurrentCaller, CurrentGateway, answer, session_of
from agent_reach.doors.rest.event_stream import EventStream, event
from agent_reach.services.dispatch import Turn

router = APIRouter(prefix="/v1", tags=["agent"])


class UserMessage(Body):
    """A message for the model. Messages with the same `session` form one conversation."""

    message: str
    session: str | None = None
    trace_id: str | None = None
    stream: bool = False


@router.post("/chat")
async def chat(gateway: CurrentGateway, caller: CurrentCaller, body: UserMessage, request: Request) -> Response:
    """Has the configured model answer a message, with the tools that the caller may call.

    With `stream`, the answer is server-sent events: `text`, `call`, and last `end`.
    """
    session = session_of(request, body.session)
    traceparent = request.headers.get("traceparent")
    if body.stream:
        turn = Turn(caller, session, body.trace_id, traceparent)
        return EventStream(_encoded(gateway.agent.stream(turn, body.message, raises=False)))
    outcome = await gateway.agent.chat(
        caller, body.message, session=session, trace_id=body.trace_id, traceparent=traceparent
    )
    return answer(outcome.envelope())


async def _encoded(events: AsyncGenerator[ChatEvent]) -> AsyncGenerator[bytes]:
    async with aclosing(events):
        async for each in events:
            yield event(each.envelope(), each.name)
