"""A `query` from the configuration, with its `:name` parameters."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

from agent_reach.channels.base import Request
from agent_reach.channels.sql import filters, lexer, numbers, syntax
from agent_reach.channels.sql.connection import Statement, Table, TableLayout
from agent_reach.channels.sql.lexer import Dialect, SqlToken
from agent_reach.channels.sql.omitted import OmissionRewriter
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import dumps, holds_decimal
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument

_TRANSACTION = {"begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "prepare", "xa"}
_CHANGES = {"insert", "update", "delete", "merge", "into", "share"}
_CHANGING_FUNCTIONS = {"nextval", "setval", "pg_notify"}


class LayoutNeeded(Exception):
    """Raised when a statement cannot be built until this table's layout has been read from the database."""

    def __init__(self, table: Table) -> None:
        self.table = table


class DeclaredQuery:
    """A tool's declared query, parsed once, which makes a `Statement` from each call's arguments."""

    def __init__(self, query: str, dialect: Dialect, say: Translator) -> None:
        self._dialect = dialect
        self._say = say
        try:
            self._tokens = lexer.statement(query, dialect)
        except ValueError as error:
            raise ConfigError(f"query: a {error} is never closed") from None
        places = [index for index, each in enumerate(self._tokens) if each.kind not in ("space", "comment")]
        code = [self._tokens[index] for index in places]
        keys = [each.key for each in code]
        if not code or ";" in keys:
            raise ConfigError("query: must be one statement")
        if keys[0] in _TRANSACTION:
            raise ConfigError("query: cannot begin or end a transaction, since each call is one already")
        self.parameters = frozenset(each.text[1:] for each in code if each.kind == "parameter")
        self.words = [lexer.name_of(each).lower() for each in code if each.kind in ("word", "quoted")]
        self.only_selects = _only_selects(code)
        #: Where a parameter is all that stands in `IN (…)`.
        alone = (at for n, at in enumerate(places) if keys[n - 2 : n + 2] == ["in", "(", "", ")"])
        self._lists = {at for at in alone if self._tokens[at].kind == "parameter"}
        self._nodes = syntax.nested(self._tokens)
        self._widening = filters.widening(self._nodes)

    def statement(self, request: Request, layouts: Mapping[Table, TableLayout], *, writes: bool) -> Statement:
        """An argument that was left out is NULL, but sets no column to that. Raises BadArgument or LayoutNeeded."""

        def layout(table: Table) -> TableLayout:
            if table not in layouts:
                raise LayoutNeeded(table)
            return layouts[table]

        args = request.args
        given = request.without_default_nulls()
        self._check_lists(request)
        edits: dict[int, str] = {}
        if writes and not self.parameters <= given.keys():
            edits = OmissionRewriter(self._tokens, self._dialect, given, layout, self._say).edits(self._nodes)
        parts = []
        values = []
        for index, token in enumerate(self._tokens):
            if token.kind != "parameter" or index in edits:
                text = edits.get(index, token.text)
                parts.append(text if self._dialect == "sqlite" else text.replace("%", "%%"))
                continue
            name = token.text[1:]
            value = args.get(name)
            items = value if index in self._lists and isinstance(value, list) else [value]
            if self._dialect == "sqlite":
                items = [self._unrounded(name, each, index, layout) for each in items]
            parts.append(", ".join(map(self._mark, items)))
            values += [self._value(name, each) for each in items]
        return Statement("".join(parts), values)

    def _check_lists(self, request: Request) -> None:
        for index in sorted(self._lists | self._widening):
            name = self._tokens[index].text[1:]
            if request.args.get(name) == [] and (index in self._lists or name not in request.defaulted):
                raise BadArgument(self._say("sql_empty_list", name=name))

    def _unrounded(self, name: str, value: Any, place: int, layout: Callable[[Table], TableLayout]) -> Any:
        """The value in a form that SQLite will not round, or BadArgument.

        SQLite has no decimal type, so a number that a float cannot hold may go only where it stays text.
        """
        if holds_decimal(value) and place in self._parameter_uses.parsed:
            raise BadArgument(self._say("sql_rounded", name=name))
        if not numbers.is_long(value):
            return value
        affinity = self._parameter_uses.affinity(place, layout)
        if isinstance(value, str) and affinity != "number":
            return value
        if affinity == "text":
            return f"{Decimal(str(value)):f}"
        if isinstance(value, float):
            return value
        if isinstance(value, Decimal) and value == int(value):
            return int(value)
        raise BadArgument(self._say("sql_rounded", name=name))

    @cached_property
    def _parameter_uses(self) -> numbers.SqliteParameterUses:
        return numbers.SqliteParameterUses(self._nodes)

    def _mark(self, value: Any) -> str:
        if self._dialect == "sqlite":
            return "?"
        is_negative = isinstance(value, int | float | Decimal) and value < 0
        return "(%s)" if is_negative else "%s"  # `::` binds tighter than a minus

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, list) and self._dialect == "postgres":
            if not any(isinstance(each, dict | list) for each in value):
                # An array of text has no type of its own, so it takes that of its place.
                return [each if each is None else str(self._value(name, each)) for each in value]
        elif isinstance(value, str) and self._dialect == "postgres" and "\0" in value:
            raise BadArgument(self._say("sql_nul", name=name))
        elif isinstance(value, int) and self._dialect == "sqlite" and not -(1 << 63) <= value < 1 << 63:
            raise BadArgument(self._say("sql_huge", name=name))
        elif isinstance(value, int | float | Decimal) and self._dialect == "mysql":
            if (number := numbers.for_mysql(value)) is None:
                raise BadArgument(self._say("sql_digits", name=name, limit=numbers.MYSQL_DIGITS))
            return number
        return dumps(value) if isinstance(value, dict | list) else value


def _only_selects(code: list[SqlToken]) -> bool:
    if next((each.key for each in code if each.key != "("), "") not in ("select", "with", "values", "table"):
        return False
    for (before, token), after in zip(pairwise(code), [*code[2:], SqlToken("sign", "")], strict=False):
        if after.key == "(":
            changes = token.key in _CHANGING_FUNCTIONS
        elif token.key == "share":
            changes = before.key in ("for", "key", "in")
        else:
            changes = token.key in _CHANGES and before.key not in (".", "as")
        if changes:
            return False
    return True
