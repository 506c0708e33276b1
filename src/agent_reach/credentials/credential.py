"""Puts a credential on a request, and only on one that goes to its hosts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from ssl import SSLContext
from typing import Any

from yarl import URL

from agent_reach.core.caller import Caller, ExternalUser, User, scope_of
from agent_reach.core.errors import ConfigError
from agent_reach.core.hosts import is_loopback_host
from agent_reach.core.messages import Translator
from agent_reach.core.mistakes import Mistake
from agent_reach.core.model import within
from agent_reach.core.reply import NotSent
from agent_reach.credentials.bare_key import BareKey
from agent_reach.credentials.issuers import TokenFetcher
from agent_reach.credentials.oauth.accounts import ConnectedAccounts
from agent_reach.credentials.oauth.client import OAuthWeb
from agent_reach.credentials.oauth.exchange import TokenExchange
from agent_reach.credentials.oauth.keeper import TokenKeeper
from agent_reach.credentials.oauth.personal import Grant, PersonalTokens
from agent_reach.credentials.schemes import OAuth2, TokenPlacement
from agent_reach.credentials.secrets import Secrets
from agent_reach.credentials.settings import CredentialSettings, IdentitySettings, Tls
from agent_reach.credentials.signing import basic, put, sign, with_query
from agent_reach.credentials.tls import load_tls
from agent_reach.credentials.tokens import TokenCache
from agent_reach.web.client import WebClient, WebRequest, WebResponse

#: Within a tool's default timeout, so that a slow token server shows as "not sent".
TOKEN_WAIT_S = 5.0
#: The configuration's prefix, then a token that was pasted with a prefix of its own.
_TWO_PREFIXES = re.compile(r"([\w-]+) +((?:\1|Bearer|Token|Basic) +(\S+))", re.I)


@dataclass(frozen=True, slots=True)
class _Identity:
    """What a credential puts on a request for one user, or for everyone: headers, TLS and a fetched token."""

    settings: IdentitySettings
    headers: dict[str, str]
    tls: SSLContext | None
    token: TokenCache | None
    #: Where the token goes.
    send: TokenPlacement | None
    bare_key: BareKey | None = None
    #: In place of `token`, for a grant that gives each person their own.
    personal: PersonalTokens | None = None

    def header_names(self) -> list[str]:
        return [*self.headers, *(name for placement in self._placements() for name in placement.headers)]

    def query_names(self) -> list[str]:
        return [*self.settings.query, *(name for placement in self._placements() for name in placement.query)]

    def _placements(self) -> list[TokenPlacement]:
        placements = [self.send] if self.send else []
        if self.settings.hmac:
            placements.append(self.settings.hmac.send)
        return placements


class OutboundCredential:
    """A named credential, ready to authenticate requests to other systems as the right user."""

    def __init__(
        self,
        name: str,
        settings: CredentialSettings,
        secrets: Secrets,
        say: Translator,
        *,
        web: WebClient | None = None,
        folder: Path | None = None,
        unset: tuple[str, ...] = (),
        keeper: TokenKeeper | None = None,
        mcp_urls: tuple[str, ...] = (),
    ) -> None:
        """`web` fetches tokens, and the paths in `tls` start at `folder`. Raises ConfigError.

        `keeper` holds people's own tokens, and `mcp_urls` are the MCP sources that name this credential.
        """
        self.name = name
        #: The variables that it needs, and that have no value. While there is one, it goes on no request.
        self.unset = unset
        self._settings = settings
        self._secrets = secrets
        self._say = say
        self._web = web
        self._keeper = keeper
        self.mcp_urls = mcp_urls
        self._load_tls = cache(partial(load_tls, folder=folder or Path.cwd()))
        for value in () if unset else settings.secrets():  # or a bare prefix would be masked
            secrets.add(value)
        with within(f"credentials.{name}"):
            self._shared = self._identity(settings)
        self._own: dict[str, _Identity] = {}
        for user in settings.users:
            with within(f"credentials.{name}.users.{user}"):
                self._own[user] = self._identity(settings.identity_of(user))
        self.is_per_user = bool(self._own or self._shared.personal)
        personal = self._shared.personal
        #: Set if people connect their own accounts for it.
        self.accounts = personal if isinstance(personal, ConnectedAccounts) else None
        self._for_everyone = not self._own or settings.has_a_kind or bool(settings.tls and settings.tls.cert)
        names = {each.lower(): each for one in (*self._own.values(), self._shared) for each in one.header_names()}
        #: Every header that `apply` may set, for any caller.
        self.header_names = tuple(names.values())
        self.query_names = {each for one in (*self._own.values(), self._shared) for each in one.query_names()}

    @property
    def is_shared(self) -> bool:
        """Whether it serves a caller who has nothing of their own."""
        return self._for_everyone and self._shared.personal is None

    async def check(self, caller: Caller) -> None:
        """Raises NotSent if this caller lacks the account or the access token that their grant needs."""
        if personal := self._of(caller).personal:
            await personal.check(caller, TOKEN_WAIT_S)

    def accounts_used_by(self, caller: Caller) -> ConnectedAccounts | None:
        """None too for a user whose entry in `users` wins."""
        return self.accounts if self._of(caller).personal else None

    async def account_of(self, caller: Caller) -> str | None:
        """A key for who the caller is at the other system; None for the shared identity. Raises NotSent."""
        identity = self._usable_by(caller)
        if identity.personal:
            return await identity.personal.account_of(caller)
        return None if identity is self._shared else f"user {caller.user_name}"

    async def holders(self) -> list[Caller]:
        """A few callers whom it can authenticate while they are away. Raises NotSent."""
        listed = [Caller(User.model_construct(name=name)) for name in list(self._own)[:3]]
        return [*listed, *(await self._shared.personal.holders() if self._shared.personal else ())]

    def may_go_to(self, url: URL) -> bool:
        hosts = self._settings.hosts
        return hosts is None or any(host.matches(url.scheme, url.raw_host or "", url.port) for host in hosts)

    def vet(self, url: URL, trusted: bool) -> tuple[str, ...]:
        """Warnings for a tool that would send this credential to `url`. Raises ConfigError if it is untrusted."""
        if not trusted and (self._settings.hosts is None or not self.may_go_to(url)):
            raise ConfigError.of(Mistake(("credential",), "key_other_host", {"name": self.name, "host": url.host}))
        if not self.may_go_to(url):
            return (f'the credential "{self.name}" does not list {url.host} in its hosts, so every call fails',)
        if self._shared.personal and not self._may_carry_own_token(url):
            return (self._say("credential_plain", name=self.name, host=url.host),)
        if self._settings.tls and url.scheme in ("http", "ws"):
            return (f'the credential "{self.name}" has tls, which does nothing over {url.scheme}://',)
        return ()

    def ssl_context(self, caller: Caller) -> SSLContext | None:
        return self._of(caller).tls

    def tls_of(self, caller: Caller) -> Tls | None:
        """The files themselves, for a library that takes no SSLContext."""
        return self._of(caller).settings.tls

    async def apply(
        self,
        request: WebRequest,
        caller: Caller,
        *,
        wait_s: float = TOKEN_WAIT_S,
        scope: Callable[[], dict[str, Any]] | None = None,
    ) -> str | None:
        """Gives what `renew` may replace, having waited at most `wait_s` for a fetched token. Raises NotSent.

        It replaces any header or query parameter of the same name. Call it last, since it may sign the request.
        `scope` gives what templates see of the call; without it they see only the caller.
        """
        if self.unset:
            raise NotSent("variable_unset", self._say("variable_unset", names=self._say("comma").join(self.unset)))
        if not self.may_go_to(request.url):
            raise NotSent("credential_host", self._say("credential_host", name=self.name, host=request.url.host))
        identity = self._usable_by(caller)
        token = await identity.token.get(wait_s) if identity.token else None
        if identity.personal:
            if not self._may_carry_own_token(request.url):
                raise NotSent("credential_host", self._say("credential_plain", name=self.name, host=request.url.host))
            token = await identity.personal.get(caller, wait_s)
        request.ssl = identity.tls
        request.headers.update(identity.headers)
        if identity.bare_key:
            token = identity.bare_key.header
            request.headers["Authorization"] = token
        request.url = with_query(request.url, identity.settings.query)
        if identity.send or identity.settings.hmac:
            self._fill(identity, request, {**(scope() if scope else scope_of(caller)), "token": token})
        return token

    def note(self, caller: Caller, token: str, response: WebResponse) -> None:
        """Takes in the response to a request for which `apply` gave `token`."""
        if bare_key := self._of(caller).bare_key:
            bare_key.note(token, response)

    async def renew(self, caller: Caller, token: str | None) -> bool:
        """Drops a token that was refused. Returns whether the next `apply` will send another."""
        identity = self._of(caller)
        if identity.bare_key and token:
            return identity.bare_key.header != token
        if token and identity.personal:
            identity.personal.drop(caller, token)
        elif token and identity.token:
            identity.token.drop(token)
        return bool(token and (identity.personal or identity.token))

    def _may_carry_own_token(self, url: URL) -> bool:
        """A person's token goes in the clear only within this machine, or to a host that is listed with that scheme."""
        host = url.raw_host or ""
        if url.scheme in ("https", "wss") or is_loopback_host(host):
            return True
        return any(each.scheme and each.matches(url.scheme, host, url.port) for each in self._settings.hosts or ())

    def _usable_by(self, caller: Caller) -> _Identity:
        identity = self._of(caller)
        if identity is self._shared and not self._for_everyone:
            raise NotSent("credential_user", self._say("credential_user", name=self.name))
        return identity

    def _of(self, caller: Caller) -> _Identity:
        """The caller's identity. An external user gets the shared one, since an agent can give them any name."""
        if caller.user is None or isinstance(caller.user, ExternalUser):
            return self._shared
        return self._own.get(caller.user.name_among(self._own) or "", self._shared)

    def _fill(self, identity: _Identity, request: WebRequest, scope: dict[str, Any]) -> None:
        try:
            if identity.send:
                put(identity.send, request, scope, self._say)
            if identity.settings.hmac:
                sign(identity.settings.hmac, request, scope, self._say)
        except ValueError as error:
            raise NotSent("credential_unfit", self._say("credential_unfit", name=self.name, why=error)) from None

    def _identity(self, settings: IdentitySettings) -> _Identity:
        headers = dict(settings.headers)
        if settings.bearer:
            headers["Authorization"] = f"Bearer {settings.bearer}"
        if settings.basic:
            headers["Authorization"] = basic(settings.basic.username, settings.basic.password)
            self._secrets.add(headers["Authorization"].removeprefix("Basic "))
        for name, value in headers.items():
            if name.lower() == "authorization" and (pasted := _TWO_PREFIXES.fullmatch(value)):
                headers[name] = pasted[2]
                self._secrets.add(pasted[3])
        tls = self._load_tls(settings.tls) if settings.tls else None
        if settings.oauth2 and settings.oauth2.is_per_user:
            personal = self._personal(settings.oauth2, tls)
            return _Identity(settings, headers, tls, None, settings.oauth2.send, personal=personal)
        if fetched := settings.oauth2 or settings.login:
            fetcher = TokenFetcher(self.name, fetched, self._secrets, self._say, self._web, tls)
            return _Identity(settings, headers, tls, TokenCache(fetcher), fetched.send)
        key = next((value for name, value in headers.items() if name.lower() == "authorization"), "")
        is_bare = self._settings.find_prefix and bool(key) and " " not in key and not settings.hmac
        return _Identity(settings, headers, tls, None, None, BareKey(key) if is_bare else None)

    def _personal(self, oauth: OAuth2, tls: SSLContext | None) -> PersonalTokens:
        assert self._keeper, "only a gateway has per-user grants"
        if len(self.mcp_urls) > 1:
            raise ConfigError("a person's token is for one MCP server, so give each source a credential of its own")
        if not (oauth.token_url or self.mcp_urls):
            raise ConfigError("oauth2: needs authorize_url and token_url, unless an MCP source names this credential")
        web = OAuthWeb(self._keeper.web, self._say, tls)
        grant = Grant(self.name, oauth, next(iter(self.mcp_urls), None), self._keeper, web, self._secrets)
        return ConnectedAccounts(grant) if oauth.grant == "authorization_code" else TokenExchange(grant)
