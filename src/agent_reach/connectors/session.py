"""`self.session`: the common part of aiohttp's client interface. Whoever runs the connector sends its requests."""

import asyncio
import json as jsonlib
from collections.abc import Awaitable, Callable, Coroutine, Generator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial, partialmethod
from typing import Any, Self
from urllib.parse import urlencode

from multidict import CIMultiDict

from agent_reach.connectors.numbers import read_number
from agent_reach.core.decoding import decode_text
from agent_reach.core.jsontext import as_text, encode
from agent_reach.web.headers import HEADER_LIMITS, REDIRECTS, SAFE_METHODS

_loads = partial(jsonlib.loads, parse_float=read_number)


@dataclass(slots=True)
class Omitted:
    """The names of the fields that a query or a form has no way to carry."""

    empty_lists: list[str] = field(default_factory=list)
    nulls: list[str] = field(default_factory=list)


@dataclass(slots=True)
class OutgoingRequest:
    """An HTTP request that a connector made, before the gateway has checked it."""

    method: str
    url: str
    headers: list[tuple[str, str]]
    follow: bool
    body: bytes
    omitted: Omitted


class SessionError(OSError):
    """Raised when a request failed or was not allowed, or `raise_for_status` met an error status."""

    def __init__(self, message: str, code: str = "failed", transient: bool = False, status: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.transient = transient
        self.status = status


class Response:
    """An HTTP response whose body has been read in full."""

    #: It is a redirect that aiohttp would have followed, so code written for that takes it for the final answer.
    _unfollowed = False

    def __init__(self, status: int, headers: list[tuple[str, str]], url: str, body: bytes) -> None:
        self.status = status
        self.headers = CIMultiDict(headers)
        self.url = url
        self._body = body

    @property
    def ok(self) -> bool:
        return self.status < 400 and not self._unfollowed

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "application/octet-stream").partition(";")[0].strip().lower()

    @property
    def charset(self) -> str | None:
        named = self.headers.get("Content-Type", "").lower().partition("charset=")[2]
        return named.partition(";")[0].strip(' "') or None

    def raise_for_status(self) -> None:
        if not self.ok:
            raise SessionError(f"HTTP {self.status}", str(self.status), self.status >= 500, self.status)

    async def read(self) -> bytes:
        return self._body

    async def text(self, encoding: str | None = None, errors: str = "strict") -> str:
        return decode_text(self._body, encoding or self.charset, errors=errors)

    async def json(
        self, *, encoding: str | None = None, loads: Callable[[str], Any] = _loads, content_type: Any = None
    ) -> Any:
        """None for an empty body. The reply's media type is not checked."""
        text = await self.text(encoding)
        return loads(text) if text.strip() else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """There is no connection to give back."""


Fetch = Callable[[OutgoingRequest], Awaitable[Response]]
#: How the call in progress reaches the network. It is unset where no gateway runs the connector.
current_fetch: ContextVar[Fetch] = ContextVar("carrier")


class _PendingRequest(Coroutine[Any, Any, Response]):
    """A request, for `await`, `async with` or a task."""

    def __init__(self, work: Coroutine[Any, Any, Response]) -> None:
        self._work = work

    def send(self, value: Any) -> Any:
        return self._work.send(value)

    def throw(self, *error: Any) -> Any:
        return self._work.throw(*error)

    def close(self) -> None:
        self._work.close()

    def __await__(self) -> Generator[Any, None, Response]:
        return self._work.__await__()

    async def __aenter__(self) -> Response:
        return await self._work

    async def __aexit__(self, *_: object) -> None:
        """The reply has been read already."""


class Session:
    """The HTTP client that a connector has as `self.session`. It holds no state and no connections."""

    def request(
        self,
        method: str,
        url: Any,
        *,
        params: Any = None,
        headers: Any = None,
        json: Any = None,
        data: Any = None,
        timeout: Any = None,
        allow_redirects: bool = True,
        raise_for_status: bool = False,
    ) -> _PendingRequest:
        """`data` is bytes, text or a form's fields. `timeout` is in seconds, or aiohttp's `ClientTimeout`."""
        address = str(url).partition("#")[0]
        omitted = Omitted()
        if params:
            query = params if isinstance(params, str) else _form(params, omitted)
            address += ("&" if "?" in address else "?") + query
        fields = CIMultiDict[Any](headers or {})
        body, media_type = _body(json, data, omitted)
        if media_type:
            fields.setdefault("Content-Type", media_type)
        pairs = [(str(name), as_text(value)) for name, value in fields.items()]
        request = OutgoingRequest(method.upper(), address, pairs, bool(allow_redirects), body, omitted)
        return _PendingRequest(_send(request, getattr(timeout, "total", timeout), raise_for_status))

    get = partialmethod(request, "GET")
    head = partialmethod(request, "HEAD", allow_redirects=False)
    options = partialmethod(request, "OPTIONS")
    post = partialmethod(request, "POST")
    put = partialmethod(request, "PUT")
    patch = partialmethod(request, "PATCH")
    delete = partialmethod(request, "DELETE")


async def _send(request: OutgoingRequest, seconds: float | None, strict: bool) -> Response:
    sending = current_fetch.get(_send_directly)(request)
    response = await (sending if seconds is None else _with_timeout(seconds, sending))
    response._unfollowed = request.follow and response.status in REDIRECTS
    if strict:
        response.raise_for_status()
    return response


async def _with_timeout(seconds: float, sending: Awaitable[Response]) -> Response:
    async with asyncio.timeout(seconds):
        return await sending


async def _send_directly(request: OutgoingRequest) -> Response:
    import aiohttp

    if request.omitted.empty_lists and request.method not in SAFE_METHODS:
        raise SessionError(f"{request.omitted.empty_lists[0]} is an empty list", "bad_request")
    options: dict[str, Any] = {"headers": request.headers, "data": request.body or None, **HEADER_LIMITS}
    try:
        async with aiohttp.request(request.method, request.url, allow_redirects=request.follow, **options) as reply:
            return Response(reply.status, list(reply.headers.items()), str(reply.url), await reply.read())
    except aiohttp.ClientError as error:
        raise SessionError(str(error)) from error


def _body(json: Any, data: Any, omitted: Omitted) -> tuple[bytes, str | None]:
    if json is not None and data is not None:
        raise ValueError("give json or data, not both")
    if json is not None:
        return encode(json), "application/json"
    if isinstance(data, str):
        return data.encode(), "text/plain; charset=utf-8"
    if isinstance(data, bytes | bytearray):
        return bytes(data), "application/octet-stream"
    return (b"", None) if data is None else (_form(data, omitted).encode(), "application/x-www-form-urlencoded")


def _form(fields: Any, omitted: Omitted) -> str:
    """A list repeats its name. None and an empty list are left out, and noted for the gateway to judge."""
    pairs = []
    for name, value in fields.items() if isinstance(fields, Mapping) else fields:
        is_list = isinstance(value, list | tuple | set | frozenset)
        items = [each for each in (value if is_list else [value]) if each is not None]
        if is_list and not items:
            omitted.empty_lists.append(str(name))
        elif len(items) < (len(value) if is_list else 1):
            omitted.nulls.append(str(name))
        pairs += [(name, as_text(each) if isinstance(each, bool) else each) for each in items]
    return urlencode(pairs)
