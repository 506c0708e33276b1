"""Sends a connector's HTTP requests: checks each hop, adds the credential, and masks secrets in the reply."""

import asyncio
import re
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from multidict import CIMultiDict
from yarl import URL

from agent_reach.channels.base import Context, Request
from agent_reach.channels.shared.exchange import MAX_REDIRECTS
from agent_reach.connectors.evidence import RequestEvidence
from agent_reach.connectors.session import OutgoingRequest, Response, SessionError
from agent_reach.core.domains import Domains
from agent_reach.core.reply import LARGE, MAX_REPLY, Failure, NotSent
from agent_reach.credentials.credential import OutboundCredential
from agent_reach.web.client import WebClient, WebRequest, WebResponse
from agent_reach.web.headers import REDIRECTS, SAFE_METHODS

_METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
#: These choose the server, frame the message, or would have it encoded in a way that cannot be scrubbed.
_RESERVED_HEADERS = {
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "te",
    "expect",
    "accept-encoding",
}
_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_PLACEHOLDER = re.compile(r"<reach-credential:([^<>]*)>")
#: Asks for a credential that has no header of its own, such as a key in the query. It is never sent.
_MARKER = "X-Reach-Credential"


class Egress:
    """One connector's network policy and HTTP clients. With no `domains`, it may reach any host."""

    def __init__(self, context: Context, domains: Domains | None, credential: OutboundCredential | None) -> None:
        self.context = context
        self.domains = domains
        self.credential = credential
        self._clients: dict[str, WebClient] = {}
        #: The list is fixed, and so is its answer for an origin. What a name resolves to is checked on connecting.
        self._may_try = lru_cache(8)(self._judge)

    def placeholders(self) -> dict[str, str]:
        names = (self.credential.header_names or [_MARKER]) if self.credential else []
        return {name: f"<reach-credential:{name}>" for name in names}

    def client(self, url: URL) -> WebClient:
        """The client for this URL. Raises NotSent if the URL is not allowed."""
        say = self.context.say
        if url.scheme not in ("http", "https") or not url.raw_host or url.user or url.password:
            raise NotSent("bad_request", say("connector_url"))
        if self.domains is None:
            return self.context.web
        if not self._may_try(url.scheme, url.raw_host, url.port):
            raise NotSent("not_allowed", say("connector_domain", host=url.origin()))
        if url.scheme not in self._clients:
            # It shares no connections, since each was checked against this connector's `allowed_domains`.
            self._clients[url.scheme] = WebClient(partial(self._allowed_addresses, self.domains, url.scheme))
        return self._clients[url.scheme]

    async def close(self) -> None:
        for client in list(self._clients.values()):
            await client.close()

    def _judge(self, scheme: str, host: str, port: int | None) -> bool:
        return self.domains is None or self.domains.may_try(scheme, host, port)

    def _allowed_addresses(self, domains: Domains, scheme: str, host: str, port: int, found: list[str]) -> list[str]:
        """The client connects to these very addresses, so a name cannot change after it is checked."""
        allowed = [address for address in found if domains.may_connect(scheme, host, port, address)]
        if not allowed:
            raise NotSent("not_allowed", self.context.say("connector_address", host=host))
        return allowed


class CallEgress:
    """Sends the HTTP requests of one call under the connector's `Egress`, and records them as evidence."""

    def __init__(self, egress: Egress, request: Request, *, writes: bool) -> None:
        self._egress = egress
        self._request = request
        self._writes = writes
        self._say = egress.context.say
        self._connect_by = asyncio.get_running_loop().time() + request.connect_timeout
        self.evidence = RequestEvidence()

    async def fetch(self, outgoing: OutgoingRequest) -> Response:
        secrets = self._egress.context.secrets
        try:
            self._check_omitted(outgoing)
            first = self._message(outgoing)
            message = first
            response = await self._hop(message)
            for _ in range(MAX_REDIRECTS if outgoing.follow else 0):
                if not (onward := self._redirected(message, response)):
                    break
                message = onward
                response = await self._hop(onward)
            if response.problem:
                raise response.problem
        except Failure as failure:
            self.evidence.retry_after = failure.retry_after  # as from the server that gives tokens
            raise SessionError(secrets.text(failure.message), failure.code, failure.transient) from None
        except ValueError:
            raise SessionError(self._say("connector_url"), "bad_request") from None
        self.evidence.ended(first, message, response, follow=outgoing.follow)
        body = response.body or b""
        body = await asyncio.to_thread(secrets.binary, body) if len(body) > LARGE else secrets.binary(body)
        headers = [[str(name), value.encode(errors="replace").decode()] for name, value in response.headers.items()]
        headers, url = secrets.scrub([headers, str(message.url)])
        return Response(response.status, [(name, value) for name, value in headers], url, body)

    def _check_omitted(self, outgoing: OutgoingRequest) -> None:
        """Refuses a request from which an empty list or a null was dropped, since that changes its meaning.

        Code often writes None or [] for an argument that was not given. So they are refused where the caller gave one,
        and an empty list also wherever the request changes something.
        """
        request = self._request
        omitted = outgoing.omitted
        if not (omitted.empty_lists or omitted.nulls):
            return
        given = [value for name, value in request.args.items() if name not in request.defaulted]
        changes = self._writes and outgoing.method not in SAFE_METHODS
        if omitted.empty_lists and (changes or _holds(given, [])):
            raise NotSent("bad_request", self._say("connector_empty_list", name=omitted.empty_lists[0][:100]))
        if omitted.nulls and self._writes and _holds(given, None):
            raise NotSent("bad_request", self._say("connector_null", name=omitted.nulls[0][:100]))

    def _message(self, outgoing: OutgoingRequest) -> WebRequest:
        if outgoing.method not in _METHODS:
            raise NotSent("bad_request", self._say("connector_method", methods=", ".join(_METHODS)))
        if len(outgoing.body) > MAX_REPLY:
            raise NotSent("too_large", self._say("connector_request_size", limit=MAX_REPLY >> 20))
        headers = CIMultiDict[str]()
        for name, value in outgoing.headers:
            if not _NAME.fullmatch(name) or _CONTROL.search(value):
                raise NotSent("bad_request", self._say("connector_header"))
            if name.lower() not in _RESERVED_HEADERS:
                headers.add(name, value)
        if self._request.traceparent:
            headers["traceparent"] = self._request.traceparent
        return WebRequest(outgoing.method, URL(outgoing.url), headers, outgoing.body or None)

    async def _hop(self, message: WebRequest) -> WebResponse:
        """Sends one request, and once more with a new token after a 401. Rerunning the call would repeat the others."""
        client = self._egress.client(message.url)
        credential = self._egress.credential
        ready, token = await self._with_credential(message)
        response = await self._send(client, ready)
        if response.status == 401 and token and credential and await credential.renew(self._request.caller, token):
            response = await self._send(client, (await self._with_credential(message))[0])
        return response

    async def _with_credential(self, message: WebRequest) -> tuple[WebRequest, str | None]:
        credential = self._egress.credential
        held = [(name, value) for name, value in message.headers.items() if _PLACEHOLDER.search(value)]
        if not (held and credential):
            return message, None
        ready = WebRequest(message.method, message.url, _without_placeholders(message.headers), message.body)
        token = await credential.apply(ready, self._request.caller, wait_s=self._left(), scope=self._request.scope)
        real = ready.headers.copy()
        for name, value in held:
            if swapped := _PLACEHOLDER.sub(lambda found: real.get(found[1], ""), value):
                ready.headers[name] = swapped
        return ready, token

    async def _send(self, client: WebClient, message: WebRequest) -> WebResponse:
        self.evidence.sending(message.method)
        try:
            response = await client.send(message, self._say, connect_timeout=self._left())
        except NotSent:
            self.evidence.not_sent(message.method)
            raise
        self.evidence.answered(message.method, response)
        return response

    def _left(self) -> float:
        return max(self._connect_by - asyncio.get_running_loop().time(), 0.01)

    def _redirected(self, message: WebRequest, response: WebResponse) -> WebRequest | None:
        """The request that follows a redirect, if any. No write is resent, and no credential goes to another origin."""
        status = response.status
        here = message.url
        if status not in REDIRECTS or "Location" not in response.headers:
            return None
        target = here.join(URL(response.headers["Location"])).with_fragment(None)
        onward = replace(message, url=target, headers=message.headers.copy())
        if (status == 303 and message.method != "HEAD") or (status < 303 and message.method == "POST"):
            onward.method = "GET"
            onward.body = None
            onward.headers.popall("Content-Type", None)
        if self._writes and onward.method not in ("GET", "HEAD"):
            return None
        if (target.scheme, target.host, target.port) != (here.scheme, here.host, here.port):
            onward.headers = _without_placeholders(onward.headers)
            for name in ("Authorization", "Cookie"):
                onward.headers.popall(name, None)
        return onward


def _holds(value: Any, wanted: Any) -> bool:
    """Whether it is a member, at any depth."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(member == wanted or _holds(member, wanted) for member in members)


def _without_placeholders(headers: CIMultiDict[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if not _PLACEHOLDER.search(value))
