"""What a piece of work on the store may do. `sqlite/` and `postgres/` each run it in their own way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, ClauseElement, ColumnElement, Insert, Table, bindparam, not_, select

from agent_reach.store.audit_key import AuditKey

Row = dict[str, Any]
Work = Callable[["Cursor"], Any]
#: How many rows one statement inserts.
BULK = 32


def param(name: str) -> BindParameter[Any]:
    """A value that is given when the statement runs."""
    return bindparam(name, None)


def insert_into(table: Table) -> Insert:
    """An insert that takes every column by name."""
    return table.insert().values({column.name: param(column.name) for column in table.columns})


def insert_unless(table: Table, *conditions: ColumnElement[bool]) -> Insert:
    """As `insert_into`, but it inserts nothing if one of these holds."""
    values = select(*(bindparam(column.name, None, column.type) for column in table.columns))
    return table.insert().from_select(table.columns.keys(), values.where(*map(not_, conditions)))


class InsertText(NamedTuple):
    """The pieces of an insert that are the same in both databases."""

    start: str
    names: list[str]
    #: The ending by which it replaces a row that has the same key.
    replacing: str


@cache
def text_of(insert: Insert) -> InsertText:
    columns = insert.table.columns
    quoted = ",".join(f'"{column.name}"' for column in columns)
    key = ",".join(f'"{column.name}"' for column in columns if column.primary_key)
    rest = ",".join(f'"{column.name}"=excluded."{column.name}"' for column in columns if not column.primary_key)
    start = f"INSERT INTO {insert.table.name} ({quoted})"
    return InsertText(start, [column.name for column in columns], f" ON CONFLICT ({key}) DO UPDATE SET {rest}")


class AuditRecord(NamedTuple):
    """A record for the audit chain, with the call that it tells of, if any."""

    action_id: str | None
    body: str


@dataclass(slots=True)
class Attempt:
    """What came of `Cursor.attempt`."""

    #: None until the database has answered, and for good if its answer to the commit was lost.
    succeeded: bool | None = None


class Cursor(ABC):
    """Runs SQLAlchemy Core statements, each compiled once, within one transaction.

    A statement that gives nothing back may wait, and go to the database with the next that does or with the commit.
    """

    def __init__(self, audit_key: AuditKey) -> None:
        self.audit_key = audit_key
        #: The audit records that commit with this transaction.
        self.records: list[AuditRecord] = []

    @abstractmethod
    def lock(self, kind: str, *keys: str) -> None:
        """Holds these keys until the commit, so that what is read about them afterwards stays true."""

    @abstractmethod
    def run(self, statement: ClauseElement, /, **values: Any) -> None: ...

    @abstractmethod
    def change(self, statement: ClauseElement, /, **values: Any) -> int:
        """As `run`, and gives the number of rows changed."""

    @abstractmethod
    def attempt(
        self, statement: ClauseElement, values: Row, puts: Sequence[tuple[Insert, Row]], record: AuditRecord | None
    ) -> Attempt:
        """Runs a statement that changes one row or none. Only if it changes one are the rest stored.

        The answer is not waited for, so a transaction that reads nothing else still takes one round trip.
        """

    @abstractmethod
    def has_succeeded(self, attempt: Attempt) -> bool:
        """Waits for the answer."""

    @abstractmethod
    def all(self, statement: ClauseElement, /, **values: Any) -> list[Any]: ...

    @abstractmethod
    def control(self, sql: str) -> None:
        """Runs raw SQL."""

    def first(self, statement: ClauseElement, /, **values: Any) -> Any:
        rows = self.all(statement, **values)
        return rows[0] if rows else None

    def run_many(self, statement: ClauseElement, rows: Iterable[Row]) -> None:
        """Each row gives every value."""
        for row in rows:
            self.run(statement, **row)

    def insert_all(self, insert: Insert, rows: Sequence[Row]) -> None:
        self._insert_in_bulk(insert, rows, "")

    def insert_new(self, insert: Insert, rows: Sequence[Row]) -> None:
        """Inserts the rows, skipping those that are there already."""
        self._insert_in_bulk(insert, rows, " ON CONFLICT DO NOTHING")

    def put(self, insert: Insert, row: Row) -> None:
        """Inserts a row, in place of any that has its key."""
        self._insert_in_bulk(insert, [row], text_of(insert).replacing)

    def _insert_in_bulk(self, insert: Insert, rows: Sequence[Row], ending: str) -> None:
        """Inserts many rows with each statement, since each one makes this thread compete for the GIL again."""
        start, names, _ = text_of(insert)
        for at in range(0, len(rows), BULK):
            some = rows[at : at + BULK]
            sql = f"{start} VALUES {self._marks(len(some), len(names))}{ending}"
            self._run_text(sql, [row[name] for row in some for name in names])

    @abstractmethod
    def _marks(self, rows: int, columns: int) -> str:
        """The placeholders of a VALUES list."""

    @abstractmethod
    def _run_text(self, sql: str, values: list[Any]) -> None: ...
