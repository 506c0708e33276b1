"""Compiles each SQLAlchemy Core statement once, to the text and the order of values that a driver takes."""

from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

from sqlalchemy import ClauseElement, Dialect
from sqlalchemy.sql.compiler import SQLCompiler


class _Compiled(NamedTuple):
    """A statement's text, and where its values go."""

    sql: str
    #: The name of each placeholder, with the value that the statement itself holds for it.
    slots: list[tuple[str, Any]]


class Statements:
    """The compiled statements of one database."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._compiled: WeakKeyDictionary[ClauseElement, _Compiled] = WeakKeyDictionary()

    def bind(self, statement: ClauseElement, values: dict[str, Any]) -> tuple[str, list[Any]]:
        sql, slots = self._compiled.get(statement) or self._compile(statement)
        return sql, [values.get(name, constant) for name, constant in slots]

    def _compile(self, statement: ClauseElement) -> _Compiled:
        compiler = cast(SQLCompiler, statement.compile(dialect=self._dialect))
        expanded = compiler.construct_expanded_state(escape_names=False)
        slots = [(name, expanded.parameters[name]) for name in expanded.positiontup or ()]
        compiled = _Compiled(expanded.statement, slots)
        self._compiled[statement] = compiled
        return compiled
