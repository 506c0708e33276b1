"""The HTTP response to one MCP request: plain JSON, unless something must reach the client before the result."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from agent_reach.doors.asgi import Headers, Receive, Send, respond, wait_for_disconnect
from agent_reach.doors.mcp.context import MAX_BEHIND, Outlet

#: Most requests are answered sooner, and so never pay for the tasks that watch a connection and write to it.
WATCH_AFTER_S = 0.1
#: A proxy may close a connection that stays silent.
PING_S = 15
#: As `MAX_BEHIND`, in bytes. A client can make each notification large, by its id or its progress token.
MAX_BYTES_BEHIND = 4 << 20
_EVENT = b"event: message\r\ndata: %b\r\n\r\n"
_PING = b": ping\r\n\r\n"
_STREAM_HEADERS = {
    b"content-type": b"text/event-stream",
    b"cache-control": b"no-cache, no-transform",
    b"x-accel-buffering": b"no",
}


class SlowResponses:
    """Calls back each response that lasts between one and two `WATCH_AFTER_S`. All of them share one timer."""

    def __init__(self) -> None:
        self._due_next: set[Callable[[], None]] = set()
        self._due_later: set[Callable[[], None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    def add(self, callback: Callable[[], None]) -> None:
        self._due_later.add(callback)
        self._timer = self._timer or asyncio.get_running_loop().call_later(WATCH_AFTER_S, self._tick)

    def discard(self, callback: Callable[[], None]) -> None:
        self._due_later.discard(callback)
        self._due_next.discard(callback)

    def _tick(self) -> None:
        for callback in self._due_next:
            callback()
        self._due_next = self._due_later
        self._due_later = set()
        self._timer = asyncio.get_running_loop().call_later(WATCH_AFTER_S, self._tick) if self._due_next else None


class McpResponse(Outlet):
    """Becomes a stream of server-sent events with its first message, or its first ping."""

    #: Called if the client closes the connection before the response has ended.
    on_hangup: Callable[[], None] | None = None
    _writer: asyncio.Task[None] | None = None
    #: The status and the last message, if any, once they are known.
    _ending: tuple[int, bytes] | None = None
    _is_streaming = False
    _unsent_bytes = 0

    def __init__(
        self, slow: SlowResponses, receive: Receive, send: Send, headers: Headers, may_stream: bool = True
    ) -> None:
        self._receive = receive
        self._send = send
        self._headers = headers
        self._may_stream = may_stream
        self._unsent: list[bytes] = []
        self._slow = slow
        slow.add(self._wake)

    def send(self, message: bytes) -> None:
        self._queue(_EVENT % message)

    def notify(self, message: bytes) -> None:
        if len(self._unsent) < MAX_BEHIND and self._unsent_bytes < MAX_BYTES_BEHIND:
            self.send(message)

    def ping(self) -> None:
        self._queue(_PING)

    def end(self, status: int, message: bytes) -> None:
        """Ends the response while its request is still being served. The first ending counts."""
        if not self._ending:
            self._ending = (status, message)
            self._wake()

    def abandon(self) -> None:
        """For a request whose task is cancelled, which leaves the connection to the server."""
        self._slow.discard(self._wake)
        self._ending = (503, b"")
        if self._writer:
            self._writer.cancel()

    async def finish(self, status: int, message: bytes) -> None:
        self._slow.discard(self._wake)
        self.on_hangup = None
        if self._writer is None:
            self._ending = (status, message)
            return await respond(self._send, status, message, more=self._headers)
        self.end(status, message)
        return await self._writer

    def _queue(self, event: bytes) -> None:
        if self._may_stream and not self._ending:
            self._unsent.append(event)
            self._unsent_bytes += len(event)
            self._wake()

    def _wake(self) -> None:
        if self._writer is None:
            self._has_news = asyncio.Event()
            self._writer = asyncio.create_task(self._write())
        self._has_news.set()

    async def _write(self) -> None:
        watching = asyncio.create_task(self._watch())
        try:
            while self._unsent or not self._ending:
                await (self._write_events() if self._unsent else self._wait_for_news())
            status, message = self._ending
            if self._is_streaming:
                await self._send({"type": "http.response.body", "body": message and _EVENT % message})
            else:
                await respond(self._send, status, message, more=self._headers)
        finally:
            watching.cancel()

    async def _wait_for_news(self) -> None:
        self._has_news.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(PING_S):
                await self._has_news.wait()
                return
        self.ping()

    async def _write_events(self) -> None:
        if not self._is_streaming:
            self._is_streaming = True
            headers = [*_STREAM_HEADERS.items(), *self._headers.items()]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        events = b"".join(self._unsent)
        self._unsent.clear()
        self._unsent_bytes = 0
        await self._send({"type": "http.response.body", "body": events, "more_body": True})

    async def _watch(self) -> None:
        await wait_for_disconnect(self._receive)
        if self.on_hangup and not self._ending:
            self.on_hangup()
