"""One HTTP connection, with bounds on what its client may send and on how long the server waits for it.

uvicorn has neither. This file is the only one that knows its protocol class.
"""

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from agent_reach.doors.asgi import PROBLEM, TOKEN_HOLDER, problem
from agent_reach.doors.open_connections import OpenConnections
from agent_reach.doors.open_requests import Holder
from agent_reach.doors.paired_writes import PairedWrites

#: Of a request's line and headers. The same holds for what stands between or after the chunks of its body.
MAX_HEAD = 64 << 10
MAX_HEADERS = 256
MAX_PIPELINED = 128
#: Each time that this many bytes of a body or an answer pass, their client earns one more second.
MIN_BYTES_PER_S = 500
#: What is read and dropped after a refusal, since many clients read no answer until they have sent everything.
MAX_REFUSED_BODY = 32 << 20
MAX_REFUSED_HEAD = 1 << 20
#: How many times longer a connection that has carried a token may idle, so that a proxy closes it first.
TOKEN_IDLE_FACTOR = 1.5
#: The limits are checked after each piece of this size.
_PIECE = 8 << 10
_TOO_LARGE = f"a request's line and headers may have at most {MAX_HEAD} bytes, in at most {MAX_HEADERS} headers"


class HttpConnection(HttpToolsProtocol):
    """uvicorn's HTTP/1.1 protocol, within this module's limits."""

    def __init__(self, siblings: OpenConnections, **keys: Any) -> None:
        super().__init__(**keys)
        self._siblings = siblings
        self._has_token = False
        #: Whose token the latest request had.
        self.holder: Holder | None = None
        #: The request that the application has. `cycle` is the last that was parsed, which may wait behind it.
        self._current: RequestResponseCycle | None = None
        self._is_in_body = False
        #: Nothing more is parsed.
        self._is_refused = False
        #: How many more bytes may come that are no part of a body.
        self._head_room = MAX_HEAD
        self._discard_room = MAX_REFUSED_BODY
        self._waited_to_read_s = 0.0
        self._waited_to_write_s = 0.0
        self._delivered = 0
        #: Of the body that is coming in.
        self._body_size = 0

    @property
    def is_being_served(self) -> bool:
        """Whether the application has a request, and needs no more of it from the client."""
        if self._current is None:
            return False
        return not (self._is_in_body and self._current is self.cycle) or self.flow.read_paused

    @property
    def buffered(self) -> int:
        """The bytes in memory that wait for the client: an answer that it has not read, or the start of a body."""
        is_kept = self._is_in_body and not self.cycle.response_complete
        unsent = self._socket.get_write_buffer_size()
        return (unsent and max(unsent, self._writes.last_large)) + (self._body_size if is_kept else 0)

    @property
    def stalled_s(self) -> float:
        return max(self._waited_to_read_s, self._waited_to_write_s)

    def note_token(self) -> bool:
        """Whether a request on this connection has had a valid token."""
        if self._current:
            self.holder = cast("Holder | None", self._current.scope.get(TOKEN_HOLDER))
        if self.holder and not self._has_token:
            self._has_token = True
            self._siblings.trust(self)
        return self._has_token

    def count_wait(self, seconds: float) -> None:
        """Adds to the time for which the client has kept the server waiting, and hangs up if that is too long."""
        patience_s = self._siblings.patience_s
        unsent = self._socket.get_write_buffer_size()
        delivered = self._writes.written - unsent
        earned_s = (delivered - self._delivered) / MIN_BYTES_PER_S
        self._delivered = delivered
        self._waited_to_write_s = max(self._waited_to_write_s + seconds - earned_s, 0) if unsent else 0
        if not (unsent or self.is_being_served):
            self._waited_to_read_s = max(self._waited_to_read_s, 0) + seconds
        may_idle = self._has_token and not (self._is_in_body or self._is_refused)
        read_patience_s = patience_s * TOKEN_IDLE_FACTOR if may_idle else patience_s
        if self._waited_to_write_s >= patience_s or self._waited_to_read_s >= read_patience_s:
            self.abort()

    def abort(self) -> None:
        self._socket.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._socket = transport
        self._writes = PairedWrites(transport, self.loop)
        self.transport = cast(asyncio.Transport, self._writes)
        self._siblings.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._siblings.remove(self)
        self.pipeline.clear()
        self._disconnect_current()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        if self._current is None:
            self.transport.close()
        else:
            super().shutdown()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._siblings.note_buffered(self.buffered)

    def data_received(self, data: bytes) -> None:
        size = len(data)
        while data and not self._is_refused:
            piece = data[: min(_PIECE, self._head_room)]
            data = data[len(piece) :]
            self._parse(piece)
        if data:
            self._discard(len(data))
        elif self._is_in_body:
            self._siblings.note_buffered(size)

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS:
            raise ValueError(_TOO_LARGE)  # which stops the parser
        if self.parser.should_upgrade():
            return  # `_feed` parses it again
        super().on_headers_complete()
        self.headers = []  # or a trailer would count as one of the request's headers
        self._current = self._current or self.cycle
        self._siblings.idle.pop(self, None)
        self._is_in_body = True
        self._body_size = 0
        self._head_room = MAX_HEAD
        self._discard_room = MAX_REFUSED_BODY
        self._waited_to_read_s = 0

    def on_body(self, body: bytes) -> None:
        self._head_room += 2 * len(body)  # once for the body itself, and once for its chunks' sizes
        if self.cycle.response_complete:
            self._discard(len(body))
        else:
            self._waited_to_read_s -= len(body) / MIN_BYTES_PER_S
            self._body_size += len(body)
            super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._is_in_body:
            return
        self._is_in_body = False
        self._head_room = MAX_HEAD
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self.note_token()
        self._waited_to_read_s = 0
        if self.pipeline and not self.transport.is_closing():
            self._current = self.pipeline[-1][0]
            super().on_response_complete()
            return
        self._current = None
        if not self.transport.is_closing():  # as uvicorn does, but for its keep-alive timer
            self.flow.resume_reading()
            if self._has_token:
                self._siblings.idle[self] = None

    def _parse(self, piece: bytes) -> None:
        self._head_room -= len(piece)
        try:
            self._feed(piece)
        except httptools.HttpParserError:
            if len(self.headers or ()) <= MAX_HEADERS:
                self._refuse(400, "this is not a valid HTTP request")
                return
        if self._head_room > MAX_HEAD:
            self._head_room = MAX_HEAD
        if self._head_room <= 0 or len(self.headers or ()) > MAX_HEADERS:
            self._refuse(431, _TOO_LARGE)
        elif len(self.pipeline) > MAX_PIPELINED:
            self._close_after_answers()

    def _feed(self, data: bytes) -> None:
        """Declines an `Upgrade`, such as the h2c that Java's client offers. The parser would skip the body."""
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does

    def _head_without_upgrade(self) -> bytes:
        method = self.parser.get_method()
        if method == b"CONNECT":
            raise httptools.HttpParserError("this server is no proxy")
        line = b"%b %b HTTP/%b" % (method, self.url, self.parser.get_http_version().encode())
        fields = (b"%b: %b" % (name, value) for name, value in self.headers if name != b"upgrade")
        return b"\r\n".join([line, *fields, b"\r\n"])

    def _refuse(self, status: int, detail: str) -> None:
        if self.pipeline or (self._current and not self._is_in_body):
            self._close_after_answers()  # a refusal now would be taken for the answer to an earlier request
            return
        self._stop_parsing()
        if not (self._is_in_body and self.cycle.response_started):
            body = problem(status, detail)
            head = f"content-type: {PROBLEM}\r\ncontent-length: {len(body)}\r\nconnection: close\r\n\r\n"
            self._writes.write(STATUS_LINE[status] + head.encode() + body)
        self._disconnect_current()
        self._writes.flush()
        if not self.transport.is_closing():
            self._socket.write_eof()  # closing with input unread would reset the connection, and lose the answer
            self.flow.resume_reading()

    def _close_after_answers(self) -> None:
        """Answers the requests that have come whole. HTTP has a client send the others again."""
        self._stop_parsing()
        if self._is_in_body:
            self.pipeline.popleft()
            self._is_in_body = False
        last = self.pipeline[0][0] if self.pipeline else self._current
        assert last is not None
        last.keep_alive = False

    def _stop_parsing(self) -> None:
        self._is_refused = True
        self._discard_room = MAX_REFUSED_HEAD

    def _discard(self, size: int) -> None:
        self._discard_room -= size
        if self._discard_room < 0:
            self._is_refused = True
            self.abort()

    def _disconnect_current(self) -> None:
        if self._current:
            self._current.disconnected = True
            self._current.message_event.set()
            self._current = None
