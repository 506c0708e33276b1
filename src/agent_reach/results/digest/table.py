"""A list as a table: every row that fits, by the columns that identify it."""

from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.text import cut
from agent_reach.results.digest import statistics
from agent_reach.results.digest.columns import LONGEST_WHOLE, Column, cell, columns_of, identifying
from agent_reach.results.digest.fields import Path, expression_of, heading_of
from agent_reach.results.digest.grid import SIDE_WIDTH, WIDTHS, Grid
from agent_reach.results.digest.hints import Hints
from agent_reach.results.digest.roles import Role
from agent_reach.results.digest.section import Section, first_lines, listed, size_of

#: A row takes at least this many characters.
_SHORTEST_ROW = 2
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
        self._keys = list(value) if isinstance(value, dict) else None
        self._rows = [_keyed_row(*pair) for pair in value.items()] if isinstance(value, dict) else value
        self._listable = max(min(len(value), limit // _SHORTEST_ROW), 1)
        row_node = node and (node.member(self._keys[0]) if self._keys else node.item(0))
        self._columns = columns_of(self._rows, self._listable, row_node)
        self._identifying = identifying(self._columns)
        if self._keys:
            key = next(column for column in self._columns if column.path == (_KEY,))
            self._identifying = [key, *(column for column in self._identifying if column is not key)]

    @property
    def need(self) -> int:
        """About the room in which it would list every row."""
        grid = Grid(self._listable)
        grid.start(self._identifying, WIDTHS[0])
        return grid.size * len(self._rows) // self._listable + 200

    def section(self, room: int) -> Section:
        count = len(self._rows)
        heading = heading_of(self._path, self._say("entries" if self._keys else "rows", count=count))
        room -= size_of([heading, self._longest_hint()])
        grid = Grid(count)
        if count == self._listable and grid.identify(self._identifying, room):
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
        kept = size_of(listed(say("every_row"), main_facts, min(room - grid.size, room // 10)))
        grid.add([column for column in varying if column.role <= Role.LABEL], room - kept)
        grid.add([column for column in varying if column.role is Role.TIME][:1], room - kept)
        grid.widen(self._identifying, room - kept, room)
        grid.add([column for column in varying if column.role < Role.OPAQUE], room - kept)
        notes = listed(say("every_row"), facts, min(room - grid.size, room // 4))
        grid.add(varying, room - size_of(notes))
        hidden = [column.header for column in varying if not grid.shows(column) and column.role < Role.URL]
        notes += listed(say("other_columns"), hidden, min(room - grid.size - size_of(notes), room // 6))
        empty = [column.header for column in others if column.is_empty and column.path]
        notes += listed(say("empty_fields"), empty, min(room - grid.size - size_of(notes), room // 8))
        grid.widen(list(grid.widths), room - size_of(notes), LONGEST_WHOLE)
        return Section([*self._lines(grid), *notes], [self._hint_for(grid)])

    def _beginning(self, room: int) -> Section:
        """Statistics of all rows, and as many of the first as fit. The fewer those are, the more the statistics say."""
        say = self._say
        grid = Grid(self._listable)
        grid.start(self._identifying, SIDE_WIDTH)
        is_vast = 3 * len(first_lines(self._lines(grid), room)) < len(self._rows)
        lines: list[str] = []
        if not (self._hints.first_row and not self._path):  # or they were given with the first rows
            lines = self._statistics(room * 2 // 3 if is_vast else room // 8, is_vast)
        lines.append(say("first_rows", count=len(self._rows)))
        room -= size_of(lines)
        if is_vast and len(lines) > 1:
            grid = Grid(min(10, self._listable))
            grid.start(self._identifying, SIDE_WIDTH)
            grid.add([column for column in self._columns if column.role < Role.OPAQUE and column.distinct > 1], room)
            grid.count = self._listable
        header = 0 if self._is_plain else 1
        rows = first_lines(self._lines(grid), room)
        shown = max(len(rows) - header, 0)
        lines[-1] = say("first_rows", count=shown)
        return Section([*lines, *rows] if shown else lines[:-1], [self._hint_from(shown)])

    def _statistics(self, room: int, of_all: bool) -> list[str]:
        say = self._say
        columns = [column for column in self._columns if column.role < Role.OPAQUE and column.path != (_KEY,)]
        if not of_all:
            columns = [column for column in columns if Role.STATE <= column.role <= Role.AMOUNT]
        columns.sort(key=lambda column: (column.is_empty, column.is_constant and column.role > Role.STATE))
        heading = say("columns")
        room -= size_of([heading])
        names = size_of(f"{column.header}," for column in columns) if of_all else 0
        described = statistics.describe(columns, self._rows, room - min(names, room // 3), say)
        lines = [heading, *described.values()] if described else []
        rest = [column.header for column in self._columns if of_all and column not in described]
        rest = [header for header in rest if header != _KEY]
        return lines + listed(say("other_columns"), rest, room - size_of(described.values()))

    @property
    def _is_plain(self) -> bool:
        return len(self._columns) == 1 and not self._columns[0].path

    def _lines(self, grid: Grid) -> list[str]:
        return grid.lines()[1 if self._is_plain else 0 :]

    def _hint_for(self, grid: Grid) -> str:
        """The rest of the first identifying text that is cut, or else one whole row."""
        for column in filter(grid.is_cut, self._identifying):
            width = grid.widths[column]
            index = next(index for index, text in enumerate(column.texts) if len(text) > width)
            if isinstance(column.values[index], str) and not self._keys:
                return self._hints.read_on(self._cell(index, column), width - 1)
        return self._hints.more_fields(self._row(0))

    def _hint_from(self, index: int) -> str:
        if not index:
            return self._hints.any_part(self._row(0))
        rows = expression_of(self._path)
        return self._hints.more_rows(f"keys({rows or '@'})[{index}:]" if self._keys else f"{rows}[{index}:]")

    def _longest_hint(self) -> str:
        last = len(self._rows) - 1
        texts = [column for column in self._identifying if column.may_be_cut and not self._keys]
        hints = [self._hints.read_on(self._cell(last, column), column.longest) for column in texts]
        return max([*hints, self._hints.more_fields(self._row(0)), self._hint_from(last)], key=len)

    def _row(self, index: int) -> str:
        return expression_of((*self._path, self._keys[index] if self._keys else index))

    def _cell(self, index: int, column: Column) -> str:
        return expression_of((*self._path, index, *column.path))


def _keyed_row(key: str, value: Any) -> dict[str, Any]:
    return {_KEY: key, **value} if isinstance(value, dict) and _KEY not in value else {_KEY: key, "VALUE": value}
