"""What holds for a column over all the rows of a table that is too long to list."""

from collections import Counter
from typing import Any

from agent_reach.core.messages import Translator
from agent_reach.core.text import cut, inline
from agent_reach.results.digest.columns import Column
from agent_reach.results.digest.fields import is_empty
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
    present = [cell for cell in cells if not is_empty(cell)]
    # A list counts each of its items once, so that a count is always one of rows.
    counts = Counter(key for cell in present for key in _keys_of(cell))
    facts = []
    if span := _range(present, len(counts)):
        facts.append(say("range", low=span[0], high=span[1]))
    # Among many values, one that is no commoner than the rest tells nothing.
    usual = counts.total() / len(counts) * 1.5 if len(counts) > FEW else 0
    common = [(value, count) for (_, value), count in counts.most_common(FEW if not usual else 5) if count > usual]
    if common:
        facts.append(", ".join(f"{cut(inline(value), MAX_VALUE)} ×{count}" for value, count in common))
    if len(counts) > len(common):
        facts.append(say("distinct", count=len(counts)))
    if len(present) < len(cells):
        facts.append(say("empty_cells", count=len(cells) - len(present)))
    return facts or [say("nested_cells", count=len(present))]


def _keys_of(cell: Any) -> list[tuple[bool, Any]]:
    """To Python, true equals 1."""
    if not isinstance(cell, list | dict):
        return [(isinstance(cell, bool), cell)]
    items = [item for item in cell if not isinstance(item, list | dict | None)] if isinstance(cell, list) else []
    return list(dict.fromkeys((isinstance(item, bool), item) for item in items))


def _range(cells: list[Any], distinct: int) -> tuple[str, str] | None:
    """A column's minimum and maximum, as text. None for a few texts, which are all listed, or for long values."""
    if distinct < 2 or any(isinstance(cell, bool | list | dict) for cell in cells):
        return None
    found = value_range(set(cells))
    if found is None or (distinct <= 5 and isinstance(found[0], str)):
        return None
    low, high = map(inline, found)
    return (low, high) if max(len(low), len(high)) <= MAX_END else None
