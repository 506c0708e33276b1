"""The FastAPI application. `GatewayApp` has already checked the token and the body."""

from importlib.metadata import version
from typing import Any, cast

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from agent_reach.app.gateway import Gateway
from agent_reach.core.errors import ReachError
from agent_reach.doors.asgi import INTERNAL, PROBLEM, problem, status_of
from agent_reach.doors.rest import calls, chat, completions, dispatch, metrics, search, tasks, tools
from agent_reach.doors.rest.common import ExactRoute


def make_api(gateway: Gateway) -> FastAPI:
    def refuse(request: Request, status: int, detail: str, headers: Any = None) -> Response:
        return Response(problem(status, gateway.secrets.text(detail), request.scope["path"]), status, headers, PROBLEM)

    api = FastAPI(
        title="Agent-Reach",
        version=version("agent-reach-gateway"),
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # only so that /openapi.json tells of the token
    )
    api.state.gateway = gateway
    api.router.route_class = ExactRoute
    for group in (calls, chat, completions, dispatch, metrics, search, tasks, tools):
        for route in cast(list[APIRoute], group.router.routes):  # `include_router` would keep each route's own class
            api.add_api_route(route.path, route.endpoint, methods=list(route.methods or ()), tags=route.tags)

    @api.exception_handler(ReachError)
    async def refused(request: Request, error: ReachError) -> Response:
        return refuse(request, status_of(error), str(error))

    @api.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        return refuse(request, error.status_code, error.detail, error.headers)

    @api.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        found = (f"{'.'.join(map(str, each['loc'][1:])) or 'body'}: {each['msg']}" for each in error.errors()[:5])
        return refuse(request, 400, "; ".join(found))

    @api.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> Response:
        return refuse(request, 500, INTERNAL)

    return api
