"""Loads a service's description (OpenAPI or WSDL) and the documents that it refers to.

References are confined: those of a file to its folder, and those of a URL to its origin. Loading happens while the
configuration is read, so everything here blocks, and raises ConfigError.
"""

import time
import urllib.request
from abc import ABC, abstractmethod
from collections.abc import Collection
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from yarl import URL

from agent_reach.core.decoding import NotText, decode_text
from agent_reach.core.errors import ConfigError
from agent_reach.core.files import read_text
from agent_reach.core.reply import MAX_REPLY
from agent_reach.credentials.signing import basic

FETCH_TIMEOUT_S = 30
MAX_FETCHES = 500


class RawDocument(NamedTuple):
    """A document's bytes, for a format that decodes them itself, as XML does."""

    content: bytes
    charset: str | None
    #: Its path, or its URL after any redirect.
    location: str


class TextDocument(NamedTuple):
    """A document's decoded text."""

    text: str
    #: The URI against which its references are resolved.
    base_uri: str


class FileStamp(NamedTuple):
    """A file's change time and size, which show whether it has been edited."""

    changed_ns: int
    size: int


class OutsideFolder(ConfigError):
    """A reference from a local document to a URL, or to a file outside the document's folder."""


class FileTooLarge(ConfigError):
    """A local file that is over the size limit."""


class DocumentLoader(ABC):
    """Reads one main document and those that it refers to."""

    def __init__(self, location: str) -> None:
        #: The main document's path, or its URL without the login.
        self.location = location
        self._stamps: dict[Path, FileStamp | None] = {}

    @property
    def files(self) -> set[Path]:
        """The local files that were asked for, missing ones included. A change to any of them calls for a reload."""
        return set(self._stamps)

    def changed(self) -> bool:
        return any(_stamp(path) != known for path, known in self._stamps.items())

    @abstractmethod
    def read_main_text(self) -> TextDocument: ...

    @abstractmethod
    def read_text(self, uri: str) -> TextDocument:
        """`uri` is a reference that has been resolved against a `base_uri`."""

    @abstractmethod
    def read_bytes(self, location: str) -> RawDocument:
        """`location` is a path or a URL."""


def is_url(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def is_inside(path: Path, folder: Path) -> bool:
    """Whether the path is in the folder or below it, once every link is followed."""
    return path.resolve().is_relative_to(folder.resolve())


def open_loader(
    source: str, folder: Path, *, private: Collection[Path] = (), watched: set[Path] | None = None
) -> DocumentLoader:
    """`source` is a URL, or a path from `folder`. `FolderLoader` explains the options."""
    return OriginLoader(source) if is_url(source) else FolderLoader(folder / source, private, watched)


class FolderLoader(DocumentLoader):
    """Loads a local document, whose references may name only files in its folder or below it."""

    def __init__(self, path: Path, private: Collection[Path], watched: set[Path] | None) -> None:
        """No reference may read what is `private`.

        Each file is added to `watched` before it is read, so that repairing one that failed to load causes a reload.
        """
        self._main = path.resolve()
        super().__init__(str(self._main))
        self._private = [each.resolve() for each in private]
        self._watched = watched

    def read_main_text(self) -> TextDocument:
        self._watch(self._main)
        return TextDocument(read_text(self._main), self._main.as_uri())

    def read_text(self, uri: str) -> TextDocument:
        parts = urlsplit(uri)
        if parts.scheme != "file" or parts.netloc:
            raise _url_refused()
        try:
            path = self._admit(Path(urllib.request.url2pathname(parts.path)))
            is_usable = path.is_file()
        except FileTooLarge:
            is_usable = False
        except (OSError, RuntimeError, ValueError):
            raise ConfigError("it is not a path that can be read") from None
        if not is_usable:
            raise ConfigError(f"there is no such file, or it is larger than {MAX_REPLY >> 20} MiB")
        return TextDocument(read_text(path), path.as_uri())

    def read_bytes(self, location: str) -> RawDocument:
        if "://" in location:
            raise _url_refused()
        path = self._admit(Path(location))
        try:
            return RawDocument(path.read_bytes(), None, str(path))
        except OSError as error:
            raise ConfigError(f"cannot be read: {error.strerror}") from None

    def relative_name(self, location: str) -> Path:
        """The name by which messages call a file in the folder."""
        return Path(location).resolve().relative_to(self._main.parent)

    def _admit(self, path: Path) -> Path:
        """Checks that a reference may read this file, and watches it. Gives its real path."""
        path = path.resolve()
        if not path.is_relative_to(self._main.parent):
            raise OutsideFolder("it is outside the document's folder; move it there")
        if any(map(path.is_relative_to, self._private)):
            raise ConfigError("it is one of the gateway's own files")
        stamp = self._watch(path)
        if stamp and stamp.size > MAX_REPLY:
            raise FileTooLarge(f"is larger than {MAX_REPLY >> 20} MiB")
        return path

    def _watch(self, path: Path) -> FileStamp | None:
        if self._watched is not None:
            self._watched.add(path)
        self._stamps[path] = _stamp(path)
        return self._stamps[path]


class OriginLoader(DocumentLoader, urllib.request.HTTPRedirectHandler):
    """Fetches a document from a URL, whose references may name only URLs of the same origin.

    All of its fetches share one limit of size and one of time. It is urllib's redirect handler too, so that a
    redirect is held to the same origin.
    """

    def __init__(self, source: str) -> None:
        try:
            url = URL(source)
            self._origin = _origin(source)
        except ValueError:
            raise ConfigError("is not a valid URL") from None
        super().__init__(str(url.with_user(None)))
        self._login = basic(url.user, url.password or "") if url.user else None
        self._seconds_left = float(FETCH_TIMEOUT_S)
        self._bytes_left = MAX_REPLY
        self._fetches = 0

    def read_main_text(self) -> TextDocument:
        return self.read_text(self.location)

    def read_text(self, uri: str) -> TextDocument:
        document = self.read_bytes(uri)
        try:
            return TextDocument(decode_text(document.content, document.charset), document.location)
        except NotText as error:
            raise ConfigError(f"{error}; serve it as UTF-8, or with its charset") from None

    def read_bytes(self, location: str) -> RawDocument:
        if _origin(location) != self._origin:
            raise ConfigError("it is outside the document's origin")
        return self._fetch(str(URL(location)))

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

    def _fetch(self, url: str) -> RawDocument:
        deadline = time.monotonic() + self._seconds_left
        body = bytearray()
        self._fetches += 1
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), self)
        try:
            self._check_limits(deadline)
            with opener.open(self._request(url), timeout=self._seconds_left) as reply:
                while chunk := reply.read1(1 << 20):
                    body += chunk
                    self._bytes_left -= len(chunk)
                    self._check_limits(deadline)
                return RawDocument(bytes(body), reply.headers.get_content_charset(), reply.url)
        except (OSError, ValueError, HTTPException) as error:
            raise ConfigError(f"cannot be fetched: {error}") from None
        finally:
            self._seconds_left = deadline - time.monotonic()

    def _check_limits(self, deadline: float) -> None:
        if self._bytes_left < 0 or self._fetches > MAX_FETCHES or time.monotonic() >= deadline:
            limits = f"{MAX_REPLY >> 20} MiB, {MAX_FETCHES} files and {FETCH_TIMEOUT_S} s"
            raise ConfigError(f"cannot be fetched within the limits of {limits}")


def _url_refused() -> OutsideFolder:
    return OutsideFolder("a local document cannot refer to a URL; save that file beside it")


def _stamp(path: Path) -> FileStamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return FileStamp(status.st_ctime_ns, status.st_size)


def _origin(address: str) -> tuple[str, str | None, int | None]:
    url = URL(address)
    return url.scheme, url.raw_host, url.port
