"""The connections to a PostgreSQL store, which readers and writers share."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from agent_reach.store.postgres.connection import BoundSql, Cut, PipelinedConnection
from agent_reach.store.postgres.patience import LOOK_AGAIN_S, Patience, Silence

_ROLLBACK = [BoundSql("ROLLBACK")]


class Pool:
    """Lends connections. There are as many as threads have used at once."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._idle: list[PipelinedConnection] = []
        #: Rises when the server may have been replaced. A connection from before is not lent again.
        self._generation = 0
        self._guard = threading.Lock()
        self._is_closed = False

    @contextmanager
    def lend(self, patience: Patience) -> Iterator[PipelinedConnection]:
        """A transaction that is left open is rolled back."""
        generation = self._generation
        connection = self._take_idle() or self._connect(patience)
        try:
            yield connection
        except (psycopg.errors.ReadOnlySqlTransaction, Silence, Cut):  # the others lead to the same server
            self.drop_all()
            raise
        finally:
            if connection.is_usable and connection.is_in_transaction:
                with suppress(psycopg.Error):
                    connection.fly(_ROLLBACK, patience)
            self._keep(connection, generation)

    def drop_all(self) -> None:
        with self._guard:
            self._generation += 1
            dropped = self._idle
            self._idle = []
        for connection in dropped:
            connection.close()

    def close(self) -> None:
        self._is_closed = True
        self.drop_all()

    def _take_idle(self) -> PipelinedConnection | None:
        while True:
            with self._guard:
                connection = self._idle.pop() if self._idle else None
            if connection is None or not connection.was_hung_up:
                return connection
            connection.close()

    def _keep(self, connection: PipelinedConnection, generation: int) -> None:
        with self._guard:
            if connection.is_usable and generation == self._generation and not self._is_closed:
                self._idle.append(connection)
                return
        connection.close()

    def _connect(self, patience: Patience) -> PipelinedConnection:
        """Connects in a thread that can be left behind, since a look-up and each of several hosts may be slow."""
        generation = self._generation
        made: Future[PipelinedConnection] = Future()

        def connect() -> None:
            try:
                made.set_result(PipelinedConnection(psycopg.connect(autocommit=True, **self._settings)))
            except Exception as error:
                made.set_exception(error)

        def keep_for_later(_: object) -> None:
            if made.exception() is None:
                self._keep(made.result(), generation)

        threading.Thread(target=connect, name="reach-connect", daemon=True).start()
        patience.note_sent(0)
        try:
            while not wait([made], LOOK_AGAIN_S).done:
                patience.check()
        except Silence:
            made.add_done_callback(keep_for_later)
            raise
        return made.result()
