"""Reads rows a batch at a time, so that a list of large ones is never in memory whole."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Integer, Select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from agent_reach.store.cursor import Cursor

T = TypeVar("T")
#: Of the stored rows of one page. What a door adds to them leaves its answer below 16 MiB.
MAX_PAGE_BYTES = 8 << 20


class ByteLength(FunctionElement[int]):
    """The size of a text in UTF-8."""

    type = Integer()
    inherit_cache = True


@compiles(ByteLength)
def _byte_length(element: ByteLength, compiler: SQLCompiler, **keys: Any) -> str:
    text = compiler.process(element.clauses, **keys)
    return f"length(CAST({text} AS BLOB))" if compiler.dialect.name == "sqlite" else f"octet_length({text})"


@dataclass(frozen=True, slots=True)
class Sized(Generic[T]):
    """A row that has been read, and the bytes that it takes in the store."""

    id: str
    value: T
    size: int


@dataclass(frozen=True, slots=True)
class RowBatch(Generic[T]):
    """Rows in a list's order. It may be short, or empty, before the list's end."""

    rows: list[Sized[T]]
    #: The id after which the list may go on. None at its end.
    next: str | None

    @property
    def values(self) -> list[T]:
        return [row.value for row in self.rows]


def read_batch(
    cursor: Cursor,
    sizes: Iterable[tuple[str, int]],
    query: Select[Any],
    id_column: ColumnElement[str],
    load: Callable[..., T],
    *,
    limit: int,
    max_bytes: float = MAX_PAGE_BYTES,
) -> RowBatch[T]:
    """The first of these ids, up to `limit` or to the one that passes `max_bytes`. `load` takes a row of `query`."""
    chosen: dict[str, int] = {}
    total = 0
    following = None
    for row_id, size in sizes:
        chosen[row_id] = size
        total += size
        if len(chosen) == limit or total > max_bytes:
            following = row_id
            break
    found = cursor.all(query.add_columns(id_column).where(id_column.in_(chosen))) if chosen else []
    loaded = {row[-1]: load(*row[:-1]) for row in found}
    return RowBatch([Sized(each, loaded[each], size) for each, size in chosen.items() if each in loaded], following)
