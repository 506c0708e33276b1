"""The columns of a list of rows, in the order in which they earn their room."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.jsontext import as_text, dumps
from agent_reach.core.packed import PackedList
from agent_reach.core.text import cut
from agent_reach.results.digest.fields import (
    MAX_DEPTH,
    MAX_KEYS,
    Path,
    RecordField,
    is_empty,
    is_fully_named,
    label_of,
    members,
    naming,
    own_fields,
)
from agent_reach.results.digest.roles import Role, is_container, preference, role_of

#: The columns are found in this many rows, and in the keys of all.
SAMPLE = 60
MAX_COLUMNS = 200
#: Longer text is cut whatever its role. Shorter ids, addresses and the like are of use only whole.
LONGEST_WHOLE = 200
_PROSE = (Role.NAME, Role.LABEL, Role.TEXT)


@dataclass(eq=False)
class Column:
    """One field of every row: a plain value, what names a nested record, or the items of a nested list."""

    path: Path
    role: Role
    #: The rows that could be listed.
    rows: list[Any]
    #: It describes the row itself, and not a record nested in it.
    is_own: bool = True
    #: For a list of records: the key that names each.
    item_key: str | None = None
    #: The output schema names it.
    is_declared: bool = False

    @cached_property
    def header(self) -> str:
        label = label_of(self.path)
        return f"{label}[].{label_of((self.item_key,))}" if self.item_key else label

    @cached_property
    def values(self) -> list[Any]:
        return self.values_in(self.rows)

    @cached_property
    def texts(self) -> list[str]:
        return [_text_of(value) for value in self.values]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.texts))

    @property
    def is_empty(self) -> bool:
        return self.distinct == 1 and not self.texts[0]

    @property
    def is_constant(self) -> bool:
        return self.distinct == 1 and len(self.rows) > 1

    @property
    def is_unique(self) -> bool:
        return self.distinct == len(self.rows)

    @cached_property
    def longest(self) -> int:
        return max(map(len, self.texts))

    @cached_property
    def _may_be_cut(self) -> list[bool]:
        """For each row. A name of one word is likely what other calls take, as an id is."""
        pairs = zip(self.values, self.texts, strict=True)
        is_prose = self.role in _PROSE
        return [
            len(text) > LONGEST_WHOLE or _is_nested(value) or (is_prose and (" " in text or not text.isascii()))
            for value, text in pairs
        ]

    @cached_property
    def rank(self) -> tuple[int, int, int]:
        """Lower is shown first. A column that the schema names goes before others that say as little.

        Of a row's times, its start says more than when it was recorded.
        """
        is_favoured = self.is_declared and self.role in (Role.OTHER, Role.REFERENCE)
        is_start = self.role is Role.TIME and str(self.path[0]).lower().startswith(("start", "begin", "开始"))
        depth = 0 if is_start else len(self.path)
        return (Role.LABEL if is_favoured else self.role), depth, preference(label_of(self.path[-1:]))

    def values_in(self, rows: list[Any]) -> list[Any]:
        if len(self.path) == 1 and isinstance(key := self.path[0], str) and not self.item_key:
            return [row.get(key) if isinstance(row, dict) else None for row in rows]
        return [self.value_in(row) for row in rows]

    def value_in(self, row: Any) -> Any:
        for step in self.path:
            if isinstance(step, int):
                row = row[step] if isinstance(row, list) and step < len(row) else None
            else:
                row = row.get(step) if isinstance(row, dict) else None
        if self.item_key and isinstance(row, list):
            return [item.get(self.item_key) if isinstance(item, dict) else item for item in row]
        return row

    def cells(self, width: int) -> list[str]:
        pairs = zip(self.texts, self._may_be_cut, strict=True)
        return [cell(cut(text, width) if may_be_cut else text) for text, may_be_cut in pairs]

    def first_cut(self, width: int) -> int | None:
        """The first row whose text does not fit the width."""
        return next((row for row, text in enumerate(self.texts) if len(text) > width and self._may_be_cut[row]), None)


def cell(text: str) -> str:
    """Text that could pass for two cells or two rows is quoted."""
    return text if text.isprintable() and "|" not in text and not text.startswith('"') else dumps(text)


def columns_of(rows: list[Any], listable: int, node: SchemaNode | None) -> list[Column]:
    """Best first. Only the first `listable` rows could be shown, so only their values are compared."""
    head: Any = rows.first(listable) if isinstance(rows, PackedList) else rows[:listable]
    found: dict[Path, Column] = {}
    blank: dict[Path, Column] = {}
    seen: set[Any] = set()
    for row in _sample(rows):
        for column, value in islice(_columns_in(_unseen(row, seen), head, node), MAX_KEYS):
            (blank if is_empty(value) else found).setdefault(column.path, column)
        if len(found) >= MAX_KEYS:
            break
    parents = {path[:depth] for path in found for depth in range(len(path) + 1)}
    columns = [*found.values(), *(column for path, column in blank.items() if path not in parents)]
    columns = sorted(columns, key=lambda column: column.rank)[:MAX_COLUMNS] or [Column((), Role.NAME, head)]
    if isinstance(head, PackedList):
        _read_together(columns, head)
    return columns


def _read_together(columns: list[Column], rows: PackedList) -> None:
    """Parses the rows once for all the columns. Of a nested value only the text is kept, and that it is nested."""
    for column in columns:
        column.values = []
        column.texts = []
    for part in rows.parts():
        for column in columns:
            values = column.values_in(part)
            column.texts += map(_text_of, values)
            column.values += [[] if _is_nested(value) else value for value in values]


def _sample(rows: list[Any]) -> Iterator[Any]:
    """The first rows, and each later one that has a key which no earlier one has."""
    seen: set[str] = set()
    for index, row in enumerate(rows):
        is_new = isinstance(row, dict) and len(seen) < MAX_KEYS and not row.keys() <= seen
        if is_new:
            seen.update(row)
        if is_new or index < SAMPLE:
            yield row


def _unseen(row: Any, seen: set[Any]) -> Any:
    """The fields of a row that are filled otherwise than in the rows before it. Only those can add a column."""
    if not isinstance(row, dict):
        return row
    fresh = {}
    for key, value in islice(row.items(), MAX_KEYS):
        shape = (key, _shape_of(value, 1))
        if shape not in seen:
            seen.add(shape)
            fresh[key] = value
    return fresh


def _shape_of(value: Any, depth: int) -> Any:
    if isinstance(value, dict) and depth < MAX_DEPTH and len(value) <= MAX_COLUMNS >> depth:
        return tuple([(key, _shape_of(each, depth + 1) if each else None) for key, each in value.items()])
    return type(value), not value


def _columns_in(row: Any, head: list[Any], node: SchemaNode | None) -> Iterator[tuple[Column, Any]]:
    """Each column that this row has, with its value here."""
    if isinstance(row, list) and row:
        for index, value in enumerate(islice(row, MAX_COLUMNS)):
            yield Column((index,), role_of("", value), head), value
    elif isinstance(row, dict):
        for field in own_fields(row, node):
            yield from _columns_for(field, head, node)
    else:
        yield Column((), Role.NAME, head), row


def _columns_for(field: RecordField, head: list[Any], node: SchemaNode | None) -> Iterator[tuple[Column, Any]]:
    value = field.value
    is_declared = bool(node and field.path[0] in node.properties)
    if isinstance(value, dict) and (names := naming(value, field.node)):
        for place, each in enumerate(names):
            role = Role.REFERENCE if place or _is_bare_id(each, field) else _role_by_holder(field)
            yield Column((*field.path, *each.path), role, head, is_own=role is Role.STATE), each.value
        if not is_fully_named(names) and len(field.path) < MAX_DEPTH:
            for each in own_fields(value, field.node, path=field.path):
                if not is_empty(each.value):
                    yield from _columns_for(each, head, None)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        key, role = _item_key(field)
        yield Column(field.path, role, head, is_own=role is Role.NAME, item_key=key), value
    elif field.is_plain:
        role, is_own = _standing(field)
        yield Column(field.path, role, head, is_own, is_declared=is_declared), value
    elif value and len(field.path) == 1 and str(field.path[0]).lower() == "names":
        yield Column(field.path, Role.NAME, head), value
    else:
        role = Role.OTHER if isinstance(value, list) else Role.OPAQUE
        yield Column(field.path, role, head, is_own=False, is_declared=is_declared), value


def _standing(field: RecordField) -> tuple[Role, bool]:
    """The role of a plain field in its row, and whether it is the row's own."""
    holders = [str(step) for step in field.path[:-1] if not is_container(str(step))]
    if not holders:
        return field.role, True
    is_text = isinstance(field.value, str) and field.role in (Role.TEXT, Role.OTHER)
    if is_text and len(field.path) == 2 and role_of(holders[0], "") is Role.NAME:  # as in `title: {en: …}`
        return Role.NAME, True
    if field.role in (Role.TEXT, Role.TIME):
        return field.role, field.role is Role.TEXT
    return max(field.role, Role.OTHER), False


def _item_key(field: RecordField) -> tuple[str | None, Role]:
    """The key that says most of each record of a list, and the role of that column. A title may be a list of spans."""
    first = field.value[0]
    node = field.node and field.node.item(0)
    names = naming(first, node)
    if names and not _is_bare_id(names[0], field):
        return str(names[0].path[0]), Role.LABEL
    filled = [each for each in members(first, node) if not is_empty(each.value) and not isinstance(each.value, bool)]
    text = next((each for each in filled if each.is_plain and each.role is Role.TEXT), None)
    if text is None:
        others = [each for each in filled if each.role in (Role.KIND, Role.AMOUNT, Role.LABEL, Role.OTHER)]
        if names and others:
            return str(others[0].path[0]), Role.LABEL
        return (str(names[0].path[0]), Role.REFERENCE) if names else (None, _role_by_holder(field, Role.OPAQUE))
    is_title = role_of(str(field.path[-1]), "") is Role.NAME
    return str(text.path[0]), Role.NAME if is_title else Role.TEXT


def _role_by_holder(field: RecordField, otherwise: Role = Role.LABEL) -> Role:
    """`status: {name: Done}` is the row's state, and `assignee: {name: Li}` a label of it."""
    role = role_of(str(field.path[-1]), "")
    return role if role in (Role.STATE, Role.KIND) else otherwise


def _is_bare_id(name: RecordField, holder: RecordField) -> bool:
    return name.role is Role.ID and str(name.path[-1]).lower().endswith("id") and holder.role is not Role.STATE


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def _text_of(value: Any) -> str:
    if is_empty(value):
        return ""
    if isinstance(value, list) and all(isinstance(item, str) and item and "," not in item for item in value):
        return ",".join(value)
    return value.rstrip() if isinstance(value, str) else as_text(value)
