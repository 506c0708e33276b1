"""Minimal ASGI helpers for the hot routes, with errors as `application/problem+json`."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, MutableMapping
from http import HTTPStatus
from typing import Any, TypeVar

from agent_reach.core.errors import (
    BadRequest,
    Conflict,
    Forbidden,
    NotFound,
    ProviderUnavailable,
    ReachError,
    StoreUnavailable,
    TooMany,
    Unauthorized,
)
from agent_reach.core.jsontext import MAX_DEPTH, decode, encode
from agent_reach.core.long_json import check_depth

T = TypeVar("T")
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]
Headers = dict[bytes, bytes]

MAX_REQUEST = 1 << 20
#: The key under which a request's scope gets its token's holder, once that is accepted.
TOKEN_HOLDER = "token_holder"
PROBLEM = "application/problem+json"
FOR_FRONT_ENDS = ("/v1/chat/completions", "/v1/models")
INTERNAL = "an internal error; the server's log has the details"


class TooLarge(ReachError):
    """Raised when a request's body is over `MAX_REQUEST`."""


class TooManyRequests(ReachError):
    """Raised when a caller has as many requests open as it may."""


_STATUSES = {
    BadRequest: 400,
    Unauthorized: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    TooManyRequests: 429,
    TooMany: 429,
    StoreUnavailable: 503,
    ProviderUnavailable: 503,
}


def status_of(error: ReachError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def problem(status: int, detail: str, path: str = "") -> bytes:
    """On a `path` for chat front ends it is also in OpenAI's form, the only one whose message they show."""
    detail = detail.encode(errors="replace").decode()
    fields = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return encode({**fields, **openai_error(status, detail)} if path.startswith(FOR_FRONT_ENDS) else fields)


def openai_error(status: int, detail: str) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": detail, "type": kind, "param": None, "code": HTTPStatus(status).name.lower()}}


async def respond(
    send: Send, status: int, body: bytes, media_type: bytes = b"application/json", more: Headers | None = None
) -> None:
    headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body))]
    if more:
        headers += more.items()
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def header(headers: Headers, name: bytes) -> str | None:
    try:
        return headers[name].decode() if name in headers else None
    except UnicodeDecodeError:
        raise BadRequest(f"the header {name.decode()} must be UTF-8") from None


async def read_body(headers: Headers, receive: Receive) -> bytes:
    body: bytes = b""
    too_large = int(headers.get(b"content-length", 0)) > MAX_REQUEST
    while not too_large:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise BadRequest("the request was cut off")
        body += bytes(message.get("body", b""))
        too_large = len(body) > MAX_REQUEST
        if not (too_large or message.get("more_body")):
            return body
    raise TooLarge(f"a request may have at most {MAX_REQUEST} bytes")


async def wait_for_disconnect(receive: Receive) -> None:
    """For a request whose body has been read."""
    while (await receive())["type"] != "http.disconnect":
        pass


async def unless_disconnected(work: Coroutine[Any, Any, T], receive: Receive) -> T:
    """Cancels the work if its client hangs up, so it must change nothing. For a request whose body has been read."""
    working = asyncio.create_task(work)
    racing = [working, asyncio.create_task(wait_for_disconnect(receive))]
    try:
        await asyncio.wait(racing, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in racing:
            each.cancel()
    if not working.done():
        await asyncio.gather(working, return_exceptions=True)
        raise BadRequest("the request was cut off")
    return working.result()


def parse_json(body: bytes) -> Any:
    try:
        value = decode(body.removeprefix(b"\xef\xbb\xbf"))
        if body.count(b"{") + body.count(b"[") > MAX_DEPTH:
            check_depth(value, MAX_DEPTH)
        return value
    except ValueError as error:
        raise BadRequest(f"the body must be JSON in UTF-8, nested at most {MAX_DEPTH} deep: {error}") from None


def replay_body(body: bytes, receive: Receive) -> Receive:
    """Hands a body that has been read to an application that expects to read it."""
    unread = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
