"""Routes for search, and for the examples that it learns."""

from fastapi import APIRouter, Request, Response

from agent_reach.core.call import trace_of
from agent_reach.doors.rest.common import Body, CurrentCaller, CurrentGateway, answer, session_of

router = APIRouter(prefix="/v1", tags=["search"])


class Search(Body):
    """A question to find tools for. `limit` is the most tools to return."""

    query: str
    limit: int | None = None
    session: str | None = None
    trace_id: str | None = None


class ExampleDecision(Body):
    """Accepts a proposed example, or dismisses it."""

    accept: bool


@router.post("/tools/search")
async def search_tools(gateway: CurrentGateway, caller: CurrentCaller, body: Search, request: Request) -> Response:
    """The tools that fit a question, best first, among those that you may call. `limit` is 5 by default."""
    session = session_of(request, body.session)
    trace_id = body.trace_id or trace_of(request.headers.get("traceparent"))
    limit = 5 if body.limit is None else body.limit
    return answer(await gateway.tool_search.search(caller, body.query, limit, trace_id=trace_id, session=session))


@router.get("/examples")
async def list_examples(gateway: CurrentGateway, caller: CurrentCaller, status: str = "proposed") -> Response:
    """The questions that are `proposed` or `accepted` as examples of tools. For admin users."""
    return answer({"examples": await gateway.learning.examples(caller, status)})


@router.post("/examples/{example_id}/decision")
async def decide_example(
    gateway: CurrentGateway, caller: CurrentCaller, example_id: str, body: ExampleDecision
) -> Response:
    """Accepts an example, so that it counts in search, or dismisses it. For admin users."""
    return answer(await gateway.learning.decide(caller, example_id, body.accept))
