"""One HTTP/1.1 connection, which carries one request at a time."""

import asyncio
import select
from collections.abc import Callable
from ssl import SSLContext
from typing import cast

from agent_reach.web.incoming import IncomingResponse

#: Reading pauses while this much of a body waits to be taken.
MAX_BUFFERED = 256 << 10
#: A smaller body leaves in one write with its headers. A larger one is not copied for that.
_JOINED_UP_TO = 64 << 10


class Connection(asyncio.Protocol):
    """Writes a request and collects its response. Any byte that arrives outside a response closes it."""

    _transport: asyncio.Transport
    #: The one below TLS, which is the one to pause. uvloop's TLS drops what it holds back if the server then closes.
    _tcp: asyncio.Transport

    def __init__(self) -> None:
        #: When it last became idle, in monotonic time.
        self.idle_since = 0.0
        self._loop = asyncio.get_running_loop()
        self._response: IncomingResponse | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._when_drained: Callable[[], None] | None = None
        self._is_paused = False
        self._is_closed = False
        self._poller = select.poll() if hasattr(select, "poll") else None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._tcp = cast(asyncio.Transport, transport)
        self._transport = self._tcp
        if self._poller and (sock := transport.get_extra_info("socket")) and sock.fileno() >= 0:
            self._poller.register(sock.fileno(), select.POLLIN)

    def data_received(self, data: bytes) -> None:
        response = self._response
        if response is None:
            self.close()
            return
        response.feed(bytes(data))
        if response.is_broken:
            self.close()
        elif self._when_drained:
            self._discard(response)
        elif response.buffered > MAX_BUFFERED and not self._is_paused:
            self._is_paused = True
            self._tcp.pause_reading()
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_closed = True
        if self._response:
            self._response.feed_eof()
        self.close()

    async def start_tls(self, context: SSLContext, host: str) -> None:
        """Raises OSError, which is an SSLError if the handshake failed."""
        try:
            if self.is_open():
                secured = await self._loop.start_tls(self._tcp, self, context, server_hostname=host)
                if secured and self.is_open():
                    self._transport = secured
                    return
            raise ConnectionResetError("closed during the handshake")
        except BaseException:
            self.close()
            raise

    def is_open(self) -> bool:
        return not (self._is_closed or self._transport.is_closing())

    def has_unread(self) -> bool:
        """Whether the socket holds bytes or a close that the loop has not seen yet."""
        return bool(self._poller and self._poller.poll(0))

    def send(self, method: str, head: bytes, body: bytes | None) -> IncomingResponse:
        """From here on, the request may have reached the server."""
        response = IncomingResponse(method)
        self._response = response
        if body and len(body) > _JOINED_UP_TO:
            self._transport.writelines((head, body))
        else:
            self._transport.write(head + body if body else head)
        return response

    def arrival(self) -> asyncio.Future[None]:
        """Is done when more bytes have arrived, or the connection has ended."""
        self._resume()
        self._waiter = self._loop.create_future()
        return self._waiter

    def drain(self, limit_s: float, then: Callable[[], None]) -> None:
        """Discards the rest of the response for up to `limit_s`, and calls `then` when it is complete or given up."""
        timer = self._loop.call_later(limit_s, self.close)

        def finish() -> None:
            self._when_drained = None
            timer.cancel()
            then()

        self._when_drained = finish
        self._resume()

    def end_request(self) -> bool:
        """Whether another may follow: the request has wholly left, and its response ended where it said it would."""
        response = self._response
        self._response = None
        if response is None:
            return False
        keeps_alive = response.keeps_alive
        response.give_up()
        if not keeps_alive or self._is_closed or self._transport.get_write_buffer_size():
            return False
        self._resume()
        return True

    def close(self) -> None:
        """Drops whatever has not left yet."""
        if not self._is_closed:
            self._is_closed = True
            self._transport.abort()
        if self._response:
            self._response.give_up()
        if self._when_drained:
            self._when_drained()
        self._wake()

    def _discard(self, response: IncomingResponse) -> None:
        response.pieces.clear()
        if response.is_complete and self._when_drained:
            self._when_drained()
        elif response.buffered > MAX_BUFFERED:
            self.close()

    def _resume(self) -> None:
        if self._is_paused and not self._is_closed:
            self._is_paused = False
            self._tcp.resume_reading()

    def _wake(self) -> None:
        waiter = self._waiter
        self._waiter = None
        if waiter and not waiter.done():
            waiter.set_result(None)
