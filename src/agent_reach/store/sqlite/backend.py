"""SQLite off the event loop: one writer that commits in groups, and a few readers."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from agent_reach.core.errors import StoreUnavailable
from agent_reach.store import chain
from agent_reach.store.audit_key import AuditKey
from agent_reach.store.backend import MAX_WAITING
from agent_reach.store.cursor import Cursor, Work
from agent_reach.store.sqlite.connecting import connect
from agent_reach.store.sqlite.cursor import SqliteCursor

T = TypeVar("T")
Group = list[tuple[Work, asyncio.Future[Any]]]
Outcome = tuple[Any, Exception | None]
MAX_GROUP = 256
#: After a commit of this many writes, a saturated process waits GATHER_S for more to join the next one.
#: docs/speed.md has what that saves.
BUSY_GROUP = 8
GATHER_S = 0.003


class SqliteBackend:
    """Runs reads and writes in threads. Work that arrives during a commit shares the next one."""

    def __init__(self, path: Path, audit_key: AuditKey) -> None:
        self._path = path
        self._audit_key = audit_key
        self._loop = asyncio.get_running_loop()
        self._readers = ThreadPoolExecutor(4, "reach-reader")
        self._scanner = ThreadPoolExecutor(1, "reach-scanner")
        #: The readers' connections. The last to be used is taken first, since each fills a page cache of its own.
        self._idle: list[sqlite3.Connection] = []
        self._connection: sqlite3.Connection | None = None
        self._waiting: Group = []
        self._is_idle = asyncio.Event()
        self._is_idle.set()
        self._is_closed = False
        self._last_group = 0
        self._clocks = (0.0, 0.0)
        self._groups: SimpleQueue[Group | None] = SimpleQueue()
        self._writer = threading.Thread(target=self._commit_groups, name="reach-writer", daemon=True)
        self._writer.start()

    def read(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]:
        return self._loop.run_in_executor(self._readers, self._read, work)

    def scan(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]:
        def in_snapshot(cursor: Cursor) -> T:
            cursor.control("BEGIN")
            try:
                return work(cursor)
            finally:
                cursor.control("ROLLBACK")

        return self._loop.run_in_executor(self._scanner, self._read, in_snapshot)

    def write(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]:
        if self._is_closed:
            raise StoreUnavailable("the store is closed")
        if len(self._waiting) >= MAX_WAITING:
            raise StoreUnavailable("the store is not keeping up")
        future: asyncio.Future[T] = self._loop.create_future()
        self._waiting.append((work, future))
        if self._is_idle.is_set():
            self._is_idle.clear()
            self._plan_commit()
        return future

    def hurry(self) -> None:
        """A file never falls silent."""

    async def close(self) -> None:
        while not self._is_idle.is_set():
            await self._is_idle.wait()
        self._is_closed = True
        self._groups.put(None)
        await asyncio.to_thread(self._close)

    def _plan_commit(self) -> None:
        if self._should_gather():
            self._loop.call_later(GATHER_S, self._hand_over)
        else:
            self._loop.call_soon(self._hand_over)

    def _hand_over(self) -> None:
        group = self._waiting[:MAX_GROUP]
        del self._waiting[:MAX_GROUP]
        self._last_group = len(group)
        self._groups.put(group)

    def _commit_groups(self) -> None:
        """The writer's thread. It is no executor, whose futures would cost each commit more."""
        for group in iter(self._groups.get, None):
            outcomes = self._commit([work for work, _ in group])
            self._loop.call_soon_threadsafe(self._answer, group, outcomes)
            del group, outcomes
        self._disconnect()

    def _answer(self, group: Group, outcomes: list[Outcome]) -> None:
        for (_, future), (value, error) in zip(group, outcomes, strict=True):
            if future.cancelled():
                continue
            if error:
                future.set_exception(error)
            else:
                future.set_result(value)
        if self._waiting:
            self._plan_commit()
        else:
            self._is_idle.set()

    def _should_gather(self) -> bool:
        """Many shared the last commit, and the process has not been idle since: a wait then costs no throughput."""
        (wall, cpu) = self._clocks
        self._clocks = (time.perf_counter(), time.process_time())
        was_busy = self._clocks[1] - cpu > 0.9 * (self._clocks[0] - wall)
        return was_busy and self._last_group >= BUSY_GROUP and len(self._waiting) < MAX_GROUP

    def _commit(self, group: list[Work]) -> list[Outcome]:
        at_fault = None
        try:
            self._connection = self._connection or connect(self._path)
            cursor = SqliteCursor(self._connection, self._audit_key)
            cursor.control("BEGIN IMMEDIATE")
            outcomes: list[Outcome] = []
            for at_fault, work in enumerate(group):  # noqa: B007
                outcomes.append((work(cursor), None))
            at_fault = None
            if cursor.records:
                cursor.insert_all(chain.APPEND, chain.links(cursor, cursor.records))
            cursor.control("COMMIT")
            return outcomes
        except Exception as error:
            self._disconnect()
            failure = _translated(error)
            if at_fault is None or len(group) == 1:
                return [(None, failure)] * len(group)
            outcomes = self._commit(group[:at_fault] + group[at_fault + 1 :])  # retry without the bad write
            outcomes.insert(at_fault, (None, failure))
            return outcomes

    def _read(self, work: Callable[[Cursor], T]) -> T:
        try:
            connection = self._take_connection()
            try:
                return work(SqliteCursor(connection, self._audit_key))
            finally:
                self._idle.append(connection)
        except sqlite3.Error as error:
            raise _translated(error) from error

    def _take_connection(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return connect(self._path)

    def _close(self) -> None:
        self._readers.shutdown()
        self._scanner.shutdown()
        self._writer.join()
        while self._idle:
            self._idle.pop().close()

    def _disconnect(self) -> None:
        connection = self._connection
        self._connection = None
        if connection is None:
            return
        # SQLite puts off closing, and keeps its lock, while a failed statement is referred to.
        with suppress(sqlite3.Error):
            connection.rollback()
        connection.close()


def _translated(error: Exception) -> Exception:
    return StoreUnavailable(str(error)) if isinstance(error, sqlite3.Error) else error
