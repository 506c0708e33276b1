"""Where a document lives, which is as far as its references reach."""

import time
import urllib.request
from collections.abc import Collection
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from yarl import URL

from agent_reach.channels.web.signing import basic
from agent_reach.config.documents import read_text
from agent_reach.core.errors import ConfigError
from agent_reach.core.reply import MAX_REPLY

FETCH_TIMEOUT_S = 30
MAX_FETCHES = 500


class Folder:
    """A file's own folder and those below it, without the gateway's `private` files."""

    def __init__(self, path: Path, private: Collection[Path]) -> None:
        self._path, self._private = path.resolve(), [each.resolve() for each in private]
        self.files = {self._path}

    def first(self) -> tuple[str, str]:
        """The document's text, and the address from which its references count."""
        return read_text(self._path), self._path.as_uri()

    def read(self, address: str) -> tuple[str, str]:
        parts = urlsplit(address)
        if parts.scheme != "file" or parts.netloc:
            raise ConfigError("a local document cannot refer to a URL; save that file beside it")
        try:
            path = Path(urllib.request.url2pathname(parts.path)).resolve()
            if not path.is_relative_to(self._path.parent):
                raise ConfigError("it is outside the document's folder; move it there")
            if any(map(path.is_relative_to, self._private)):
                raise ConfigError("it is one of the gateway's own files")
            self.files.add(path)
            if not path.is_file() or path.stat().st_size > MAX_REPLY:
                raise ConfigError(f"there is no such file, or it is larger than {MAX_REPLY >> 20} MiB")
        except (OSError, RuntimeError, ValueError):
            raise ConfigError("it is not a path that can be read") from None
        return read_text(path), path.as_uri()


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
        self._seconds, self._bytes, self._fetches = float(FETCH_TIMEOUT_S), MAX_REPLY, 0

    def first(self) -> tuple[str, str]:
        return self._fetch(self.url)

    def read(self, address: str) -> tuple[str, str]:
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

    def _fetch(self, url: str) -> tuple[str, str]:
        deadline, body = time.monotonic() + self._seconds, bytearray()
        self._fetches += 1
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), self)
        try:
            self._hold_to_limits(deadline)
            with opener.open(self._request(url), timeout=self._seconds) as reply:
                while chunk := reply.read1(1 << 20):
                    body += chunk
                    self._bytes -= len(chunk)
                    self._hold_to_limits(deadline)
                return body.decode(reply.headers.get_content_charset("utf-8")).removeprefix("\ufeff"), reply.url
        except (OSError, ValueError, LookupError, HTTPException) as error:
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
