"""Puts a credential on a request, and only on one that goes to its hosts."""

import base64
from urllib.parse import unquote_plus

from yarl import URL

from agent_reach.channels.web.client import WebRequest
from agent_reach.channels.web.encoding import query_string
from agent_reach.config.credentials import CredentialSettings
from agent_reach.core.caller import Caller
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Say
from agent_reach.core.reply import NotSent
from agent_reach.results.secrets import Secrets


class Credential:
    def __init__(self, name: str, settings: CredentialSettings, secrets: Secrets, say: Say) -> None:
        self.name, self._settings, self._say = name, settings, say
        self._headers = dict(settings.headers)
        if settings.bearer:
            self._headers["Authorization"] = f"Bearer {settings.bearer}"
        if settings.basic:
            pair = base64.b64encode(f"{settings.basic.username}:{settings.basic.password}".encode()).decode()
            self._headers["Authorization"] = f"Basic {pair}"
            secrets.add(pair)
        for value in settings.secrets():
            secrets.add(value)

    def may_go_to(self, url: URL) -> bool:
        hosts = self._settings.hosts
        return hosts is None or any(host.matches(url.scheme, url.raw_host or "", url.port) for host in hosts)

    def vet(self, url: URL, trusted: bool) -> tuple[str, ...]:
        """Advice on a tool that would send it to `url`. One registered over HTTP is refused instead."""
        if not trusted and (self._settings.hosts is None or not self.may_go_to(url)):
            raise ConfigError(f'credential: "{self.name}" does not list {url.host} in its hosts')
        return (
            ()
            if self.may_go_to(url)
            else (f'the credential "{self.name}" does not list {url.host} in its hosts, so every call fails',)
        )

    async def apply(self, request: WebRequest, caller: Caller) -> None:
        """It replaces any header or query parameter of the same name. Raises NotSent."""
        if not self.may_go_to(request.url):
            raise NotSent("credential_host", self._say("credential_host", name=self.name, host=request.url.host))
        request.headers.update(self._headers)
        if query := self._settings.query:
            address, _, existing = str(request.url).partition("?")
            kept = [pair for pair in existing.split("&") if pair and unquote_plus(pair.partition("=")[0]) not in query]
            request.url = URL(f"{address}?{'&'.join([*kept, query_string(query)])}", encoded=True)
