"""What the channel asks of each kind of database."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from agent_reach.channels.sql.rows import ResultRows

#: A table's name in parts, with or without its schema, in the case that the database knows it by.
Table = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class QueryReferences:
    """The tables and functions that a model's query names, for the checks that only the database can make."""

    allowed: frozenset[Table]
    #: Tables with the name of an allowed one, written with another schema or with none.
    requalified: frozenset[Table]
    #: Names before a bracket, and names after a dot.
    called: frozenset[str]
    dotted: frozenset[str]
    #: Names taken for those of common table expressions, in a statement with more than one WITH.
    nested_ctes: frozenset[str]


@dataclass(frozen=True, slots=True)
class Statement:
    """SQL that is ready to run, with its parameter values."""

    text: str
    #: For `?` on SQLite and `%s` elsewhere. With None, the text is sent as it is.
    values: Sequence[Any] | None = None
    #: Set for SQL that a model wrote.
    references: QueryReferences | None = None


@dataclass(frozen=True, slots=True)
class TableLayout:
    """The facts about a table's columns that rewriting a statement needs, read from the database."""

    #: The columns that an INSERT fills if it lists none, in order, each with the SQL that gives its default.
    defaults: dict[str, str]
    #: On SQLite, whether each column turns what it is given into `text` or a `number`, or keeps `any` kind.
    affinities: dict[str, str] = field(default_factory=dict)
    #: On SQLite, whether a key is declared ON CONFLICT REPLACE.
    replaces: bool = False


@dataclass(frozen=True, slots=True)
class TransactionSpec:
    """Whether a transaction may write, and by when it must end."""

    writes: bool
    #: On the monotonic clock.
    deadline: float

    @property
    def left_ms(self) -> int:
        return min(max(int((self.deadline - time.monotonic()) * 1000), 1), 1 << 30)


class DatabaseError(Exception):
    """A driver's error, classified by `kind`.

    `lost`: no answer came. `transient`: a lock or a shortage. `statement`: the query's author can repair it.
    `read_only` says that the statement was refused for writing where it may not.
    """

    def __init__(
        self,
        kind: Literal["lost", "transient", "statement", "other"],
        code: str,
        message: str,
        *,
        read_only: bool = False,
    ) -> None:
        super().__init__(message)
        self.read_only = read_only
        self.kind = kind
        self.code = code


class ForbiddenReference(Exception):
    """Raised when a model's query names a table or a function that it may not use."""

    def __init__(self, kind: Literal["table", "function"], name: str) -> None:
        self.kind = kind
        self.name = name


class SqlConnection(ABC):
    """A connection to a database. Each kind of database has a subclass.

    Creating one does no I/O. Each step raises DatabaseError, and none is ever repeated.
    """

    #: False once it must not serve another transaction.
    reusable = True
    #: Whether the server took no writes when the last transaction began, as a replica takes none.
    is_on_replica = False

    @abstractmethod
    async def open(self, *, writes: bool = False) -> None:
        """`writes` prefers a server that takes writes, where there is a choice."""

    @abstractmethod
    async def begin(self, spec: TransactionSpec) -> None:
        """Read-only unless it writes. It makes a round trip, so a dead connection shows here."""

    async def can_undo(self, words: Sequence[str]) -> bool:
        """Whether a write made of these words, in lower case, surely leaves nothing behind unless it is committed."""
        return True

    async def undo(self, words: Sequence[str], error: DatabaseError) -> bool:
        """Rolls back a write that the database refused, and says whether nothing of it is left."""
        return True

    @abstractmethod
    async def run(self, statement: Statement, rows: ResultRows) -> None:
        """Fills in `rows`. A read stops as soon as they are full. Raises ForbiddenReference too."""

    @abstractmethod
    async def columns(self, table: Table) -> list[tuple[str, str, str | None]]:
        """Each column's name, type and comment; none for a table that is not there."""

    async def layout(self, table: Table) -> TableLayout:
        return TableLayout({name: "DEFAULT" for name, _, _ in await self.columns(table)})

    @abstractmethod
    async def commit(self) -> None:
        """Any error but `lost` means that the transaction was rolled back."""

    @abstractmethod
    async def rollback(self) -> None: ...

    @abstractmethod
    async def interrupt(self) -> None:
        """Stops what the database is doing for this connection, even while a step is waiting."""

    @abstractmethod
    async def close(self) -> None: ...
