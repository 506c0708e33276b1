"""Runs SQLAlchemy Core statements straight on the driver, compiling each once."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import BindParameter, ClauseElement, Dialect, Table, bindparam

Compiled = WeakKeyDictionary[ClauseElement, tuple[str, dict[str, Any]]]


def param(name: str) -> BindParameter[Any]:
    """A value that is given when the statement runs."""
    return bindparam(name, None)


def insert_into(table: Table) -> ClauseElement:
    """An insert that takes every column by name."""
    return table.insert().values({column.name: param(column.name) for column in table.columns})


class Cursor:
    def __init__(self, driver: Any, dialect: Dialect, compiled: Compiled) -> None:
        self._driver, self._dialect, self._compiled = driver, dialect, compiled
        #: The number and the hash of the audit chain's last record, once this transaction has asked.
        self.head: tuple[int, str] | None = None
        self._deferred: dict[ClauseElement, list[dict[str, Any]]] = {}

    def run(self, statement: ClauseElement, /, **values: Any) -> int:
        """Gives the number of rows changed."""
        sql, constants = self._compile(statement)
        self._driver.execute(sql, {**constants, **values})
        return int(self._driver.rowcount)

    def run_many(self, statement: ClauseElement, rows: Iterable[dict[str, Any]]) -> None:
        """Each row gives every value."""
        self._driver.executemany(self._compile(statement)[0], rows)

    def insert_new(self, insert: ClauseElement, rows: Iterable[dict[str, Any]]) -> None:
        """As `run_many`, passing over rows that are there already."""
        self._driver.executemany(f"{self._compile(insert)[0]} ON CONFLICT DO NOTHING", rows)

    def insert_if_new(self, insert: ClauseElement, row: dict[str, Any]) -> bool:
        self.insert_new(insert, [row])
        return bool(self._driver.rowcount)

    def defer(self, insert: ClauseElement, row: dict[str, Any]) -> None:
        """For a row that nothing reads before the commit, when such rows go in together."""
        self._deferred.setdefault(insert, []).append(row)

    def commit(self) -> None:
        for insert, rows in self._deferred.items():
            self.run_many(insert, rows)
        self.control("COMMIT")

    def all(self, statement: ClauseElement, /, **values: Any) -> list[Any]:
        self.run(statement, **values)
        return list(self._driver.fetchall())

    def first(self, statement: ClauseElement, /, **values: Any) -> Any:
        rows = self.all(statement, **values)
        return rows[0] if rows else None

    def control(self, *sql: str) -> None:
        for statement in sql:
            self._driver.execute(statement)

    def _compile(self, statement: ClauseElement) -> tuple[str, dict[str, Any]]:
        found = self._compiled.get(statement)
        if found is None:
            compiled = statement.compile(dialect=self._dialect, compile_kwargs={"render_postcompile": True})
            found = self._compiled[statement] = str(compiled), dict(compiled.params or {})
        return found
