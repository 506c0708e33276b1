"""An HTTP client that connects only to addresses that it has checked, so a name cannot change in between."""

import socket

import aiohttp
from aiohttp.abc import ResolveResult

from agent_reach.core.domains import Domains
from agent_reach.core.messages import Translator
from agent_reach.core.reply import NotSent
from agent_reach.web.client import KEEP_ALIVE_S, MAX_CONNECTIONS, WebClient
from agent_reach.web.headers import HEADER_LIMITS


class _AllowedAddressResolver(aiohttp.ThreadedResolver):
    """A DNS resolver that returns only the addresses that `allowed_domains` permits."""

    def __init__(self, domains: Domains, scheme: str, say: Translator) -> None:
        super().__init__()
        self._domains = domains
        self._scheme = scheme
        self._say = say

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        allowed = [each for each in found if self._domains.may_connect(self._scheme, host, port, each["host"])]
        if not allowed:
            raise NotSent("not_allowed", self._say("connector_address", host=host))
        return allowed


class PinnedClient(WebClient):
    """An HTTP client for one connector and one scheme.

    It shares no connections, since each was checked against this connector's `allowed_domains`.
    """

    def __init__(self, domains: Domains, scheme: str, say: Translator) -> None:
        super().__init__()
        self._rules = domains, scheme, say

    def start(self) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(
            limit=MAX_CONNECTIONS, keepalive_timeout=KEEP_ALIVE_S, resolver=_AllowedAddressResolver(*self._rules)
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "agent-reach"},
            **HEADER_LIMITS,
        )
        self._session._retry_connection = False  # as in the base class
        return self._session
