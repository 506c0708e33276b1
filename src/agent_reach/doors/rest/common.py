"""What every group of routes shares."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response
from pydantic import BaseModel, ConfigDict

from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import encode
from agent_reach.doors.asgi import header
from agent_reach.gateway import Gateway


class Body(BaseModel):
    """Strict, so that `"approve": "no"` is refused rather than read as anything."""

    model_config = ConfigDict(extra="forbid", strict=True)


async def _caller(request: Request) -> Any:
    return request.scope["caller"]


async def _gateway(request: Request) -> Any:
    return request.app.state.gateway


Who = Annotated[Caller, Depends(_caller)]
TheGateway = Annotated[Gateway, Depends(_gateway)]


def answer(value: Any) -> Response:
    return Response(encode(value), media_type="application/json")


def session_of(request: Request, named: str | None) -> str | None:
    return named or header(dict(request.scope["headers"]), b"x-reach-session")
