"""Numbers in the form in which a database keeps all of their digits."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from agent_reach.channels.sql.connection import Table, TableLayout
from agent_reach.channels.sql.syntax import Nodes, clauses, keys, references, split, walk
from agent_reach.channels.sql.writes import inserts, table_at, target_of, updates
from agent_reach.core.jsontext import exact_number

#: The widest DECIMAL, and the most digits after its point, that MySQL and MariaDB both have.
MYSQL_DIGITS = 65
_MYSQL_SCALE = 30
_NUMERAL = re.compile(r"\s*[+-]?[0-9]+(\.[0-9]*)?\s*")
_READS_JSON = {"json_each", "json_tree", "json_extract"}


def for_mysql(number: int | float | Decimal) -> int | float | Decimal | None:
    """None if it has too many digits. A float would make the server work out `amount + :n` in floating point."""
    exact = Decimal(repr(number)) if isinstance(number, float) else Decimal(number)
    scale = max(-int(exact.as_tuple().exponent), 0)
    fits = max(exact.adjusted() + 1, 0) + scale <= MYSQL_DIGITS
    if isinstance(number, float):
        return exact if fits and scale <= _MYSQL_SCALE else number
    return number if fits else None


def is_long(value: Any) -> bool:
    """Whether SQLite could round it: it computes in floats, and turns one into text with 15 digits."""
    if isinstance(value, float):
        return float(f"{value:.15g}") != value
    if isinstance(value, str) and 15 < len(value) < 300 and _NUMERAL.fullmatch(value):
        if "." not in value:
            return not -(1 << 63) <= int(value) < 1 << 63
        return isinstance(exact_number(value.strip()), Decimal)
    return isinstance(value, Decimal)


class SqliteParameterUses:
    """What a statement does with each parameter, as far as that decides whether SQLite keeps it as text."""

    def __init__(self, statement: Nodes) -> None:
        found = clauses(statement)
        self._inserts = inserts(found)
        self._updates = [each for assignments in updates(found) for each in assignments]
        self._target = target_of(found, "sqlite")
        levels = [statement, *(each.inside for each in walk(statement))]
        sources = [each.nodes for level in levels for each in clauses(level) if each.key in ("from", "join")]
        named = {table_at(part, "sqlite") for nodes in sources for part in split(nodes)}
        self._tables = {each for each in named if each} | ({self._target.table} if self._target else set())
        self._compared = dict(pair for level in levels for pair in _comparisons(level))
        self._cast_to_text = {level[0].first for level in levels if keys(level[1:]) == ["as", "text"]}
        #: The places of the parameters that SQLite takes apart as JSON, which makes floats of their numbers.
        self.parsed = {at for level in levels for at in _parsed(level)}

    def affinity(self, place: int, layout: Callable[[Table], TableLayout]) -> str | None:
        """`text` or `number`, if the parameter is stored in or compared with such a column just as it is."""
        if place in self._cast_to_text:
            return "text"
        if self._target and (column := self._stored_in(place, layout(self._target.table))):
            return layout(self._target.table).affinities.get(column)
        column = self._compared.get(place, "")
        kinds = {layout(each).affinities[column] for each in self._tables if column in layout(each).affinities}
        return kinds.pop() if len(kinds) == 1 else None

    def _stored_in(self, place: int, layout: TableLayout) -> str | None:
        for each in self._updates:
            if each.column and _is_only(place, each.value):
                return each.column[-1].name
        for insert in self._inserts:
            names = [each[-1].name for each in insert.columns] or list(layout.defaults)
            for name, item in (pair for row in insert.rows for pair in zip(names, row, strict=False)):
                if _is_only(place, item) and not self._is_computed_with(name):
                    return name
        return None

    def _is_computed_with(self, column: str) -> bool:
        """As in an upsert's `total = total + excluded.total`."""
        for each in self._updates:
            uses = any((one.table, one.name) == ("excluded", column) for one in references(each.value))
            if uses and _has_arithmetic(each.value):
                return True
        return False


def _is_only(place: int, nodes: Nodes) -> bool:
    """Whether an expression is this parameter, alone or with a fallback."""
    if keys(nodes) in (["coalesce", "("], ["ifnull", "("]):
        return any(_is_only(place, each) for each in split(nodes[1].inside))
    return [each.first for each in nodes] == [place]


def _has_arithmetic(nodes: Nodes) -> bool:
    return any(each.key in ("+", "-", "*", "/", "%", "round", "abs", "cast") for each in walk(nodes))


def _comparisons(nodes: Nodes) -> Iterator[tuple[int, str]]:
    """Each `column = :name` that is a whole condition."""
    for clause in clauses(nodes):
        for term in split(clause.nodes, ("and", "or")):
            column = term[:-2]
            is_column = column and all(each.name or each.key == "." for each in column)
            if is_column and term[-2].key == "=" and term[-1].argument:
                yield term[-1].first, column[-1].name


def _parsed(nodes: Nodes) -> Iterator[int]:
    for index, node in enumerate(nodes):
        if node.argument and keys(nodes[index + 1 : index + 3]) == ["-", ">"]:
            yield node.first
        elif index and nodes[index - 1].key in _READS_JSON:
            yield from (each.first for each in walk(node.inside) if each.argument)
