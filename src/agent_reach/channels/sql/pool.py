"""A bounded set of connections to one database."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from agent_reach.channels.shared.pooling import IdleConnections
from agent_reach.channels.sql.connection import DatabaseError, SqlConnection, TransactionSpec
from agent_reach.core.background import BackgroundTasks

T = TypeVar("T")

SIZE = 10
#: For a step that should be instant, and for each step of cleaning up.
BRIEF_S = 2


class PoolExhausted(Exception):
    """Raised when no connection became free in time."""


class BorrowedConnection:
    """A connection that is on loan from the pool, with the step that is running on it."""

    def __init__(self, connection: SqlConnection) -> None:
        self.connection = connection
        self.step: asyncio.Task[Any] | None = None
        self.in_transaction = False

    async def run_step(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs one step as a task, so that a cancelled caller leaves at once. A driver would hold it for seconds."""
        step = asyncio.create_task(work)
        self.step = step
        step.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([step])
        try:
            return step.result()
        except DatabaseError as error:
            self.connection.reusable &= error.kind != "lost"
            raise

    async def commit(self) -> None:
        await self.run_step(self.connection.commit())
        self.in_transaction = False

    @property
    def is_usable(self) -> bool:
        return self.connection.reusable and (self.step is None or self.step.done())


class SqlPool:
    """A bounded pool of connections to one database, each lent for one transaction."""

    def __init__(self, connect: Callable[[], SqlConnection]) -> None:
        self._connect = connect
        self._slots = asyncio.Semaphore(SIZE)
        self._idle = IdleConnections[SqlConnection](lambda connection: self._discard(BorrowedConnection(connection)))
        self._closing = BackgroundTasks()

    @asynccontextmanager
    async def transaction(self, spec: TransactionSpec) -> AsyncIterator[BorrowedConnection]:
        """Rolled back unless it was committed. Entering raises PoolExhausted, TimeoutError or DatabaseError."""
        try:
            async with asyncio.timeout(spec.left_ms / 1000):
                await self._slots.acquire()
        except TimeoutError:
            raise PoolExhausted from None
        try:
            async with asyncio.timeout(spec.left_ms / 1000):
                borrowed = await self._reuse(spec) or await self._begin(self._connect(), spec, new=True)
            try:
                yield borrowed
            finally:
                await self._give_back(borrowed)
        finally:
            self._slots.release()

    def leave_server(self, borrowed: BorrowedConnection) -> None:
        """Drops this connection when it is given back, and the idle ones now, so that the next call connects anew."""
        borrowed.connection.reusable = False
        self._idle.clear()

    async def close(self) -> None:
        self._idle.close()
        await self._closing.finish()

    async def _reuse(self, spec: TransactionSpec) -> BorrowedConnection | None:
        """Begins on an idle connection, if there is a live one. If that one is dead, the others are dropped too.

        So are they if its server has become a replica, or is one and this is a write: the URL may now lead elsewhere.
        """
        if (connection := self._idle.take()) is None:
            return None
        was_on_replica = connection.is_on_replica
        try:
            async with asyncio.timeout(min(spec.left_ms / 3000, BRIEF_S)):
                borrowed = await self._begin(connection, spec, new=False)
        except (DatabaseError, TimeoutError):
            self._idle.clear()
            return None
        if connection.is_on_replica and (spec.writes or not was_on_replica):
            self._idle.clear()
            self._discard(BorrowedConnection(connection))  # closing it ends the empty transaction
            return None
        return borrowed

    async def _begin(self, connection: SqlConnection, spec: TransactionSpec, *, new: bool) -> BorrowedConnection:
        borrowed = BorrowedConnection(connection)
        try:
            if new:
                await borrowed.run_step(connection.open(writes=spec.writes))
            await borrowed.run_step(connection.begin(spec))
        except BaseException:
            self._discard(borrowed)
            raise
        borrowed.in_transaction = True
        return borrowed

    async def _give_back(self, borrowed: BorrowedConnection) -> None:
        try:
            if borrowed.is_usable and borrowed.in_transaction:
                with suppress(DatabaseError, TimeoutError):
                    async with asyncio.timeout(BRIEF_S):
                        await borrowed.run_step(borrowed.connection.rollback())
                    borrowed.in_transaction = False
        finally:
            if borrowed.is_usable and not borrowed.in_transaction:
                self._idle.keep(borrowed.connection)
            else:
                self._discard(borrowed)

    def _discard(self, borrowed: BorrowedConnection) -> None:
        self._closing.spawn(_end(borrowed))


async def _end(borrowed: BorrowedConnection) -> None:
    if borrowed.in_transaction:
        with suppress(DatabaseError, TimeoutError):
            async with asyncio.timeout(BRIEF_S):
                await borrowed.connection.interrupt()
    if borrowed.step and not (await asyncio.wait([borrowed.step], timeout=0.1))[0]:
        borrowed.step.cancel()
        await asyncio.wait([borrowed.step])
    await borrowed.connection.close()
