"""What `Database` needs of SQLite and of PostgreSQL."""

import asyncio
from collections.abc import Callable
from typing import Protocol, TypeVar

from agent_reach.store.cursor import Cursor

T = TypeVar("T")
#: The writes that may wait for their turn.
MAX_WAITING = 10_000


class Backend(Protocol):
    """Runs work in threads, and turns the driver's errors into StoreUnavailable."""

    def read(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]: ...

    def scan(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]: ...

    def write(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]: ...

    def hurry(self) -> None: ...

    async def close(self) -> None: ...
