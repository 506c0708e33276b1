"""PostgreSQL off the event loop. Each write is a transaction of its own, and several run at once."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import psycopg
from psycopg import errors

from agent_reach.core.errors import CommitInDoubt, StoreUnavailable
from agent_reach.store.audit_key import AuditKey
from agent_reach.store.backend import CAME_IN_AT, MAX_WAITING
from agent_reach.store.cursor import Cursor
from agent_reach.store.engines import MIGRATION_LOCK
from agent_reach.store.postgres import receipts
from agent_reach.store.postgres.connection import BoundSql, Cut, PipelinedConnection
from agent_reach.store.postgres.cursor import PostgresCursor
from agent_reach.store.postgres.patience import Patience, Pulse, Silence
from agent_reach.store.postgres.pool import Pool

T = TypeVar("T")
WRITERS = 8
READERS = 4
#: A server that owes an answer for this long is taken to be unavailable. A scan's queries may take longer.
SILENCE_S = 3.3
SCAN_SILENCE_S = 20.0
#: For how long the server is asked about a commit whose answer was lost.
ASK_AGAIN_S = 1.0
#: Work that has waited this long for its thread is not begun.
MAX_QUEUED_S = 2.8
MAX_TRIES = 3

_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
#: A process that stalls inside a transaction loses its locks. No writer waits for another at the shared lock.
_LIMITS = (
    "SELECT set_config('lock_timeout', '3s', true), set_config('idle_in_transaction_session_timeout', '5s', true),"
    f" pg_advisory_xact_lock_shared({MIGRATION_LOCK})"
)
_COMMIT = BoundSql("COMMIT")
#: Nothing was stored, and another try may well succeed.
_PASSING = (Cut, errors.DeadlockDetected, errors.UniqueViolation, errors.ReadOnlySqlTransaction)


class PostgresBackend:
    """Runs reads and writes in threads, each on a connection of the pool."""

    def __init__(self, settings: dict[str, Any], audit_key: AuditKey) -> None:
        self._pulse = Pulse()
        self._pool = Pool(settings)
        self._audit_key = audit_key
        self._writers = ThreadPoolExecutor(WRITERS, "reach-writer")
        self._readers = ThreadPoolExecutor(READERS, "reach-reader")
        self._scanner = ThreadPoolExecutor(1, "reach-scanner")
        self._writing: set[Future[Any]] = set()
        #: Writes that go on though their callers were cancelled. What those do next must come after them.
        self._abandoned: set[Future[Any]] = set()
        #: Connections whose last commit may still be on its way.
        self._in_doubt: set[str] = set()

    def read(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]:
        attempt = partial(self._read, work, self._patience(SILENCE_S))
        return asyncio.get_running_loop().run_in_executor(self._readers, self._run, attempt)

    def scan(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]:
        def in_snapshot(cursor: Cursor) -> T:
            cursor.control("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return work(cursor)

        attempt = partial(self._read, in_snapshot, self._patience(SCAN_SILENCE_S))
        return asyncio.get_running_loop().run_in_executor(self._scanner, self._run, attempt)

    def write(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]:
        if len(self._writing) >= MAX_WAITING:
            raise StoreUnavailable("the store is not keeping up")
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        attempt = partial(self._write, work, self._patience(SILENCE_S), list(self._abandoned))
        job = self._writers.submit(self._run, attempt)
        self._writing.add(job)

        def answer() -> None:
            self._writing.discard(job)
            self._abandoned.discard(job)
            if future.cancelled():
                return
            if error := job.exception():
                future.set_exception(error)
            else:
                future.set_result(job.result())

        def note_cancel(_: object) -> None:
            if job in self._writing:
                self._abandoned.add(job)

        future.add_done_callback(note_cancel)
        job.add_done_callback(lambda _: loop.call_soon_threadsafe(answer))
        return future

    def hurry(self) -> None:
        self._pulse.is_stopping = True

    async def close(self) -> None:
        self.hurry()
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        for threads in (self._writers, self._readers, self._scanner):
            threads.shutdown()
        self._pool.close()

    def _patience(self, allowed_s: float) -> Patience:
        if self._pulse.is_silent and self._pulse.silent_at > CAME_IN_AT.get():
            raise StoreUnavailable(str(Silence()))
        return Patience(self._pulse, allowed_s)

    def _run(self, attempt: Callable[[], T]) -> T:
        """Tries again after an error that stored nothing and that need not recur, such as a connection that was cut."""
        try:
            for _ in range(MAX_TRIES - 1):
                with suppress(*_PASSING):
                    return attempt()
            return attempt()
        except psycopg.Error as error:
            raise StoreUnavailable(str(error).partition("\n")[0]) from error

    def _read(self, work: Callable[[Cursor], T], patience: Patience) -> T:
        if self._pulse.is_silent:
            patience.check()
        with self._pool.lend(patience) as connection:
            return work(PostgresCursor(connection, self._audit_key, patience))

    def _write(self, work: Callable[[Cursor], T], patience: Patience, after: list[Future[Any]]) -> T:
        if after:
            wait(after, MAX_QUEUED_S)
        if time.monotonic() > patience.asked_at + MAX_QUEUED_S:
            raise Silence if self._pulse.is_silent else StoreUnavailable("the store is not keeping up")
        for connection_id in list(self._in_doubt):
            self._close_receipt(connection_id, patience)
        is_committing = False
        try:
            with self._pool.lend(patience) as connection:
                cursor = PostgresCursor(connection, self._audit_key, patience)
                cursor.control(_BEGIN)
                cursor.control(_LIMITS)
                result = work(cursor)
                cursor.queue_records()
                is_committing = True
                cursor.send(receipts.next_receipt(connection), _COMMIT)
        except (Silence, Cut):
            if not (is_committing and self._has_committed(connection)):
                raise
        return result

    def _has_committed(self, lost: PipelinedConnection) -> bool:
        """Asks on another connection. Raises CommitInDoubt."""
        self._in_doubt.add(lost.id)
        patience = Patience(self._pulse, ASK_AGAIN_S)
        while time.monotonic() < patience.asked_at + ASK_AGAIN_S:
            try:
                return self._close_receipt(lost.id, patience) == lost.commits
            except Silence:
                break
            except psycopg.Error:
                time.sleep(ASK_AGAIN_S / 10)
        raise CommitInDoubt("the store did not answer a commit, so the change may or may not be on record")

    def _close_receipt(self, connection_id: str, patience: Patience) -> int:
        with self._pool.lend(patience) as connection:
            statements = [BoundSql(_BEGIN), BoundSql(_LIMITS), receipts.closing(connection_id), _COMMIT]
            [(commits,)] = connection.rows(connection.fly(statements, patience)[2])
        self._in_doubt.discard(connection_id)
        return int(commits)
