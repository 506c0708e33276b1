"""One connection to PostgreSQL, which sends several statements in one flight and never waits without a limit.

It uses libpq's pipeline mode, and for PgBouncer's sake no prepared statement or setting that outlasts a transaction.
"""

import selectors
from collections.abc import Sequence
from typing import Any, NamedTuple

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

from agent_reach.core.ids import new_id
from agent_reach.store.postgres.patience import LOOK_AGAIN_S, Patience, Silence

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Cut(psycopg.OperationalError):
    """The connection broke before the server had answered."""


class BoundSql(NamedTuple):
    """SQL with placeholders such as `$1`, and their values."""

    sql: str
    values: Sequence[Any] = ()


class PipelinedConnection:
    """A connection, used by one thread at a time."""

    def __init__(self, driver: "psycopg.Connection[Any]") -> None:
        #: With `commits`, this names a transaction: see `receipts.py`.
        self.id = new_id("db")
        self.commits = 0
        self._driver = driver
        self._wire = driver.pgconn
        self._types = Transformer(driver)
        self._selector = _Selector()
        self._selector.register(self._wire.socket, selectors.EVENT_READ)
        self._is_in_flight = False
        self._wire.enter_pipeline_mode()

    @property
    def is_usable(self) -> bool:
        """Whether all that was sent has been answered. If so, an error was the server's own answer."""
        return not self._is_in_flight

    @property
    def is_in_transaction(self) -> bool:
        return self._wire.transaction_status != TransactionStatus.IDLE

    @property
    def was_hung_up(self) -> bool:
        """For an idle one, to which a server says nothing but goodbye."""
        return bool(self._selector.select(0))

    def fly(self, statements: Sequence[BoundSql], patience: Patience) -> list[PGresult]:
        """Sends them together, and gives each one's result. After one that fails, the server skips the rest.

        Raises Silence, Cut, or the server's own error.
        """
        self._is_in_flight = True
        try:
            patience.note_sent(sum(self._queue(statement) for statement in statements))
            self._wire.pipeline_sync()
            self._flush(patience)
            results = self._results(patience)
        except Silence:
            raise
        except psycopg.OperationalError as error:
            raise Cut(str(error)) from None
        self._is_in_flight = False
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise error_from_result(result)
        return results

    def rows(self, result: PGresult) -> list[Any]:
        self._types.set_pgresult(result)
        rows = self._types.load_rows(0, result.ntuples, tuple)
        self._types.set_pgresult(None)
        return rows

    def close(self) -> None:
        self._is_in_flight = True
        self._selector.close()
        self._driver.close()

    def _queue(self, statement: BoundSql) -> int:
        """Gives the bytes of its values."""
        types = self._types
        values = types.dump_sequence(statement.values, [PyFormat.AUTO] * len(statement.values))
        self._wire.send_query_params(statement.sql.encode(), values, types.types, types.formats, Format.BINARY)
        return sum(len(value) for value in values if value)

    def _flush(self, patience: Patience) -> None:
        if not self._wire.flush():
            return
        socket = self._wire.socket
        self._selector.modify(socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
        while self._wire.flush():
            self._wait(patience)
        self._selector.modify(socket, selectors.EVENT_READ)

    def _results(self, patience: Patience) -> list[PGresult]:
        results: list[PGresult] = []
        while True:
            while self._wire.is_busy():
                self._wait(patience)
                patience.note_answer()
            result = self._wire.get_result()
            if self._wire.status != ConnStatus.OK:
                raise psycopg.OperationalError(self._wire.get_error_message())
            if result is None:  # between two statements
                continue
            if result.status == ExecStatus.PIPELINE_SYNC:
                return results
            results.append(result)

    def _wait(self, patience: Patience) -> None:
        while not self._selector.select(LOOK_AGAIN_S):
            patience.check()
        self._wire.consume_input()
