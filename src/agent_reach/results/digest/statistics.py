"""What holds for a column over all the rows of a table that is too long to list."""

from collections.abc import Iterable, Iterator
from typing import Any

from agent_reach.core.messages import Translator
from agent_reach.core.packed import Packed, PackedList, PackedObject
from agent_reach.core.text import cut, inline
from agent_reach.results.digest.columns import Column
from agent_reach.results.digest.ranges import value_range
from agent_reach.results.digest.section import size_of
from agent_reach.results.digest.tally import Tally

#: The longer a table is, the fewer of its columns are described.
MAX_CELLS = 300_000
MAX_END = 48
MAX_VALUE = 32
#: With no more values than this, each is counted.
FEW = 8
_BATCH = 5000
_NOT_PLAIN = frozenset((bool, list, dict, PackedList, PackedObject))


def describe(columns: list[Column], rows: list[Any], room: int, say: Translator) -> dict[Column, str]:
    """A line for each of the first columns that fit. A fact is given whole or not at all."""
    lines: dict[Column, str] = {}
    chosen = columns[: max(MAX_CELLS // len(rows), FEW)]
    for column, cells in zip(chosen, _counted(chosen, rows), strict=True):
        left = room - size_of(lines.values())
        facts = _facts(cells, say)
        while facts and len(line := f"- {column.header}: {'; '.join(facts)}") >= left:
            facts.pop()
        if not facts:
            break
        lines[column] = line
    return lines


class _Cells:
    """What has been counted of one column."""

    def __init__(self) -> None:
        self.tally = Tally()
        self.count = 0
        self.empty = 0
        self.is_plain = True

    def add(self, cells: list[Any]) -> None:
        is_plain = _NOT_PLAIN.isdisjoint(map(type, cells))
        self.tally.add(cells if is_plain else (key for cell in cells for key in _keys_of(cell)))
        self.count += len(cells)
        self.empty += sum(map(cells.count, (None, "") if is_plain else (None, "", [], {})))
        self.is_plain = self.is_plain and is_plain


def _counted(columns: list[Column], rows: list[Any]) -> Iterator[_Cells]:
    """A column at a time, since few may be wanted. Packed rows are parsed once for all the columns."""
    for together in [columns] if isinstance(rows, Packed) else ([column] for column in columns):
        counted = [_Cells() for _ in together]
        for batch in _batches(rows):
            for column, cells in zip(together, counted, strict=True):
                cells.add(column.values_in(batch))
        yield from counted


def _batches(rows: list[Any]) -> Iterator[list[Any]]:
    if isinstance(rows, Packed):
        return rows.parts()
    return (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))


def _facts(cells: _Cells, say: Translator) -> list[str]:
    total, distinct, commonest = cells.tally.totals(FEW)
    facts = []
    if cells.is_plain and (span := _range(cells.tally, distinct)):
        facts.append(say("range", low=span[0], high=span[1]))
    # Among many values, one that is no commoner than the rest tells nothing.
    usual = total / distinct * 1.5 if distinct > FEW else 0
    common = [(key, count) for key, count in commonest[: 5 if usual else FEW] if count > usual]
    if common:
        facts.append(", ".join(f"{_text_of(key)} ×{count}" for key, count in common))
    if distinct > len(common):
        facts.append(say("distinct", count=distinct))
    if cells.empty:
        facts.append(say("empty_cells", count=cells.empty))
    return facts or [say("nested_cells", count=cells.count)]


def _keys_of(cell: Any) -> Iterable[Any]:
    """A list gives each of its items once, so that a count is one of rows. A boolean is wrapped, or true would be 1."""
    items = cell if isinstance(cell, list) else [cell]
    plain = (item for item in items if not isinstance(item, list | dict))
    return dict.fromkeys((item,) if isinstance(item, bool) else item for item in plain).keys()


def _text_of(key: Any) -> str:
    return cut(inline(key[0] if isinstance(key, tuple) else key), MAX_VALUE)


def _range(values: Tally, distinct: int) -> tuple[str, str] | None:
    """A column's minimum and maximum, as text. None for a few texts, which are all listed, or for long values."""
    found = value_range(values) if distinct > 1 else None
    if found is None or (distinct <= 5 and isinstance(found[0], str)):
        return None
    low, high = map(inline, found)
    return (low, high) if max(len(low), len(high)) <= MAX_END else None
