"""What every group of routes shares."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict

from agent_reach.app.gateway import Gateway
from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import encode
from agent_reach.doors.asgi import header, parse_json, unless_disconnected


class Body(BaseModel):
    """The base of every request body. It is strict, so that `"approve": "no"` is refused rather than coerced."""

    model_config = ConfigDict(extra="forbid", strict=True)


class _ExactRequest(Request):
    """A request whose JSON body keeps every digit of its numbers."""

    async def json(self) -> Any:
        return parse_json(await self.body())


class ExactRoute(APIRoute):
    """A route whose body keeps every digit of its numbers, which Starlette would read as floats.

    A GET ends when its client hangs up. Any other request goes on, since it may be a write.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            handling = handle(_ExactRequest(request.scope, request.receive))
            return await (unless_disconnected(handling, request.receive) if request.method == "GET" else handling)

        return handle_exactly


async def _caller(request: Request) -> Any:
    return request.scope["caller"]


async def _gateway(request: Request) -> Any:
    return request.app.state.gateway


CurrentCaller = Annotated[Caller, Depends(_caller)]
CurrentGateway = Annotated[Gateway, Depends(_gateway)]


def answer(value: Any) -> Response:
    return Response(encode(value), media_type="application/json")


def session_of(request: Request, named: str | None) -> str | None:
    return named or header(dict(request.scope["headers"]), b"x-reach-session")
