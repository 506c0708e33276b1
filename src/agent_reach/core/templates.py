"""Templates: text with `{{ expression }}` in it, alone or nested in lists and objects."""

from collections.abc import Iterable, Iterator
from typing import Any

from agent_reach.core.expressions import Expression, ExpressionError, MissingField
from agent_reach.core.jsontext import as_text

ABSENT: Any = object()


class Template:
    """A compiled template. What it inserts is never expanded again."""

    __slots__ = ("_shape", "source")

    def __init__(self, source: Any) -> None:
        self.source = source
        self._shape = _compile(source)

    def render(self, scope: dict[str, Any], absent: Any = None) -> Any:
        """The value. A key or an item whose lone expression reads a missing field is left out."""
        value = _render(self._shape, scope)
        return absent if value is ABSENT else value

    def text(self, scope: dict[str, Any]) -> str:
        value = self.render(scope)
        return "" if value is None else as_text(value)

    def pieces(self, scope: dict[str, Any]) -> list[tuple[Any, bool]]:
        """The rendered pieces of a text that `splices`, each with whether it is a value, to be escaped."""
        made = [(piece, False) if isinstance(piece, str) else (piece(scope), True) for piece in self._shape]
        return [("" if piece is None else piece, is_value) for piece, is_value in made]

    @property
    def splices(self) -> bool:
        """Whether it is one text with values spliced into it."""
        return isinstance(self._shape, tuple)

    def expressions(self) -> Iterator[Expression]:
        return _expressions(self._shape)

    def reads(self) -> set[tuple[str, ...]]:
        return {path for expression in self.expressions() for path in expression.reads()}

    def __repr__(self) -> str:
        return f"Template({self.source!r})"


def arguments_read(parts: Iterable[Template | Expression | None]) -> frozenset[str] | None:
    """The names of the arguments that these read. None if one of them takes `args` whole."""
    paths = {path[1:2] for part in parts if part for path in part.reads() if path[0] == "args"}
    return None if () in paths else frozenset(name for (name,) in paths)


def _compile(source: Any) -> Any:
    """Mirrors the source, with an Expression for a lone `{{ }}` and a tuple of pieces for mixed text."""
    if isinstance(source, dict):
        return {key: _compile(value) for key, value in source.items()}
    if isinstance(source, list | tuple):
        return [_compile(item) for item in source]
    if not isinstance(source, str) or "{{" not in source:
        return source
    pieces: list[str | Expression] = []
    done = 0
    while (start := source.find("{{", done)) >= 0:
        pieces.append(source[done:start])
        expression, done = _take_expression(source, start + 2)
        pieces.append(expression)
    pieces = [piece for piece in [*pieces, source[done:]] if piece]
    return pieces[0] if len(pieces) == 1 else tuple(pieces)


def _take_expression(text: str, start: int) -> tuple[Expression, int]:
    """An expression may itself hold `}}`, so it ends at the first one that leaves it whole."""
    problems: list[ExpressionError] = []
    end = text.find("}}", start)
    while end >= 0 and len(problems) < 20:
        try:
            return Expression(text[start:end].strip()), end + 2
        except ExpressionError as error:
            problems.append(error)
        end = text.find("}}", end + 1)
    raise problems[0] if problems else ExpressionError('a "{{" is not closed by "}}"')


def _render(shape: Any, scope: dict[str, Any]) -> Any:
    kind = type(shape)
    if kind is Expression:
        value = shape(scope)
        if value is None:
            try:
                shape.strictly(scope)
            except MissingField:
                return ABSENT
        return value
    if kind is tuple:
        values = (piece if isinstance(piece, str) else piece(scope) for piece in shape)
        return "".join(as_text(value) for value in values if value is not None)
    if kind is dict:
        return {key: value for key, part in shape.items() if (value := _render(part, scope)) is not ABSENT}
    if kind is list:
        return [value for part in shape if (value := _render(part, scope)) is not ABSENT]
    return shape


def _expressions(shape: Any) -> Iterator[Expression]:
    if isinstance(shape, Expression):
        yield shape
    elif isinstance(shape, dict | list | tuple):
        for part in shape.values() if isinstance(shape, dict) else shape:
            yield from _expressions(part)
