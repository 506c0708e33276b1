"""Chooses the columns of a table, and their widths, so that its rows fit a room."""

from agent_reach.results.digest.columns import Column
from agent_reach.results.digest.roles import NAMING, Role
from agent_reach.results.digest.section import size_of

MAX_SHOWN = 16
#: The widths at which names are tried, before any row is left out.
WIDTHS = (120, 80, 60, 45, 32)
#: Of text in a column that does not identify its row.
SIDE_WIDTH = 60
LONG_ID = 20
_IDS = (Role.ID, Role.CODE, Role.REFERENCE)
_REPEATED = (Role.ID, Role.NAME, Role.CODE, Role.LABEL, Role.TEXT, Role.TIME, Role.REFERENCE)


class Grid:
    """The header and the first `count` rows of a table, in the columns that have been given room."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.widths: dict[Column, int] = {}
        #: The columns that equal a shown one in every row, and share its header.
        self._twins: dict[Column, list[Column]] = {}
        self._sizes: dict[tuple[Column, int, int], int] = {}

    @property
    def size(self) -> int:
        return sum(map(self._size_of, self.widths))

    def shows(self, column: Column) -> bool:
        return column in self.widths or any(column in twins for twins in self._twins.values())

    def lines(self) -> list[str]:
        columns = sorted(self.widths, key=_position)
        cells = [column.cells(self.widths[column])[: self.count] for column in columns]
        return ["|".join(map(self._header, columns)), *map("|".join, zip(*cells, strict=True))]

    def identify(self, keys: list[Column], room: int, widths: tuple[int, ...]) -> bool:
        """Shows as much of the identifying columns as lets every row fit. False if nothing does."""
        tries = [(keys, width) for width in widths if width >= SIDE_WIDTH]
        if any(column.role is Role.TEXT for column in keys):  # of a log line, the text says more than a long id
            short = [column for column in keys if column.role not in _IDS or column.longest <= LONG_ID]
            tries += [(short, width) for width in widths]
        tries += [(columns, width) for columns in (keys, _with_one_id(keys), _fewer(keys)) for width in widths]
        for columns, width in tries:
            self.start(columns, width)
            if self.size <= room:
                return True
        return False

    def start(self, columns: list[Column], width: int) -> None:
        self.widths = {}
        self._twins = {}
        for column in columns:
            self._place(column, width)

    def add(self, columns: list[Column], room: int, width: int = SIDE_WIDTH) -> None:
        """Adds each of the columns that fits, and at most one of addresses."""
        for column in columns:
            has_address = any(each.role >= Role.LINK for each in self.widths)
            if self.shows(column) or len(self.widths) >= MAX_SHOWN or (has_address and column.role >= Role.LINK):
                continue
            self._place(column, width)
            if self.size > room:
                self._remove(column)

    def widen(self, columns: list[Column], room: int, widest: int) -> None:
        """Gives the room that is left to those of the columns whose text is cut."""
        for column in filter(self.is_cut, columns):
            fits = self.widths[column]
            too_wide = min(column.longest, widest) + 1
            while too_wide - fits > 1:
                self.widths[column] = (fits + too_wide) // 2
                if self.size <= room:
                    fits = self.widths[column]
                else:
                    too_wide = self.widths[column]
            self.widths[column] = fits

    def is_cut(self, column: Column) -> bool:
        return column in self.widths and column.first_cut(self.widths[column]) is not None

    def _place(self, column: Column, width: int) -> None:
        is_comparable = column.role in _REPEATED and column.distinct > 1
        twin = next((each for each in self.widths if is_comparable and each.values == column.values), None)
        if twin:
            self._twins.setdefault(twin, []).append(column)
        else:
            self.widths[column] = width

    def _remove(self, column: Column) -> None:
        self.widths.pop(column, None)
        for twins in self._twins.values():
            if column in twins:
                twins.remove(column)

    def _header(self, column: Column) -> str:
        return "=".join(each.header for each in [column, *self._twins.get(column, ())])

    def _size_of(self, column: Column) -> int:
        key = (column, self.widths[column], self.count)
        if key not in self._sizes:
            self._sizes[key] = size_of(column.cells(key[1])[: self.count])
        return self._sizes[key] + len(self._header(column)) + 1


def _position(column: Column) -> int:
    """Where rows are lists, their items keep their order."""
    return column.path[0] if column.path and isinstance(column.path[0], int) else -1


def _with_one_id(keys: list[Column]) -> list[Column]:
    """Of two ids that each tell the rows apart, leaves out a long one, or else a code, or else the longer."""
    ids = [column for column in keys if column.role in _IDS and column.is_unique]
    ids.sort(key=lambda column: (column.longest > LONG_ID, column.role is Role.CODE, column.longest))
    return [column for column in keys if column not in ids[1:]]


def _fewer(keys: list[Column]) -> list[Column]:
    """Without a name that mostly repeats the id; or else without a long id, if the names tell the rows apart."""
    name = next((column for column in keys if column.role in NAMING), None)
    if name is None:
        return keys
    ids = keys[: keys.index(name)]
    if any(2 * sum(map(str.__eq__, each.texts, name.texts)) > len(name.texts) for each in ids):
        return [column for column in keys if column is not name]
    return [column for column in keys if not (name.is_unique and column in ids and column.longest > LONG_ID)]
