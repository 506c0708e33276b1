"""What a model is told of a result that is too long to show: its size, its columns and its first rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator
from agent_reach.core.text import cut, inline
from agent_reach.results.ranges import value_range

MAX_COLUMNS = 60
MAX_FIELDS = 4000
#: The suggested query fetches at most this many characters, so that its own answer is whole.
PAGE = 1500
MAX_END = 48


@dataclass(frozen=True, slots=True)
class _Field:
    """One value inside a result, with the path that leads to it."""

    path: str  # as an expression
    value: Any


class Digest:
    """An outline of a result that is too long to show, built around its largest field."""

    def __init__(self, value: Any, say: Translator) -> None:
        self._say = say
        self._fields = list(islice(_flatten("", value), MAX_FIELDS))
        self._main = max(self._fields, key=lambda field: _weight(field.value))

    @property
    def query(self) -> str:
        """An expression that fetches more, as an example to the model."""
        path = self._main.path
        value = self._main.value
        path = path or "@"
        if isinstance(value, dict):
            return f"keys({path})[:{max(_fitting(list(islice(value, 50))), 1)}]"
        if isinstance(value, list) and value:
            count = _fitting(value[:10])
            return f"{path}[:{count}]" if count else f"{path}[0]"  # whose own digest leads further in
        return f"{path}[:{PAGE}]" if isinstance(value, str) else path

    def text(self, limit: int) -> str:
        say = self._say
        main = self._main
        rest = [field for field in self._fields[:200] if field is not main]
        others = [f"{field.path}: {self._preview(field.value)}" for field in rest]
        lines = _within(others, limit // 4 if _weight(main.value) > limit // 2 else limit * 3 // 4)
        room = limit - sum(len(line) + 1 for line in lines)
        if isinstance(main.value, list | dict):
            return "\n".join(lines + self._rows(main, room))
        text = main.value if isinstance(main.value, str) else dumps(main.value)
        heading = f"{main.path}{': ' if main.path else ''}{say('long_text', count=len(text))}"
        return "\n".join([*lines, heading, cut(text, room - len(heading) - 1)])

    def _preview(self, value: Any) -> str:
        if isinstance(value, list | dict) and len(value) > 5:
            return f"[{len(value)}] {cut(dumps(list(islice(value, 3))), 60)}"
        return cut(inline(value), 120)

    def _rows(self, field: _Field, room: int) -> list[str]:
        say = self._say
        keyed = isinstance(field.value, dict)
        rows = list(field.value.values()) if keyed else field.value
        lines = [say("entries" if keyed else "rows", path=field.path or "@", count=len(rows))]
        columns = [f"- {name}: {self._describe(cells)}" for name, cells in _columns(rows)]
        budget = (room - len(lines[0])) * 3 // 4
        # Every column's name matters more than any one's values.
        if columns and sum(map(len, columns)) + len(columns) > budget:
            columns = [cut(line, max(budget // len(columns) - 1, line.index(": ") + 1)) for line in columns]
        lines += [say("columns"), *_within(columns, budget), say("first_rows")]
        room -= sum(len(line) + 1 for line in lines)
        first = [{key: row} for key, row in islice(field.value.items(), 100)] if keyed else rows[:100]
        shown = [cut(dumps(row), room - 1 if index == 0 else room) for index, row in enumerate(first)]
        return lines + _within(shown, room, ellipsis=False)

    def _describe(self, cells: list[Any]) -> str:
        say = self._say
        present = [cell for cell in cells if cell is not None]
        simple = [cell for cell in present if not isinstance(cell, list | dict)]
        counts = Counter(simple)
        facts = []
        if span := _range(present, counts):
            facts.append(say("range", low=span[0], high=span[1]))
        # Among many values, one that is no commoner than the rest tells nothing.
        usual = len(simple) / len(counts) * 1.5 if len(counts) > 8 else 0
        common = [(value, count) for value, count in counts.most_common(8 if len(counts) <= 8 else 5) if count > usual]
        if common:
            facts.append(", ".join(f"{cut(inline(value), 32)} ×{count}" for value, count in common))
        if len(counts) > len(common):
            facts.append(say("distinct", count=len(counts)))
        if present and not simple:
            facts.append(cut(dumps(present[0]), 48))
        if len(present) < len(cells):
            facts.append(say("empty_cells", count=len(cells) - len(present)))
        return "; ".join(facts)


def _flatten(path: str, value: Any, depth: int = 0) -> Iterator[_Field]:
    """An object's fields by path. One with very many keys is a table in its own right."""
    if not isinstance(value, dict) or not 0 < len(value) <= MAX_COLUMNS or depth > 4:
        yield _Field(path, value)
        return
    for key, item in value.items():
        step = key if key.isascii() and key.isidentifier() else dumps(key)
        yield from _flatten(f"{path}.{step}" if path else step, item, depth + 1)


def _fitting(items: list[Any]) -> int:
    """How many of the first items fit on a page."""
    return len(_within([dumps(item) for item in items], PAGE, ellipsis=False))


def _weight(value: Any) -> int:
    """About how long the value is as text, judged from a sample."""
    if isinstance(value, list | dict):
        sample = list(islice(value.items() if isinstance(value, dict) else value, 3))
        return len(dumps(sample)) * len(value) // max(len(sample), 1)
    return len(value) if isinstance(value, str) else 1


def _columns(rows: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    if rows and all(isinstance(row, list) for row in rows):
        for index in range(min(max(map(len, rows)), MAX_COLUMNS)):
            yield f"[{index}]", [row[index] if index < len(row) else None for row in rows]
        return
    records = [row for row in rows if isinstance(row, dict)]
    if not records:
        yield "@", rows
    for name in islice({name: None for record in records for name in record}, MAX_COLUMNS):
        yield cut(inline(name), 40), [record.get(name) for record in records]


def _range(cells: list[Any], distinct: Counter[Any]) -> tuple[str, str] | None:
    """A column's minimum and maximum, as text. None for a few texts, which are all listed, or for long values."""
    if len(distinct) < 2 or any(isinstance(cell, bool | list | dict) for cell in cells):
        return None
    found = value_range(distinct)
    if found is None or (len(distinct) <= 5 and isinstance(found[0], str)):
        return None
    low, high = map(inline, found)
    return (low, high) if max(len(low), len(high)) <= MAX_END else None


def _within(lines: list[str], room: int, ellipsis: bool = True) -> list[str]:
    """As many of the first lines as fit."""
    kept: list[str] = []
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            return [*kept, "…"] if ellipsis else kept
        kept.append(line)
    return kept
