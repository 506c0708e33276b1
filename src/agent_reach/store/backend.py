"""What `Database` needs of SQLite and of PostgreSQL."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from math import inf
from typing import Protocol, TypeVar

from agent_reach.store.cursor import Cursor

T = TypeVar("T")
#: The writes that may wait for their turn.
MAX_WAITING = 10_000
#: When the current call or decision came in, by `time.monotonic`. If the server has been found silent since, it is not
#: asked again, or calls that wait in line for something else would each wait out the silence in turn.
CAME_IN_AT: ContextVar[float] = ContextVar("came_in_at", default=inf)


class Backend(Protocol):
    """Runs work in threads, and turns the driver's errors into StoreUnavailable."""

    def read(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]: ...

    def scan(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]: ...

    def write(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]: ...

    def hurry(self) -> None: ...

    async def close(self) -> None: ...
