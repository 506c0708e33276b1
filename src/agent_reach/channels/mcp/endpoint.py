"""A server's URL as one session reaches it: with the credential, the server's cookies, and its redirects."""

import asyncio
import base64
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from multidict import CIMultiDict
from yarl import URL

from agent_reach.core.caller import OWNER, Caller
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure, NotSent
from agent_reach.credentials.credential import OutboundCredential
from agent_reach.web.client import WebClient, WebRequest
from agent_reach.web.headers import REDIRECTS
from agent_reach.web.stream import WebStream

MAX_REDIRECTS = 20
MAX_COOKIES = 50
MAX_COOKIE = 8 << 10
_HEADERS = {
    "User-Agent": "agent-reach",
    "Accept": "application/json, text/event-stream",
    "Accept-Encoding": "identity",
    "Content-Type": "application/json",
}
_LEFT_AS_WRITTEN = "%/?:@!$&'()*+,;=[]|^"


@dataclass(slots=True)
class SessionIdentity:
    """As whom a session speaks to its server."""

    credential: OutboundCredential | None
    #: The owner stands for the shared identity. With None, the session shows no credential.
    caller: Caller | None = OWNER


class McpEndpoint:
    """Sends one session's HTTP requests. One is sent again only after a redirect, or a 401 to a token since renewed."""

    def __init__(self, url: str, headers: dict[str, str], identity: SessionIdentity, say: Translator) -> None:
        parsed = URL(url)
        written = urlsplit(url)
        self._url = URL.build(
            scheme=parsed.scheme,
            authority=parsed.host_port_subcomponent or "",
            path=quote(written.path or "/", _LEFT_AS_WRITTEN),
            query_string=quote(written.query, _LEFT_AS_WRITTEN),
            encoded=True,
        )
        #: Sent with each request.
        self.headers = CIMultiDict(_HEADERS)
        self.headers.update(headers)
        if parsed.user or parsed.password:
            login = f"{parsed.user or ''}:{parsed.password or ''}"
            self.headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        self._has_own_cookies = "Cookie" in self.headers
        self._cookies: dict[str, str] = {}
        self._identity = identity
        self._credential = identity.credential if identity.caller else None
        self._tls = identity.credential.ssl_context(self._caller) if identity.credential else None
        self._say = say
        self._web = WebClient()
        self._is_closed = False

    @property
    def _caller(self) -> Caller:
        return self._identity.caller or OWNER

    async def open(self, method: str, headers: dict[str, str], body: bytes | None, connect_s: float) -> WebStream:
        """The response, whose body is yet to be read. Raises NotSent or Unanswered."""
        url = self._url
        redirects = 0
        may_renew = True
        while True:
            request = WebRequest(method, url, self.headers.copy(), body, self._tls)
            request.headers.update(headers)
            token = await self._sign(request, connect_s) if self._credential else None
            if self._is_closed:
                raise NotSent("unreachable", self._say("source_down"), transient=True)
            response = await self._web.open(request, self._say, connect_timeout=connect_s)
            if "Set-Cookie" in response.headers:
                self._keep_cookies(response)
            if response.status < 300:
                return response
            if redirects < MAX_REDIRECTS and (target := _redirected(method, url, response)):
                url = target
                redirects += 1
            elif await self._has_new_token(response, token, may_renew=may_renew):
                may_renew = False
            else:
                return response
            response.drain()

    async def close(self) -> None:
        self._is_closed = True
        await self._web.close()

    async def _sign(self, request: WebRequest, wait_s: float) -> str | None:
        assert self._credential
        try:
            return await self._credential.apply(request, self._caller, wait_s=wait_s)
        except Failure as failure:
            raise _not_sent(failure) from None

    async def _has_new_token(self, response: WebStream, token: str | None, *, may_renew: bool) -> bool:
        """Renews here rather than in the pipeline, since the handshake and the listings carry the token too."""
        if self._credential is None:
            return False
        try:
            if response.status == 403:
                await self._step_up(self._credential, response)
            return response.status == 401 and may_renew and await self._credential.renew(self._caller, token)
        except BaseException as error:
            response.close()
            if isinstance(error, Failure):
                raise _not_sent(error) from None
            raise

    async def _step_up(self, credential: OutboundCredential, response: WebStream) -> None:
        """Raises NotSent, to have the person connect again, if the server names scopes that they were not asked for."""
        if accounts := credential.accounts_used_by(self._caller):
            said = ", ".join(response.headers.getall("WWW-Authenticate", ())).encode(errors="replace")
            if (scopes := await asyncio.to_thread(_scopes_wanted, said, str(self._url))) is not None:
                await accounts.ask_for_scopes(self._caller, scopes)

    def _keep_cookies(self, response: WebStream) -> None:
        """A load balancer may keep a session on one server by a cookie. All requests go to the one origin."""
        for header in response.headers.getall("Set-Cookie"):
            pair, *attributes = (part.strip() for part in header.split(";"))
            name, _, value = pair.partition("=")
            self._cookies.pop(name, None)
            is_wanted = value and "max-age=0" not in map(str.lower, attributes)
            if is_wanted and pair.isprintable() and len(pair) <= MAX_COOKIE and len(self._cookies) < MAX_COOKIES:
                self._cookies[name] = pair
        if not self._has_own_cookies:
            self.headers.popall("Cookie", None)
            if self._cookies:
                self.headers["Cookie"] = "; ".join(self._cookies.values())


def _scopes_wanted(challenge: bytes, url: str) -> tuple[str, ...] | None:
    """For a worker thread, since the SDK is slow to import."""
    import httpx2
    from mcp.client.oauth import Challenge

    found = Challenge.from_response(httpx2.Response(403, headers=[(b"WWW-Authenticate", challenge)]), url)
    return found.scopes if found else None


def _not_sent(failure: Failure) -> NotSent:
    return NotSent(failure.code, failure.message, transient=failure.transient, retry_after=failure.retry_after)


def _redirected(method: str, url: URL, response: WebStream) -> URL | None:
    """Where a redirect leads, if it keeps the method and the origin, or only moves from HTTP to HTTPS."""
    if response.status not in (REDIRECTS if method == "GET" else (307, 308)) or "Location" not in response.headers:
        return None
    try:
        target = url.join(URL(response.headers["Location"])).with_fragment(None)
        ways = ((url.scheme, url.port), (target.scheme, target.port))
    except ValueError:
        return None
    is_same = target.host == url.host and (ways[0] == ways[1] or ways == (("http", 80), ("https", 443)))
    return target if is_same and not (target.user or target.password) else None
