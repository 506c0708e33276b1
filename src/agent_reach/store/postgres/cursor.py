"""A cursor on PostgreSQL, which holds statements back until one's answer is needed."""

from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from typing import Any

from psycopg.pq.abc import PGresult
from sqlalchemy import ClauseElement, Insert
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from agent_reach.store.audit_key import AuditKey
from agent_reach.store.cursor import Attempt, AuditRecord, Cursor, Row, text_of
from agent_reach.store.postgres.connection import BoundSql, PipelinedConnection
from agent_reach.store.postgres.patience import Patience
from agent_reach.store.statements import Statements

_STATEMENTS = Statements(PGDialect_psycopg(paramstyle="numeric_dollar"))  # type: ignore[no-untyped-call]
_QUEUE_RECORD = "INSERT INTO audit_queue (action_id, body, seal)"


def lock_number(kind: str, key: str = "") -> int:
    """The number of the advisory lock on a key."""
    hashed = blake2b(f"{kind}\0{key}".encode(errors="surrogatepass"), digest_size=8)
    return int.from_bytes(hashed.digest(), signed=True)


class PostgresCursor(Cursor):
    """Gathers statements into flights on one connection."""

    def __init__(self, connection: PipelinedConnection, audit_key: AuditKey, patience: Patience) -> None:
        super().__init__(audit_key)
        self._connection = connection
        self._patience = patience
        self._held: list[BoundSql] = []
        #: By its place among those held.
        self._attempts: dict[int, Attempt] = {}

    def lock(self, kind: str, *keys: str) -> None:
        numbers = sorted({lock_number(kind, key) for key in keys or [""]})
        for at in range(0, len(numbers), 1000):
            some = numbers[at : at + 1000]
            self._run_text("SELECT " + ",".join(f"pg_advisory_xact_lock(${n + 1})" for n in range(len(some))), some)

    def run(self, statement: ClauseElement, /, **values: Any) -> None:
        self._run_text(*_STATEMENTS.bind(statement, values))

    def change(self, statement: ClauseElement, /, **values: Any) -> int:
        self.run(statement, **values)
        return self.send().command_tuples or 0

    def attempt(
        self, statement: ClauseElement, values: Row, puts: Sequence[tuple[Insert, Row]], record: AuditRecord | None
    ) -> Attempt:
        sql, given = _STATEMENTS.bind(statement, values)
        parts = [f"WITH changed AS ({sql} RETURNING 1)"]

        def then_insert(start: str, row: list[Any], ending: str) -> None:
            parts.append(
                f"then_{len(parts)} AS ({start} SELECT {_numbered(len(given), len(row))} FROM changed{ending})"
            )
            given.extend(row)

        for insert, row in puts:
            start, names, replacing = text_of(insert)
            then_insert(start, [row[name] for name in names], replacing)
        if record:
            then_insert(_QUEUE_RECORD, self._sealed(record), "")
        attempt = Attempt()
        self._attempts[len(self._held)] = attempt
        self._run_text(", ".join(parts) + " SELECT FROM changed", given)
        return attempt

    def has_succeeded(self, attempt: Attempt) -> bool:
        if attempt.succeeded is None:
            self.send()
        return bool(attempt.succeeded)

    def all(self, statement: ClauseElement, /, **values: Any) -> list[Any]:
        self.run(statement, **values)
        return self._connection.rows(self.send())

    def control(self, sql: str) -> None:
        self._run_text(sql, [])

    def queue_records(self) -> None:
        """Puts this transaction's audit records in the queue, from which they are linked after the commit."""
        for record in self.records:
            self._run_text(f"{_QUEUE_RECORD} VALUES ($1, $2, $3)", self._sealed(record))
        self.records.clear()

    def send(self, *last: BoundSql) -> PGresult:
        """Sends all that is held, and then these, in one flight. Gives the last result."""
        statements = [*self._held, *last]
        attempts = self._attempts
        self._held = []
        self._attempts = {}
        results = self._connection.fly(statements, self._patience)
        for place, attempt in attempts.items():
            attempt.succeeded = results[place].ntuples > 0
        return results[-1]

    def _sealed(self, record: AuditRecord) -> list[Any]:
        return [*record, self.audit_key.seal(b"queued", record.body)]

    def _marks(self, rows: int, columns: int) -> str:
        return ",".join(f"({_numbered(row * columns, columns)})" for row in range(rows))

    def _run_text(self, sql: str, values: list[Any]) -> None:
        self._held.append(BoundSql(sql, values))


@cache
def _numbered(after: int, count: int) -> str:
    return ",".join(f"${after + n + 1}" for n in range(count))
