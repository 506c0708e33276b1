"""The idle connections of a pool, which wait for their next use."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

IDLE_S = 60

T = TypeVar("T")


class IdleConnections(Generic[T]):
    """A pool's unused connections.

    Each connection goes to `drop` after IDLE_S, or at once if the pool has closed.
    """

    def __init__(self, drop: Callable[[T], object]) -> None:
        self._drop = drop
        self._closed = False
        self._expiries: dict[T, asyncio.TimerHandle] = {}

    def keep(self, connection: T) -> None:
        if self._closed:
            self._drop(connection)
        else:
            self._expiries[connection] = asyncio.get_running_loop().call_later(IDLE_S, self._expire, connection)

    def take(self) -> T | None:
        """The one that was used last, so that the others can expire."""
        if not self._expiries:
            return None
        connection, expiry = self._expiries.popitem()
        expiry.cancel()
        return connection

    def clear(self) -> None:
        for connection in list(self._expiries):
            self._expire(connection)

    def close(self) -> None:
        self._closed = True
        self.clear()

    def _expire(self, connection: T) -> None:
        self._expiries.pop(connection).cancel()
        self._drop(connection)
