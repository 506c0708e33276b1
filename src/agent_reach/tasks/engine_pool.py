"""The task engine's connections to PostgreSQL.

DBOS retries a failed statement for ever, with pauses that grow to a minute, in threads that the process waits for when
it exits. So this pool itself waits out an outage, in a way that closing it ends.
"""

import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakSet

import psycopg
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.engine import ExceptionContext

from agent_reach.core.errors import StoreUnavailable
from agent_reach.store.engines import libpq_settings
from agent_reach.store.outages import RETRY_S

#: The connections that stay open. More are made rather than waited for, as far as DBOS has threads to use them.
POOL_SIZE = 12
#: A stalled process must not keep its rows locked. Behind PgBouncer, a setting can be trusted only for one transaction.
_IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '5s'"
_LAUNCH_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '30s'"
_TRY_LAUNCH_LOCK = f"SELECT pg_try_advisory_xact_lock({int.from_bytes(b'tasks')})"


class EnginePool:
    """A SQLAlchemy engine that keeps no state in a session, and drops a connection that has become read-only."""

    def __init__(self, url: URL) -> None:
        self.engine = create_engine(url, pool_size=POOL_SIZE, max_overflow=-1, pool_pre_ping=True)
        self._connections: WeakSet[psycopg.Connection[Any]] = WeakSet()
        self._guard = threading.Lock()
        self._closed: Future[Any] = Future()
        self._waits_out_outages = False
        event.listen(self.engine, "do_connect", self._connect)
        event.listen(self.engine, "begin", _limit_idling)
        event.listen(self.engine, "handle_error", _drop_if_read_only)

    @contextmanager
    def launching(self) -> Iterator[None]:
        """Lets one node launch at a time. DBOS's own lock is by session, which does not hold behind PgBouncer."""
        with self.engine.connect() as connection:
            # A statement that waited for the lock would hold a snapshot, for which the migrations' indexes wait.
            while not connection.exec_driver_sql(_TRY_LAUNCH_LOCK).scalar():
                connection.rollback()
                wait([self._closed], RETRY_S)
            connection.exec_driver_sql(_LAUNCH_LIMIT)
            yield
            connection.invalidate()  # unlike a rollback, this cannot fail
        self._waits_out_outages = True

    def close(self) -> None:
        """Fails every statement that is under way, and every later one, without waiting for the server."""
        with self._guard:
            if not self._closed.done():
                self._closed.set_result(None)
            for connection in self._connections:
                with suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(connection.fileno())) as line:
                    line.shutdown(socket.SHUT_RDWR)
        self.engine.dispose()

    def _connect(self, _dialect: Any, _record: Any, _args: Any, given: dict[str, Any]) -> psycopg.Connection[Any]:
        """Raises StoreUnavailable, which DBOS does not retry, during its launch and once the pool is closed."""
        settings = {**given, **libpq_settings(self.engine.url)}
        while not self._closed.done():
            attempt: Future[psycopg.Connection[Any]] = Future()
            threading.Thread(target=self._attempt, args=(settings, attempt), daemon=True).start()
            wait([attempt, self._closed], return_when=FIRST_COMPLETED)
            if attempt.done() and not attempt.exception():
                return attempt.result()
            if attempt.done() and not self._waits_out_outages:
                raise StoreUnavailable(str(attempt.exception()))
            wait([self._closed], RETRY_S)
        raise StoreUnavailable("the task engine is closed")

    def _attempt(self, settings: dict[str, Any], outcome: Future[psycopg.Connection[Any]]) -> None:
        """It has a thread of its own, since nothing can interrupt a connect."""
        connection = None
        try:
            connection = psycopg.connect(**settings, autocommit=True)
            with self._guard:
                if self._closed.done():
                    raise StoreUnavailable("the task engine is closed")
                self._connections.add(connection)
            if connection.execute("SELECT current_setting('transaction_read_only')::boolean").fetchone() == (True,):
                raise StoreUnavailable("the database is read-only")
            connection.autocommit = False
            outcome.set_result(connection)
        except Exception as error:
            if connection:
                connection.close()
            outcome.set_exception(error)


def _limit_idling(connection: Connection) -> None:
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql(_IDLE_LIMIT)


def _drop_if_read_only(context: ExceptionContext) -> None:
    """SQLAlchemy then replaces every connection, and DBOS runs the statement again."""
    if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True
