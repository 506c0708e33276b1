"""Keeps a server's connections, taken together, from using up its files or its memory."""

import asyncio
from collections import Counter
from itertools import islice
from typing import Protocol

from agent_reach.doors.open_requests import Holder

_SWEEPS = 20
_EVICTION_TRIES = 16
#: The buffers are added up each time that they may have grown by this part of their limit.
_RECOUNT_AFTER = 1 / 8


class ClientConnection(Protocol):
    """What is needed here of an `HttpConnection`."""

    transport: asyncio.Transport
    holder: Holder | None

    @property
    def is_being_served(self) -> bool: ...

    @property
    def buffered(self) -> int: ...

    @property
    def stalled_s(self) -> float: ...

    def note_token(self) -> bool: ...

    def count_wait(self, seconds: float) -> None: ...

    def abort(self) -> None: ...


class OpenConnections:
    """A server's connections. One sweep closes those that keep it waiting, so no request needs a timer."""

    def __init__(self, patience_s: float, *, max_anonymous: int, max_open: int, max_buffered: int) -> None:
        self.patience_s = patience_s
        self._max_anonymous = max_anonymous
        self._max_open = max_open
        self._max_buffered = max_buffered
        self._all: set[ClientConnection] = set()
        #: Those that have carried no token, oldest first.
        self._anonymous: dict[ClientConnection, None] = {}
        #: Those that have carried one and are between requests, the longest idle first.
        self.idle: dict[ClientConnection, None] = {}
        self._growth = 0

    def add(self, connection: ClientConnection) -> None:
        if len(self._anonymous) >= self._max_anonymous:
            self._evict_anonymous()
        if len(self._all) >= self._max_open and self.idle:
            longest_idle = next(iter(self.idle))
            del self.idle[longest_idle]
            longest_idle.transport.close()
        self._all.add(connection)
        self._anonymous[connection] = None

    def trust(self, connection: ClientConnection) -> None:
        self._anonymous.pop(connection, None)

    def remove(self, connection: ClientConnection) -> None:
        self._all.discard(connection)
        self._anonymous.pop(connection, None)
        self.idle.pop(connection, None)

    def note_buffered(self, size: int) -> None:
        """For bytes that stay in memory until a client reads them, or sends the rest of their body."""
        self._growth += size
        if self._growth > self._max_buffered * _RECOUNT_AFTER:
            self._growth = 0
            asyncio.get_running_loop().call_soon(self._free_buffers)

    async def sweep(self) -> None:
        """Runs until it is cancelled. It counts its own turns, so a stalled event loop is held against no client."""
        interval_s = self.patience_s / _SWEEPS
        while True:
            await asyncio.sleep(interval_s)
            for connection in list(self._all):
                connection.count_wait(interval_s)

    def _evict_anonymous(self) -> None:
        """Closes the oldest connection that has no token and is not being served."""
        for oldest in list(islice(self._anonymous, _EVICTION_TRIES)):
            del self._anonymous[oldest]
            if oldest.note_token():
                return
            if not oldest.is_being_served:
                oldest.abort()
                return
            self._anonymous[oldest] = None

    def _free_buffers(self) -> None:
        """At the cost of whoever holds the most, whose longest stalled connections go first."""
        sizes = {each: size for each in self._all if (size := each.buffered)}
        excess = sum(sizes.values()) - self._max_buffered
        if excess <= 0:
            return
        totals: Counter[Holder | None] = Counter()
        connections_of: dict[Holder | None, list[ClientConnection]] = {}
        for connection in sorted(sizes, key=lambda each: each.stalled_s):
            connection.note_token()
            totals[connection.holder] += sizes[connection]
            connections_of.setdefault(connection.holder, []).append(connection)
        while excess > 0:
            [(holder, _)] = totals.most_common(1)
            connection = connections_of[holder].pop()
            connection.abort()
            totals[holder] -= sizes[connection]
            excess -= sizes[connection]
