"""A `query` from the configuration, with its `:name` parameters."""

from collections.abc import Collection
from itertools import pairwise
from typing import Any

from agent_reach.channels.sql import lexer
from agent_reach.channels.sql.connection import Statement
from agent_reach.channels.sql.lexer import Dialect, Token
from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Say
from agent_reach.core.reply import BadArgument

_TRANSACTION = {"begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "prepare", "xa"}
_CHANGES = {"insert", "update", "delete", "merge", "into", "share"}
_CHANGING_FUNCTIONS = {"nextval", "setval", "pg_notify"}


class Declared:
    def __init__(self, query: str, dialect: Dialect, arguments: Collection[str] | None, say: Say) -> None:
        """`arguments` is None for a tool that takes any."""
        self._dialect, self._say = dialect, say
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
        for name in (each.text[1:] for each in code if each.kind == "parameter"):
            if arguments is not None and name not in arguments:
                raise ConfigError(f'query: there is no argument named "{name}"{did_you_mean(name, arguments)}')
        self.words = [lexer.name_of(each).lower() for each in code if each.kind in ("word", "quoted")]
        self.only_selects = _only_selects(code)
        #: Where a parameter is all that stands in `IN (…)`.
        self._lists = {at for n, at in enumerate(places) if keys[n - 2 : n + 2] == ["in", "(", "", ")"]}

    def statement(self, args: dict[str, Any]) -> Statement:
        """An argument that was left out is NULL. Raises BadArgument."""
        parts, values = [], []
        for index, token in enumerate(self._tokens):
            if token.kind != "parameter":
                parts.append(token.text if self._dialect == "sqlite" else token.text.replace("%", "%%"))
                continue
            name = token.text[1:]
            value = args.get(name)
            items = value if index in self._lists and isinstance(value, list) else [value]
            if not items:
                raise BadArgument(self._say("sql_empty_list", name=name))
            parts.append(", ".join(map(self._mark, items)))
            values += [self._value(name, each) for each in items]
        return Statement("".join(parts), values)

    def _mark(self, value: Any) -> str:
        if self._dialect == "sqlite":
            return "?"
        return "(%s)" if isinstance(value, int | float) and value < 0 else "%s"  # `::` binds tighter than a minus

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, list) and self._dialect == "postgres":
            if not any(isinstance(each, dict | list) for each in value):
                # An array of text has no type of its own, so it takes that of its place.
                return [each if each is None else str(self._value(name, each)) for each in value]
        elif isinstance(value, str) and self._dialect == "postgres" and "\0" in value:
            raise BadArgument(self._say("sql_nul", name=name))
        elif isinstance(value, int) and self._dialect == "sqlite" and not -(1 << 63) <= value < 1 << 63:
            raise BadArgument(self._say("sql_huge", name=name))
        return dumps(value) if isinstance(value, dict | list) else value


def _only_selects(code: list[Token]) -> bool:
    if next((each.key for each in code if each.key != "("), "") not in ("select", "with", "values", "table"):
        return False
    for (before, token), after in zip(pairwise(code), [*code[2:], Token("sign", "")], strict=False):
        if after.key == "(":
            changes = token.key in _CHANGING_FUNCTIONS
        elif token.key == "share":
            changes = before.key in ("for", "key", "in")
        else:
            changes = token.key in _CHANGES and before.key not in (".", "as")
        if changes:
            return False
    return True
