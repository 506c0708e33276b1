"""A list as a table: every row that fits, by the columns that identify it."""

from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.packed import Packed, PackedList
from agent_reach.core.text import cut
from agent_reach.results.digest import statistics
from agent_reach.results.digest.columns import LONGEST_WHOLE, Column, cell, columns_of
from agent_reach.results.digest.fields import Path, expression_of, heading_of
from agent_reach.results.digest.grid import SIDE_WIDTH, WIDTHS, Grid
from agent_reach.results.digest.hints import Hints
from agent_reach.results.digest.identity import identifying
from agent_reach.results.digest.roles import Role
from agent_reach.results.digest.section import Section, first_lines, listed, size_of

MAX_LISTED = 2500
#: A row takes at least this many characters.
_SHORTEST_ROW = 2
#: Of a table that is far too long to list, about this many rows are shown in more of their columns.
EXAMPLES = 10
#: A smaller room goes to rows alone.
_TIGHT = 300
#: Where a row of a keyed table holds its key. No expression would be written this way.
_KEY = "KEY"


class Table:
    """The rows of a list, or of an object whose keys name its rows, laid out in a given room."""

    def __init__(
        self, value: list[Any] | dict[str, Any], path: Path, node: SchemaNode | None, hints: Hints, limit: int
    ) -> None:
        self._path = path
        self._hints = hints
        self._say = hints.say
        self._first_key = next(iter(value)) if isinstance(value, dict) else None
        self._is_keyed = isinstance(value, dict)
        self._rows = _keyed_rows(value) if isinstance(value, dict) else value
        self._listable = max(min(len(value), limit // _SHORTEST_ROW, MAX_LISTED), 1)
        row_node = node and (node.item(0) if self._first_key is None else node.member(self._first_key))
        self._columns = columns_of(self._rows, self._listable, row_node)
        if not self._is_keyed:
            self._identifying = identifying(self._columns, str(path[-1]) if path else "")
        else:
            key = next(column for column in self._columns if column.path == (_KEY,))
            self._identifying = [key, *identifying([column for column in self._columns if column is not key])]

    @property
    def need(self) -> int:
        """About the room in which it would list every row."""
        grid = Grid(self._listable)
        grid.start(self._identifying, WIDTHS[0])
        return grid.size * len(self._rows) // self._listable + 200

    def section(self, room: int) -> Section:
        count = len(self._rows)
        heading = heading_of(self._path, self._say("entries" if self._is_keyed else "rows", count=count))
        room -= size_of([heading, self._longest_hint()])
        grid = Grid(count)
        if count == self._listable and grid.identify(self._identifying, room, WIDTHS[:1] if self._is_plain else WIDTHS):
            section = self._listing(grid, room)
        else:
            section = self._beginning(room)
        section.lines.insert(0, heading)
        return section

    def _listing(self, grid: Grid, room: int) -> Section:
        """Every row. Columns that say the same of all rows, or nothing, take the room that the others leave."""
        say = self._say
        others = [column for column in self._columns if not grid.shows(column)]
        varying = [column for column in others if not column.is_constant and not column.is_empty]
        constant = [column for column in others if column.is_constant and not column.is_empty]
        constant = [column for column in constant if column.role < Role.OPAQUE]
        facts = [f"{column.header}={cell(cut(column.texts[0], SIDE_WIDTH))}" for column in constant]
        main_facts = [fact for fact, column in zip(facts, constant, strict=True) if column.role <= Role.LABEL]
        kept = size_of(listed(say("every_row"), main_facts, room // 10))
        kept += size_of(listed(say("other_columns"), [column.header for column in varying], room // 16))
        grid.add([column for column in varying if column.role <= Role.LABEL], room - kept)
        grid.add([column for column in varying if column.role is Role.TIME][:1], room - kept)
        grid.widen(self._identifying, room - kept, room)
        grid.add([column for column in varying if column.role < Role.OPAQUE], room - kept)
        for_names = size_of(self._other_columns(varying, grid, min((room - grid.size) // 2, room // 16)))
        notes = listed(say("every_row"), facts, min(room - grid.size - for_names, room // 4))
        grid.add(
            [column for column in varying if column.role is Role.TEXT], room - size_of(notes) - for_names, WIDTHS[-1]
        )
        grid.add(varying, room - size_of(notes) - for_names)
        notes += self._other_columns(varying, grid, min(room - grid.size - size_of(notes), room // 6))
        empty = [column.header for column in others if column.is_empty and column.path]
        notes += listed(say("empty_fields"), empty, min(room - grid.size - size_of(notes), room // 8))
        grid.widen(list(grid.widths), room - size_of(notes), LONGEST_WHOLE)
        read_on = self._read_on(grid)
        hint = read_on or self._hints.more_fields(self._first_row())
        return Section([*self._lines(grid), *notes], [hint], is_complete=not read_on)

    def _beginning(self, room: int) -> Section:
        """Statistics of all rows, and as many of the first as fit. The fewer those are, the more the rest say."""
        grid = Grid(self._listable)
        grid.start(self._identifying, room // 4 if self._is_plain else WIDTHS[1])
        is_vast = 4 * len(first_lines(self._lines(grid), room)) < len(self._rows)
        is_continued = self._hints.first_row > 0 and not self._path  # the statistics came with the first rows
        described = (
            {} if is_continued or room < _TIGHT else self._statistics(room // 2 if is_vast else room // 8, is_vast)
        )
        lines = [self._say("columns"), *described.values()] if described else []
        if is_vast:
            grid.count = min(EXAMPLES, self._listable)
            varying = [column for column in self._columns if column.role < Role.OPAQUE and column.distinct > 1]
            grid.add(varying, (room - size_of(lines)) * 3 // 4)
            grid.count = self._listable
        others = [column for column in self._columns if column not in described]
        lines += self._other_columns(others, grid, room // 5 if is_vast else room // 12)
        room -= size_of([*lines, self._say("first_rows", count=len(self._rows))])
        rows = first_lines(self._lines(grid), room)
        shown = max(len(rows) - (0 if self._is_plain else 1), 0)
        if shown:
            lines += [self._say("first_rows", count=shown), *rows]
        return Section(lines, [self._hint_from(shown)])

    def _statistics(self, room: int, of_all: bool) -> dict[Column, str]:
        lowest = Role.ID if of_all else Role.STATE
        highest = Role.REFERENCE if of_all else Role.AMOUNT
        columns = [column for column in self._columns if lowest <= column.role <= highest and column.path != (_KEY,)]
        columns.sort(key=lambda column: (column.is_empty, column.is_constant and column.role > Role.STATE))
        return statistics.describe(columns, self._rows, room - size_of([self._say("columns")]), self._say)

    def _other_columns(self, columns: list[Column], grid: Grid, room: int) -> list[str]:
        hidden = [column.header for column in columns if not grid.shows(column) and column.role < Role.URL]
        return listed(self._say("other_columns"), hidden, room)

    @property
    def _is_plain(self) -> bool:
        return len(self._columns) == 1 and not self._columns[0].path

    def _lines(self, grid: Grid) -> list[str]:
        return grid.lines()[1 if self._is_plain else 0 :]

    def _read_on(self, grid: Grid) -> str | None:
        """The hint for the first identifying text that is cut."""
        for column, width in grid.widths.items():
            index = column.first_cut(width) if column in self._identifying and not self._is_keyed else None
            if index is not None and isinstance(column.values[index], str):
                return self._hints.read_on(self._cell(index, column), width - 1)
        return None

    def _hint_from(self, index: int) -> str:
        if not index:
            return self._hints.any_part(self._first_row())
        rows = expression_of(self._path)
        if self._is_keyed:
            return self._hints.more_keys(f"keys({rows or '@'})[{index}:]")
        return self._hints.more_rows(f"{rows}[{index}:]")

    def _longest_hint(self) -> str:
        last = len(self._rows) - 1
        texts = [column for column in self._identifying if column.longest > WIDTHS[-1] and not self._is_keyed]
        hints = [self._hints.read_on(self._cell(last, column), column.longest) for column in texts]
        return max([*hints, self._hints.more_fields(self._first_row()), self._hint_from(last)], key=len)

    def _first_row(self) -> str:
        return expression_of((*self._path, 0 if self._first_key is None else self._first_key))

    def _cell(self, index: int, column: Column) -> str:
        return expression_of((*self._path, index, *column.path))


def _keyed_rows(value: dict[str, Any]) -> Any:
    if not isinstance(value, Packed):
        return [_keyed_row(*pair) for pair in value.items()]
    rows = PackedList()
    for part in value.parts():
        rows.add(_keyed_rows(part))
    return rows


def _keyed_row(key: str, value: Any) -> dict[str, Any]:
    return {_KEY: key, **value} if isinstance(value, dict) and _KEY not in value else {_KEY: key, "VALUE": value}
