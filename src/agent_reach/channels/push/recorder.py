"""Records and limits the HTTP requests of one Apprise notification, since Apprise reports only true or false."""

import http.client
import io
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from agent_reach.web.headers import MAX_HEADER

MAX_ANSWER = 1 << 20


@dataclass(slots=True)
class RecordedRequest:
    """One HTTP request that Apprise made, and how far it got."""

    host: str
    sent: bool = False
    bad_tls: bool = False
    response: requests.Response | None = None
    #: None unless all of it was read.
    body: bytes | None = None


class RequestRecorder(HTTPAdapter):
    """A `requests` adapter that records the requests of one notification, and can stop further ones.

    It stops by itself after any request whose outcome is in doubt, so that a plugin cannot send twice.
    """

    def __init__(self, timeout: float) -> None:
        super().__init__()
        self.records: list[RecordedRequest] = []
        self._timeout = timeout
        self._lock = threading.Lock()
        self._stopped = False
        self._sent = False
        self._socket: socket.socket | None = None

    def begin_sending(self) -> None:
        with self._lock:
            if self._stopped:
                raise ConnectionAbortedError
            self._sent = True

    def stop_if_unsent(self) -> bool:
        """True promises that nothing was sent, and that nothing will be."""
        with self._lock:
            self._stopped = self._stopped or not self._sent
            return not self._sent

    def stop(self) -> None:
        """Lets no further request out, and frees a thread that is waiting for an answer."""
        with self._lock:
            self._stopped = True
        if self._socket:
            with suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        if self._stopped:
            raise requests.ConnectionError
        record = RecordedRequest(urlsplit(request.url or "").netloc.rpartition("@")[2])
        self.records.append(record)
        verify = options.get("verify", True) and (ssl.get_default_verify_paths().cafile or True)
        try:
            response = super().send(request, stream=True, timeout=self._timeout, verify=verify)
        except requests.RequestException as error:
            record.bad_tls = isinstance(error, requests.exceptions.SSLError)
            self._stopped = self._stopped or record.sent
            raise
        record.response = response
        status = response.status_code
        if status == 429 or status // 100 not in (2, 4):  # some plugins would try again, or follow the redirect
            self._stopped = True
        record.body = _read(response)
        response._content = record.body or b""
        return response

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        """Gives each request a new connection, which records the moment between connecting and sending."""
        self.poolmanager.clear()
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        recorder = self

        class ReportingConnection(pool.ConnectionCls):  # type: ignore[misc]
            """A connection that tells the recorder when it is connected and about to send."""

            response_class = _LongHeaderResponse

            def request(self, *args: Any, **options: Any) -> None:
                if self.sock is None:
                    self.connect()
                recorder._socket = self.sock
                recorder.begin_sending()
                recorder.records[-1].sent = True
                super().request(*args, **options)

        pool.ConnectionCls = ReportingConnection
        return pool


class _LongHeaderResponse(http.client.HTTPResponse):
    """A response that survives very long headers.

    `http.client` gives up on a header over 64 KiB, and its limit is one for the whole process.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fp = _LineTruncatingReader(self.fp.detach())


class _LineTruncatingReader(io.BufferedReader):
    """A reader that shortens a line which `http.client` would refuse as too long."""

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(MAX_HEADER)
        if size is not None and 0 < size <= len(line) < MAX_HEADER:
            return line[: size // 2] + b"\r\n"
        return line


def _read(response: requests.Response) -> bytes | None:
    body = b""
    with response, suppress(requests.RequestException):
        for chunk in response.iter_content(1 << 16):
            body += chunk
            if len(body) > MAX_ANSWER:
                return None
        return body
    return None
