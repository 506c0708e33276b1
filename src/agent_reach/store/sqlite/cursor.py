"""A cursor on SQLite, which runs each statement at once."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ClauseElement, Insert
from sqlalchemy.dialects import sqlite

from agent_reach.store.audit_key import AuditKey
from agent_reach.store.cursor import Attempt, AuditRecord, Cursor, Row
from agent_reach.store.statements import Statements

_STATEMENTS = Statements(sqlite.dialect(paramstyle="qmark"))


class SqliteCursor(Cursor):
    """Runs statements on one connection."""

    def __init__(self, connection: sqlite3.Connection, audit_key: AuditKey) -> None:
        super().__init__(audit_key)
        self._driver = connection.cursor()

    def lock(self, kind: str, *keys: str) -> None:
        """SQLite has one writer at a time, which holds every key."""

    def run(self, statement: ClauseElement, /, **values: Any) -> None:
        self._driver.execute(*_STATEMENTS.bind(statement, values))

    def change(self, statement: ClauseElement, /, **values: Any) -> int:
        return self._driver.execute(*_STATEMENTS.bind(statement, values)).rowcount

    def attempt(
        self, statement: ClauseElement, values: Row, puts: Sequence[tuple[Insert, Row]], record: AuditRecord | None
    ) -> Attempt:
        if not self._driver.execute(*_STATEMENTS.bind(statement, values)).rowcount:
            return Attempt(False)
        for insert, row in puts:
            self.put(insert, row)
        if record:
            self.records.append(record)
        return Attempt(True)

    def has_succeeded(self, attempt: Attempt) -> bool:
        return bool(attempt.succeeded)

    def all(self, statement: ClauseElement, /, **values: Any) -> list[Any]:
        return self._driver.execute(*_STATEMENTS.bind(statement, values)).fetchall()

    def control(self, sql: str) -> None:
        self._driver.execute(sql)

    def run_many(self, statement: ClauseElement, rows: Iterable[Row]) -> None:
        bound = [_STATEMENTS.bind(statement, row) for row in rows]
        if bound:
            self._driver.executemany(bound[0][0], [values for _, values in bound])

    def _marks(self, rows: int, columns: int) -> str:
        return ",".join([f"({','.join('?' * columns)})"] * rows)

    def _run_text(self, sql: str, values: list[Any]) -> None:
        self._driver.execute(sql, values)
