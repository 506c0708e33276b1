"""A bounded set of connections to one database."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from agent_reach.channels.shared.pooling import Idle
from agent_reach.channels.sql.connection import DatabaseError, SqlConnection, Terms
from agent_reach.core.background import BackgroundTasks

T = TypeVar("T")

SIZE = 10
#: For a step that should be instant, and for each step of clearing up.
BRIEF_S = 2


class Exhausted(Exception):
    """Raised when no connection became free in time."""


class BorrowedConnection:
    """A connection that is on loan from the pool, with the step that is running on it."""

    def __init__(self, connection: SqlConnection) -> None:
        self.connection = connection
        self.step: asyncio.Task[Any] | None = None
        self.in_transaction = False

    async def do(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs one step as a task, so that a cancelled caller leaves at once. A driver would hold it for seconds."""
        self.step = step = asyncio.create_task(work)
        step.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([step])
        try:
            return step.result()
        except DatabaseError as error:
            self.connection.reusable &= error.kind != "lost"
            raise

    async def commit(self) -> None:
        await self.do(self.connection.commit())
        self.in_transaction = False

    @property
    def sound(self) -> bool:
        return self.connection.reusable and (self.step is None or self.step.done())


class SqlPool:
    """A bounded pool of connections to one database, each lent for one transaction."""

    def __init__(self, connect: Callable[[], SqlConnection]) -> None:
        self._connect = connect
        self._slots = asyncio.Semaphore(SIZE)
        self._idle = Idle[SqlConnection](lambda connection: self._discard(BorrowedConnection(connection)))
        self._closing = BackgroundTasks()

    @asynccontextmanager
    async def transaction(self, terms: Terms) -> AsyncIterator[BorrowedConnection]:
        """Rolled back unless it was committed. Entering raises Exhausted, TimeoutError or DatabaseError."""
        try:
            async with asyncio.timeout(terms.left_ms / 1000):
                await self._slots.acquire()
        except TimeoutError:
            raise Exhausted from None
        try:
            async with asyncio.timeout(terms.left_ms / 1000):
                lease = await self._reuse(terms) or await self._begin(self._connect(), terms, new=True)
            try:
                yield lease
            finally:
                await self._give_back(lease)
        finally:
            self._slots.release()

    async def close(self) -> None:
        self._idle.close()
        await self._closing.finish()

    async def _reuse(self, terms: Terms) -> BorrowedConnection | None:
        """Begins on an idle connection, if there is a live one. If that one is dead, the others are dropped too."""
        if (connection := self._idle.take()) is None:
            return None
        try:
            async with asyncio.timeout(min(terms.left_ms / 3000, BRIEF_S)):
                return await self._begin(connection, terms, new=False)
        except (DatabaseError, TimeoutError):
            self._idle.clear()
            return None

    async def _begin(self, connection: SqlConnection, terms: Terms, *, new: bool) -> BorrowedConnection:
        lease = BorrowedConnection(connection)
        try:
            if new:
                await lease.do(connection.open())
            await lease.do(connection.begin(terms))
        except BaseException:
            self._discard(lease)
            raise
        lease.in_transaction = True
        return lease

    async def _give_back(self, lease: BorrowedConnection) -> None:
        try:
            if lease.sound and lease.in_transaction:
                with suppress(DatabaseError, TimeoutError):
                    async with asyncio.timeout(BRIEF_S):
                        await lease.do(lease.connection.rollback())
                    lease.in_transaction = False
        finally:
            if lease.sound and not lease.in_transaction:
                self._idle.keep(lease.connection)
            else:
                self._discard(lease)

    def _discard(self, lease: BorrowedConnection) -> None:
        self._closing.spawn(_end(lease))


async def _end(lease: BorrowedConnection) -> None:
    if lease.in_transaction:
        with suppress(DatabaseError, TimeoutError):
            async with asyncio.timeout(BRIEF_S):
                await lease.connection.interrupt()
    if lease.step and not (await asyncio.wait([lease.step], timeout=0.1))[0]:
        lease.step.cancel()
        await asyncio.wait([lease.step])
    await lease.connection.close()
