"""Sends one HTTP request, once, and says exactly how far it got."""

import asyncio
from dataclasses import dataclass, field
from ssl import SSLContext, SSLError
from typing import TYPE_CHECKING

from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from agent_reach.core.messages import Translator
from agent_reach.core.reply import NotSent, Unanswered
from agent_reach.web.dialer import AddressFilter, Dialer
from agent_reach.web.framing import request_head
from agent_reach.web.headers import SAFE_METHODS
from agent_reach.web.pool import OriginPool
from agent_reach.web.stream import WebStream

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse

    from agent_reach.web.websockets import WebSockets

#: How often idle connections are checked for their age.
_SWEEP_S = 1


@dataclass(slots=True)
class WebRequest:
    """An HTTP request that is ready to send. A credential edits it in place."""

    method: str
    #: Already encoded; it is sent as it is.
    url: URL
    headers: CIMultiDict[str] = field(default_factory=CIMultiDict)
    body: bytes | None = None
    #: A private authority or a client certificate. Without it, the system's authorities are trusted.
    ssl: SSLContext | None = None


@dataclass(slots=True)
class WebResponse:
    """An HTTP response with its whole body, or with the reason why the body is missing."""

    status: int
    headers: CIMultiDictProxy[str]
    #: None when the status arrived but the body did not.
    body: bytes | None
    #: Why there is no body.
    problem: Unanswered | None = None
    #: The last redirect's `Location`, if one led here.
    reached_by: str | None = None


class WebClient:
    """Pools of HTTP/1.1 connections, with no cookies, no redirects and no retries.

    A request is not sent if it fails before its one write to a connection, and unanswered if it fails after.
    """

    def __init__(self, address_filter: AddressFilter | None = None) -> None:
        self._dialer = Dialer(address_filter)
        self._pools: dict[tuple[str, str, SSLContext | None], OriginPool] = {}
        self._sweeper: asyncio.TimerHandle | None = None
        self._websockets: WebSockets | None = None

    async def send(
        self, request: WebRequest, say: Translator, *, connect_timeout: float, deadline: float | None = None
    ) -> WebResponse:
        """Raises NotSent or Unanswered. Past `deadline`, in loop time, a body that is still arriving is given up."""
        stream = await self.open(request, say, connect_timeout=connect_timeout)
        try:
            return WebResponse(stream.status, stream.headers, await stream.read_all(deadline))
        except Unanswered as problem:
            return WebResponse(stream.status, stream.headers, None, problem)
        except TimeoutError:
            cut_off = Unanswered("connection_lost", say("cut_off"), transient=True)
            return WebResponse(stream.status, stream.headers, None, cut_off)
        finally:
            stream.close()

    async def open(self, request: WebRequest, say: Translator, *, connect_timeout: float) -> WebStream:
        """Returns once the headers have arrived, and the caller closes the stream. Raises NotSent or Unanswered."""
        try:
            pool = self._pool(request)
        except ValueError:
            host = request.url.raw_authority.rpartition("@")[2]
            raise NotSent("unreachable", say("unreachable", host=host), transient=True) from None
        try:
            head = request_head(request.method, request.url, pool.host, request.headers, request.body)
        except ValueError:
            raise NotSent("bad_request", say("request_text")) from None
        try:
            connection = await pool.acquire(connect_timeout, probes=request.method not in SAFE_METHODS)
        except SSLError:
            raise NotSent("tls", say("untrusted", host=pool.host)) from None
        except (OSError, ValueError):
            raise NotSent("unreachable", say("unreachable", host=pool.host), transient=True) from None
        try:
            response = connection.send(request.method, head, request.body)
            while not response.status:
                if response.is_broken:
                    raise Unanswered("connection_lost", say("connection_lost"), transient=True)
                await connection.arrival()
        except BaseException:
            pool.release(connection, may_reuse=False)
            raise
        asked_to_close = "close" in request.headers.get("Connection", "").lower()
        return WebStream(response, connection, pool, say, may_reuse=not asked_to_close)

    async def upgrade(self, request: WebRequest) -> "ClientWebSocketResponse":
        """Opens a websocket, whose pings the caller answers. Raises aiohttp's errors."""
        if self._websockets is None:
            from agent_reach.web.websockets import WebSockets

            self._websockets = WebSockets()
        return await self._websockets.open(request.url, request.headers, request.ssl)

    async def close(self) -> None:
        """Ends every connection. The client can be used again."""
        if self._sweeper:
            self._sweeper.cancel()
            self._sweeper = None
        self._dialer.close()
        while self._pools:
            self._pools.popitem()[1].close()
        await asyncio.sleep(0)  # a transport closes its socket in the loop's next turn
        if websockets := self._websockets:
            self._websockets = None
            await websockets.close()

    def _pool(self, request: WebRequest) -> OriginPool:
        url = request.url
        key = (url.scheme, url.raw_authority, request.ssl)
        pool = self._pools.get(key)
        if pool is None:
            pool = OriginPool(url, request.ssl, self._dialer)
            self._pools[key] = pool
            self._sweeper = self._sweeper or asyncio.get_running_loop().call_later(_SWEEP_S, self._sweep)
        return pool

    def _sweep(self) -> None:
        for key, pool in list(self._pools.items()):
            pool.close_expired()
            if pool.is_unused:
                del self._pools[key]
        self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_S, self._sweep) if self._pools else None
