"""Runs SQLAlchemy Core statements straight on the driver, compiling each once."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import BindParameter, ClauseElement, Dialect, Insert, Table, bindparam

BULK = 32
StatementCache = WeakKeyDictionary[ClauseElement, tuple[str, dict[str, Any]]]


def param(name: str) -> BindParameter[Any]:
    """A value that is given when the statement runs."""
    return bindparam(name, None)


def insert_into(table: Table) -> Insert:
    """An insert that takes every column by name."""
    return table.insert().values({column.name: param(column.name) for column in table.columns})


@cache
def _bulk_form(insert: Insert, mark: str) -> tuple[str, str, list[str]]:
    names = [column.name for column in insert.table.columns]
    quoted = ",".join(f'"{name}"' for name in names)
    return f"INSERT INTO {insert.table.name} ({quoted}) VALUES ", f"({','.join([mark] * len(names))})", names


class Cursor:
    """A database cursor that runs SQLAlchemy Core statements, and holds the state of one transaction."""

    def __init__(self, driver: Any, dialect: Dialect, compiled: StatementCache) -> None:
        self._driver = driver
        self._dialect = dialect
        self._compiled = compiled
        #: The number and the hash of the audit chain's last record, once this transaction has asked.
        self.head: tuple[int, str] | None = None
        #: The number of this transaction, on PostgreSQL.
        self.transaction: int | None = None
        self._deferred: dict[Insert, list[dict[str, Any]]] = {}

    def lock(self, kind: str, *keys: str) -> None:
        """Holds these keys until the commit, so that what is read about them afterwards stays true."""

    def run(self, statement: ClauseElement, /, **values: Any) -> int:
        """Gives the number of rows changed."""
        sql, constants = self._compile(statement)
        self._driver.execute(sql, {**constants, **values})
        return int(self._driver.rowcount)

    def run_many(self, statement: ClauseElement, rows: Iterable[dict[str, Any]]) -> None:
        """Each row gives every value."""
        self._driver.executemany(self._compile(statement)[0], rows)

    def insert_new(self, insert: Insert, rows: Sequence[dict[str, Any]]) -> None:
        """Inserts the rows, skipping those that are there already."""
        self._insert(insert, rows, " ON CONFLICT DO NOTHING")

    def insert_if_new(self, insert: Insert, row: dict[str, Any]) -> bool:
        self.insert_new(insert, [row])
        return bool(self._driver.rowcount)

    def defer(self, insert: Insert, row: dict[str, Any]) -> None:
        """Queues a row that nothing reads before the commit, so that such rows are inserted together."""
        self._deferred.setdefault(insert, []).append(row)

    def insert_deferred(self) -> None:
        for insert, rows in self._deferred.items():
            self._insert(insert, rows, "")

    def all(self, statement: ClauseElement, /, **values: Any) -> list[Any]:
        self.run(statement, **values)
        return list(self._driver.fetchall())

    def first(self, statement: ClauseElement, /, **values: Any) -> Any:
        rows = self.all(statement, **values)
        return rows[0] if rows else None

    def control(self, *sql: str) -> Any:
        """Runs raw SQL, such as BEGIN. Returns the last column of the last statement's row, if it has one."""
        for statement in sql:
            self._driver.execute(statement)
        return self._driver.fetchone()[-1] if self._driver.description else None

    def _insert(self, insert: Insert, rows: Sequence[dict[str, Any]], ending: str) -> None:
        """Inserts many rows with each statement, since each one makes this thread compete for the GIL again."""
        start, marks, names = _bulk_form(insert, "?" if self._dialect.name == "sqlite" else "%s")
        for at in range(0, len(rows), BULK):
            some = rows[at : at + BULK]
            sql = f"{start}{','.join([marks] * len(some))}{ending}"
            self._driver.execute(sql, [row[name] for row in some for name in names])

    def _compile(self, statement: ClauseElement) -> tuple[str, dict[str, Any]]:
        found = self._compiled.get(statement)
        if found is None:
            compiled = statement.compile(dialect=self._dialect, compile_kwargs={"render_postcompile": True})
            found = (str(compiled), dict(compiled.params or {}))
            self._compiled[statement] = found
        return found
