"""Sends one HTTP request, once, and says exactly how far it got."""

import asyncio
import math
from dataclasses import dataclass, field
from ssl import SSLContext
from typing import TYPE_CHECKING

from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, NotSent, Unanswered
from agent_reach.web.headers import HEADER_LIMITS

if TYPE_CHECKING:
    import aiohttp

#: Below the five seconds after which common servers close an idle connection. A write that meets such a close
#: is `unknown`, which a person must resolve.
KEEP_ALIVE_S = 4
MAX_CONNECTIONS = 512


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
    """A pool of connections, with no cookies, no redirects and no retries."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def send(
        self, request: WebRequest, say: Translator, *, connect_timeout: float, deadline: float | None = None
    ) -> WebResponse:
        """Raises NotSent or Unanswered. Past `deadline`, in loop time, a body that is still arriving is given up."""
        import aiohttp

        session = self.start()
        timeout = aiohttp.ClientTimeout(connect=connect_timeout, ceil_threshold=math.inf)
        host = request.url.host_port_subcomponent
        try:
            response = await session.request(
                request.method,
                request.url,
                headers=request.headers,
                data=request.body,
                allow_redirects=False,
                timeout=timeout,
                ssl=request.ssl or True,
                skip_auto_headers=("Content-Type",) if request.body is None and request.method != "GET" else None,
            )
        except aiohttp.ClientSSLError:
            raise NotSent("tls", say("untrusted", host=host)) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL):
            raise NotSent("unreachable", say("unreachable", host=host), transient=True) from None
        except (aiohttp.ClientError, OSError):
            raise Unanswered("connection_lost", say("connection_lost"), transient=True) from None
        try:
            return WebResponse(response.status, response.headers, await _read(response, say, deadline))
        except Unanswered as problem:
            return WebResponse(response.status, response.headers, None, problem)
        finally:
            response.release()  # which closes a connection that was not read to its end

    async def upgrade(self, request: WebRequest) -> "aiohttp.ClientWebSocketResponse":
        """Opens a websocket, whose pings the caller answers. Raises aiohttp's errors."""
        import aiohttp

        pool = self.start()
        async with aiohttp.ClientSession(
            connector=pool.connector,
            connector_owner=False,
            cookie_jar=pool.cookie_jar,
            headers=pool.headers,
            timeout=aiohttp.ClientTimeout(),
            middlewares=(_no_redirect,),
            **HEADER_LIMITS,
        ) as session:
            session._retry_connection = False
            return await session.ws_connect(
                request.url, headers=request.headers, ssl=request.ssl or True, autoping=False, max_msg_size=MAX_REPLY
            )

    def start(self) -> "aiohttp.ClientSession":
        """Gives the session, which is made on first use."""
        if self._session:
            return self._session
        import aiohttp

        connector = aiohttp.TCPConnector(limit=0, limit_per_host=MAX_CONNECTIONS, keepalive_timeout=KEEP_ALIVE_S)
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "agent-reach"},
            **HEADER_LIMITS,
        )
        # aiohttp repeats a PUT or a DELETE whose connection drops, and has no public switch for it.
        self._session._retry_connection = False
        return self._session

    async def close(self) -> None:
        session = self._session
        self._session = None
        if session:
            await session.close()


async def _no_redirect(
    request: "aiohttp.ClientRequest", handler: "aiohttp.ClientHandlerType"
) -> "aiohttp.ClientResponse":
    """Refuses a redirect of a websocket's handshake, which aiohttp would follow with the credential."""
    import aiohttp

    response = await handler(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.WSServerHandshakeError(response.request_info, (), status=response.status)
    return response


async def _read(response: "aiohttp.ClientResponse", say: Translator, deadline: float | None) -> bytes:
    import aiohttp

    too_large = response.method != "HEAD" and (response.content_length or 0) > MAX_REPLY
    chunks = []
    size = 0
    stream = response.content
    try:
        while not too_large and not stream.at_eof():
            if not (chunk := stream.read_nowait()):
                async with asyncio.timeout_at(deadline):
                    chunk = await stream.readany()
            chunks.append(chunk)
            size += len(chunk)
            too_large = size > MAX_REPLY
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
        raise Unanswered("connection_lost", say("cut_off"), transient=True) from None
    if too_large:
        response.close()
        raise Unanswered("too_large", say("too_large", limit=MAX_REPLY >> 20))
    return b"".join(chunks)
