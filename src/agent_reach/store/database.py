"""Store access off the event loop: one writer that commits in groups, and a few readers."""

import asyncio
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from sqlalchemy import URL, Engine
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from agent_reach.core.errors import CommitInDoubt, StoreUnavailable
from agent_reach.store.cursor import Cursor, StatementCache
from agent_reach.store.engines import begin_statements, make_engine, snapshot_statement, status_statement
from agent_reach.store.schema import migrate

T = TypeVar("T")
Work = Callable[[Cursor], Any]
Outcome = tuple[Any, Exception | None]
MAX_GROUP = 256
MAX_WAITING = 10_000
#: After a commit of this many writes, a saturated process waits GATHER_S for more to join the next one.
#: docs/speed.md has what that saves.
BUSY_GROUP = 8
GATHER_S = 0.003
#: A database server that has been silent for this long is taken to be unavailable.
SILENCE_S = 20
#: For how long the server is asked about a commit whose answer was lost.
ASK_AGAIN_S = 2


class Database:
    """The connection to the store. It runs reads and writes in threads, and commits waiting writes together."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.is_remote = url.get_backend_name() != "sqlite"
        self._engine: Engine
        self._compiled = StatementCache()
        self._writer = ThreadPoolExecutor(1, "reach-writer")
        self._readers = ThreadPoolExecutor(4, "reach-reader")
        self._scanner = ThreadPoolExecutor(1, "reach-scanner")
        self._scanning = asyncio.Lock()
        self._waiting: list[tuple[Work, asyncio.Future[Any]]] = []
        self._committing: asyncio.Task[None] | None = None
        self._connection: Any = None
        self._last_group = 0
        self._clocks = (0.0, 0.0)

    async def open(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._writer, self._open)

    async def close(self) -> None:
        if self._committing:
            await self._committing
        await asyncio.get_running_loop().run_in_executor(self._writer, self._close)
        self._writer.shutdown(wait=False)

    async def read(self, work: Callable[[Cursor], T]) -> T:
        """Runs `work` in a thread, on what has been committed."""
        return await self._read_in(self._readers, work)

    async def scan(self, work: Callable[[Cursor], T]) -> T:
        """As `read`, for work that reads much. All its queries see the same commits.

        Scans take turns in a thread of their own. Side by side they would wait for the GIL after each query, and the
        allocator would keep their memory once for each thread.
        """

        def in_snapshot(cursor: Cursor) -> T:
            cursor.control(snapshot_statement(self._engine))
            try:
                return work(cursor)
            finally:
                cursor.control("ROLLBACK")

        async with self._scanning:  # so that the wait for a turn is not taken for the server's silence
            return await self._read_in(self._scanner, in_snapshot)

    def write(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]:
        """Runs `work` in a transaction that no other writer overlaps, and resolves once that is on disk.

        Work that arrives during a commit shares the next one. It may be run twice, so it must touch only the store.
        """
        if len(self._waiting) >= MAX_WAITING:
            raise StoreUnavailable("the store is not keeping up")
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._waiting.append((work, future))
        if self._committing is None:
            self._committing = loop.create_task(self._commit_waiting())
        return future

    async def _read_in(self, threads: ThreadPoolExecutor, work: Callable[[Cursor], T]) -> T:
        try:
            async with asyncio.timeout(SILENCE_S if self.is_remote else None):
                return await asyncio.get_running_loop().run_in_executor(threads, self._read, work)
        except TimeoutError:
            raise StoreUnavailable("the store does not answer") from None

    async def _commit_waiting(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            while self._waiting:
                if self._should_gather():
                    await asyncio.sleep(GATHER_S)
                group = self._waiting[:MAX_GROUP]
                self._waiting = self._waiting[MAX_GROUP:]
                self._last_group = len(group)
                alarm = loop.create_task(self._hang_up_when_silent()) if self.is_remote else None
                outcomes = await loop.run_in_executor(self._writer, self._commit, [work for work, _ in group])
                if alarm:
                    alarm.cancel()
                for (_, future), (value, error) in zip(group, outcomes, strict=True):
                    if future.cancelled():
                        continue
                    if error:
                        future.set_exception(error)
                    else:
                        future.set_result(value)
        finally:
            self._committing = None

    def _should_gather(self) -> bool:
        """Many shared the last commit, and the process has not been idle since: a wait then costs no throughput."""
        (wall, cpu) = self._clocks
        self._clocks = (time.perf_counter(), time.process_time())
        was_busy = self._clocks[1] - cpu > 0.9 * (self._clocks[0] - wall)
        return was_busy and self._last_group >= BUSY_GROUP and len(self._waiting) < MAX_GROUP

    async def _hang_up_when_silent(self) -> None:
        """Shuts the writer's socket if the server keeps the connection open and does not answer."""
        while True:
            await asyncio.sleep(SILENCE_S)
            with suppress(Exception), socket.socket(fileno=socket.dup(self._connection.fileno())) as line:
                line.shutdown(socket.SHUT_RDWR)

    def _commit(self, group: list[Work]) -> list[Outcome]:
        at_fault = None
        try:
            with self._translated():
                cursor = self._begin()
                outcomes: list[Outcome] = []
                for at_fault, work in enumerate(group):  # noqa: B007
                    outcomes.append((work(cursor), None))
                at_fault = None
                cursor.insert_deferred()
                self._end(cursor)
                return outcomes
        except Exception as error:
            self._disconnect()  # which rolls back
            if at_fault is None or len(group) == 1:
                return [(None, error)] * len(group)
            outcomes = self._commit(group[:at_fault] + group[at_fault + 1 :])  # retry without the bad write
            outcomes.insert(at_fault, (None, error))
            return outcomes

    def _end(self, cursor: Cursor) -> None:
        """Commits. If the answer is lost, the server is asked what became of the transaction."""
        try:
            cursor.control("COMMIT")
        except self._engine.dialect.loaded_dbapi.Error as error:
            was_answered = not self._engine.dialect.is_disconnect(error, self._connection, None)
            if was_answered or cursor.transaction is None or not self._has_committed(cursor.transaction):
                raise

    def _has_committed(self, transaction: int) -> bool:
        deadline = time.monotonic() + ASK_AGAIN_S
        while True:
            self._disconnect()
            with suppress(StoreUnavailable), self._translated():
                cursor = self._begin()  # its lock waits until that transaction has ended, one way or the other
                status = cursor.control(status_statement(transaction))
                cursor.control("ROLLBACK")
                if status in ("committed", "aborted"):
                    return bool(status == "committed")
            if time.monotonic() > deadline:
                raise CommitInDoubt("the store did not answer a commit, so the change may or may not be on record")
            time.sleep(ASK_AGAIN_S / 10)

    def _begin(self) -> Cursor:
        reused = self._connection is not None
        if not reused:
            self._connection = self._engine.raw_connection()
        try:
            cursor = Cursor(self._connection.cursor(), self._engine.dialect, self._compiled)
            cursor.transaction = cursor.control(*begin_statements(self._engine))
        except self._engine.dialect.loaded_dbapi.Error as error:
            if not (reused and self._engine.dialect.is_disconnect(error, self._connection, None)):
                raise
            self._disconnect()  # it was cut while idle, and nothing has been written
            return self._begin()
        return cursor

    def _read(self, work: Callable[[Cursor], T]) -> T:
        with self._translated():
            connection = self._engine.raw_connection()
            try:
                return work(Cursor(connection.cursor(), self._engine.dialect, self._compiled))
            finally:
                connection.close()

    def _open(self) -> None:
        try:
            self._engine = make_engine(self.url)
            with self._translated():
                migrate(self._engine)
        except (OSError, StoreUnavailable) as error:
            if hasattr(self, "_engine"):
                self._engine.dispose()
            raise StoreUnavailable(f"cannot open the store {self.url.database}: {error}") from None

    def _close(self) -> None:
        self._readers.shutdown()
        self._scanner.shutdown()
        self._disconnect()
        self._engine.dispose()

    def _disconnect(self) -> None:
        connection = self._connection
        self._connection = None
        if connection is None:
            return
        if not self.is_remote:  # SQLite puts off closing, and keeps its lock, while a failed statement is referred to
            with suppress(self._engine.dialect.loaded_dbapi.Error):
                connection.rollback()
        connection.invalidate()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise StoreUnavailable(str(cause).partition("\n")[0]) from error
