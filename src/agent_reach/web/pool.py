"""The connections to one origin. Each origin has its own limit, so a slow one holds up no other."""

import asyncio
import time
from collections import deque
from ssl import SSLContext

from yarl import URL

from agent_reach.web.connection import Connection
from agent_reach.web.dialer import Dialer, default_tls

#: Below the five seconds after which common servers close an idle connection. A write that meets such a close
#: is `unknown`, which a person must resolve.
KEEP_ALIVE_S = 4
MAX_CONNECTIONS = 512


class OriginPool:
    """Lends up to MAX_CONNECTIONS connections at once, and keeps each for KEEP_ALIVE_S after its use."""

    def __init__(self, url: URL, tls: SSLContext | None, dialer: Dialer) -> None:
        """Raises ValueError for a URL that names no web server."""
        if url.scheme not in ("http", "https") or not url.raw_host or url.port is None:
            raise ValueError("not the URL of a web server")
        #: As the header `Host` gives it.
        self.host = url.host_port_subcomponent or ""
        self._address = (url.raw_host, url.port)
        self._tls = (tls or default_tls()) if url.scheme == "https" else None
        self._dialer = dialer
        self._slots = asyncio.Semaphore(MAX_CONNECTIONS)
        #: The one that was used last is on the right.
        self._idle = deque[Connection]()
        self._lent: set[Connection] = set()
        self._waiting = 0
        self._is_closed = False

    @property
    def is_unused(self) -> bool:
        return not (self._idle or self._lent or self._waiting)

    async def acquire(self, timeout: float, *, probes: bool) -> Connection:
        """Raises what `Dialer.connect` does, or TimeoutError. Nothing has been sent then.

        With `probes`, an idle connection's socket is asked first whether it has ended, which costs a system call.
        """
        if not self._slots.locked() and (connection := self._take_idle(probes)):
            await self._slots.acquire()
        else:
            connection = await self._wait_or_connect(timeout)
        self._lent.add(connection)
        return connection

    def release(self, connection: Connection, *, may_reuse: bool) -> None:
        self._lent.discard(connection)
        self._slots.release()
        if connection.end_request() and may_reuse:
            connection.idle_since = time.monotonic()
            self._idle.append(connection)
        else:
            connection.close()

    def close_expired(self) -> None:
        oldest = time.monotonic() - KEEP_ALIVE_S
        while self._idle and self._idle[0].idle_since < oldest:
            self._idle.popleft().close()

    def close(self) -> None:
        self._is_closed = True
        for connection in [*self._idle, *self._lent]:
            connection.close()
        self._idle.clear()

    def _take_idle(self, probes: bool) -> Connection | None:
        while self._idle:
            connection = self._idle.pop()
            is_young = time.monotonic() - connection.idle_since < KEEP_ALIVE_S
            if is_young and connection.is_open() and not (probes and connection.has_unread()):
                return connection
            connection.close()
        return None

    async def _wait_or_connect(self, timeout: float) -> Connection:
        self._waiting += 1
        try:
            async with asyncio.timeout(timeout):
                await self._slots.acquire()
                try:
                    return self._take_idle(probes=True) or await self._connect()
                except BaseException:
                    self._slots.release()
                    raise
        finally:
            self._waiting -= 1

    async def _connect(self) -> Connection:
        if not self._is_closed:
            connection = await self._dialer.connect(*self._address, self._tls)
            if connection.is_open() and not self._is_closed:
                return connection
            connection.close()
        raise ConnectionAbortedError("closed before anything was sent")
