"""Opens websockets with aiohttp, which is imported only for them."""

from ssl import SSLContext

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from agent_reach.core.reply import MAX_REPLY
from agent_reach.web.framing import USER_AGENT
from agent_reach.web.headers import HEADER_LIMITS
from agent_reach.web.pool import KEEP_ALIVE_S, MAX_CONNECTIONS


class WebSockets:
    """Sends each handshake once, with no cookies and no redirects."""

    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, limit_per_host=MAX_CONNECTIONS, keepalive_timeout=KEEP_ALIVE_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": USER_AGENT},
            timeout=aiohttp.ClientTimeout(),
            middlewares=(_no_redirect,),
            **HEADER_LIMITS,
        )
        # aiohttp repeats a GET whose connection drops, and has no public switch for it.
        self._session._retry_connection = False

    async def open(
        self, url: URL, headers: CIMultiDict[str], tls: SSLContext | None
    ) -> aiohttp.ClientWebSocketResponse:
        return await self._session.ws_connect(
            url, headers=headers, ssl=tls or True, autoping=False, max_msg_size=MAX_REPLY
        )

    async def close(self) -> None:
        await self._session.close()


async def _no_redirect(request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Refuses a redirect of the handshake, which aiohttp would follow with the credential."""
    response = await handler(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.WSServerHandshakeError(response.request_info, (), status=response.status)
    return response
