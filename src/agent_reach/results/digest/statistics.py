"""What holds for a column over all the rows of a table that is too long to list."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from agent_reach.core.messages import Translator
from agent_reach.core.text import cut, inline
from agent_reach.results.digest.columns import Column
from agent_reach.results.digest.ranges import value_range
from agent_reach.results.digest.section import size_of

#: The longer a table is, the fewer of its columns are described.
MAX_CELLS = 300_000
MAX_END = 48
MAX_VALUE = 32
#: With no more values than this, each is counted.
FEW = 8


def describe(columns: list[Column], rows: list[Any], room: int, say: Translator) -> dict[Column, str]:
    """A line for each of the first columns that fit. A fact is given whole or not at all."""
    lines: dict[Column, str] = {}
    for column in columns[: max(MAX_CELLS // len(rows), FEW)]:
        left = room - size_of(lines.values())
        facts = _facts([column.value_in(row) for row in rows], say)
        while facts and len(line := f"- {column.header}: {'; '.join(facts)}") >= left:
            facts.pop()
        if not facts:
            break
        lines[column] = line
    return lines


def _facts(cells: list[Any], say: Translator) -> list[str]:
    is_plain = {bool, list, dict}.isdisjoint(map(type, cells))
    counts = Counter(cells if is_plain else (key for cell in cells for key in _keys_of(cell)))
    del counts[None], counts[""]
    empty = sum(map(cells.count, (None, "", [], {})))
    facts = []
    if is_plain and (span := _range(set(counts))):
        facts.append(say("range", low=span[0], high=span[1]))
    # Among many values, one that is no commoner than the rest tells nothing.
    usual = counts.total() / len(counts) * 1.5 if len(counts) > FEW else 0
    common = [(key, count) for key, count in counts.most_common(FEW if not usual else 5) if count > usual]
    if common:
        facts.append(", ".join(f"{_text_of(key)} ×{count}" for key, count in common))
    if len(counts) > len(common):
        facts.append(say("distinct", count=len(counts)))
    if empty:
        facts.append(say("empty_cells", count=empty))
    return facts or [say("nested_cells", count=len(cells))]


def _keys_of(cell: Any) -> Iterable[Any]:
    """A list gives each of its items once, so that a count is one of rows. A boolean is wrapped, or true would be 1."""
    items = cell if isinstance(cell, list) else [cell]
    plain = (item for item in items if not isinstance(item, list | dict))
    return dict.fromkeys((item,) if isinstance(item, bool) else item for item in plain).keys()


def _text_of(key: Any) -> str:
    return cut(inline(key[0] if isinstance(key, tuple) else key), MAX_VALUE)


def _range(values: set[Any]) -> tuple[str, str] | None:
    """A column's minimum and maximum, as text. None for a few texts, which are all listed, or for long values."""
    found = value_range(values) if len(values) > 1 else None
    if found is None or (len(values) <= 5 and isinstance(found[0], str)):
        return None
    low, high = map(inline, found)
    return (low, high) if max(len(low), len(high)) <= MAX_END else None
