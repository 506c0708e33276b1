"""Fetches a description of a service while the configuration loads. It blocks."""

import time
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple

from yarl import URL

from agent_reach.core.decoding import NotText, decode_text
from agent_reach.core.errors import ConfigError
from agent_reach.core.reply import MAX_REPLY
from agent_reach.credentials.signing import basic

FETCH_TIMEOUT_S = 30
MAX_FETCHES = 500


class FetchedDocument(NamedTuple):
    content: bytes
    charset: str | None
    #: After any redirect.
    url: str


class Site(urllib.request.HTTPRedirectHandler):
    """A URL's own origin. All that is fetched from it shares one limit of size and one of time."""

    def __init__(self, source: str) -> None:
        try:
            url = URL(source)
            self._origin = _origin(source)
        except ValueError:
            raise ConfigError("is not a valid URL") from None
        self.url = str(url.with_user(None))
        self.files: set[Path] = set()
        self._login = basic(url.user, url.password or "") if url.user else None
        self._seconds = float(FETCH_TIMEOUT_S)
        self._bytes = MAX_REPLY
        self._fetches = 0

    def first(self) -> tuple[str, str]:
        """The document's text, and the address from which its references count."""
        return self.read(self.url)

    def read(self, address: str) -> tuple[str, str]:
        content, charset, url = self.fetch(address)
        try:
            return decode_text(content, charset), url
        except NotText as error:
            raise ConfigError(f"{error}; serve it as UTF-8, or with its charset") from None

    def fetch(self, address: str) -> FetchedDocument:
        if _origin(address) != self._origin:
            raise ConfigError("it is outside the document's origin")
        return self._fetch(str(URL(address)))

    def redirect_request(self, request: Any, *answer: Any) -> urllib.request.Request | None:
        """Only the configured URL may lead to another origin, and the password does not go with it."""
        onward = super().redirect_request(request, *answer)
        if onward and _origin(onward.full_url) == self._origin:
            return self._request(onward.full_url)
        if self._fetches > 1 or (onward and onward.type not in ("http", "https")):
            raise ConfigError("it is redirected outside the document's origin")
        return onward

    def _request(self, url: str) -> urllib.request.Request:
        request = urllib.request.Request(url)
        if self._login:
            request.add_unredirected_header("Authorization", self._login)
        return request

    def _fetch(self, url: str) -> FetchedDocument:
        deadline = time.monotonic() + self._seconds
        body = bytearray()
        self._fetches += 1
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), self)
        try:
            self._hold_to_limits(deadline)
            with opener.open(self._request(url), timeout=self._seconds) as reply:
                while chunk := reply.read1(1 << 20):
                    body += chunk
                    self._bytes -= len(chunk)
                    self._hold_to_limits(deadline)
                return FetchedDocument(bytes(body), reply.headers.get_content_charset(), reply.url)
        except (OSError, ValueError, HTTPException) as error:
            raise ConfigError(f"cannot be fetched: {error}") from None
        finally:
            self._seconds = deadline - time.monotonic()

    def _hold_to_limits(self, deadline: float) -> None:
        if self._bytes < 0 or self._fetches > MAX_FETCHES or time.monotonic() >= deadline:
            limits = f"{MAX_REPLY >> 20} MiB, {MAX_FETCHES} files and {FETCH_TIMEOUT_S} s"
            raise ConfigError(f"cannot be fetched within the limits of {limits}")


def _origin(address: str) -> tuple[str, str | None, int | None]:
    url = URL(address)
    return url.scheme, url.raw_host, url.port
