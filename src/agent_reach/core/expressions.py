"""Expressions: JMESPath, with exact arithmetic and slices of text."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import jmespath
from jmespath.visitor import Options, TreeInterpreter

from agent_reach.core.errors import did_you_mean
from agent_reach.core.expression_functions import Functions
from agent_reach.core.jsontext import plain

Node = Any  # of the tree that the library parses
MAX_CHARS = 10_000
_OPTIONS = Options(custom_functions=Functions())
_FUNCTIONS: dict[str, Any] = vars(Functions)["FUNCTION_TABLE"]
_CHAINS = ("subexpression", "index_expression", "pipe", "projection", "value_projection", "filter_projection")


class ExpressionError(ValueError):
    """An expression is malformed, or cannot be applied to this data."""


class MissingField(ExpressionError):
    """An expression that was applied strictly read a field that is not there."""


class Interpreter(TreeInterpreter):
    """A JMESPath interpreter in which a slice also cuts text, so that any part of a long result can be fetched."""

    def __init__(self) -> None:
        super().__init__(_OPTIONS)

    def visit_projection(self, node: Node, value: Any) -> Any:
        source, each = node["children"]
        base = self.visit(source, value)
        if isinstance(base, str) and source["type"] == "index_expression" and source["children"][-1]["type"] == "slice":
            return self.visit(each, base)
        if not isinstance(base, list):
            return None
        return [found for item in base if (found := self.visit(each, item)) is not None]

    def visit_slice(self, node: Node, value: Any) -> Any:
        return value[slice(*node["children"])] if isinstance(value, list | str) else None


class _StrictInterpreter(Interpreter):
    """An interpreter that raises on a missing field, unless `not_null()` or `|| literal` gives it a default."""

    def visit_field(self, node: Node, value: Any) -> Any:
        if isinstance(value, dict) and node["value"] in value:
            return value[node["value"]]
        raise MissingField(f"there is no field {node['value']}")

    def visit_function_expression(self, node: Node, value: Any) -> Any:
        if node["value"] == "not_null":
            return _LENIENT.visit(node, value)
        return super().visit_function_expression(node, value)

    def visit_or_expression(self, node: Node, value: Any) -> Any:
        if node["children"][1]["type"] == "literal":
            return _LENIENT.visit(node, value)
        return super().visit_or_expression(node, value)


_LENIENT = Interpreter()
_STRICT = _StrictInterpreter()


class Expression:
    """A compiled expression. Calling it applies it to data."""

    __slots__ = ("_tree", "source")

    def __init__(self, source: str) -> None:
        if len(source) > MAX_CHARS:
            raise ExpressionError(f"an expression has at most {MAX_CHARS} characters")
        self.source = source
        try:
            self._tree: Any = jmespath.compile(source).parsed
            nodes = list(_nodes(self._tree))
            plain([node.get("value") for node in nodes])  # a literal such as NaN could not be written out again
        except (ValueError, RecursionError) as error:
            reason = str(error).splitlines()[0].removesuffix(", for expression:").rstrip(":")
            raise ExpressionError(f'"{source}" is not a valid expression: {reason}{_hint(reason)}') from None
        _check_calls(nodes)

    def __call__(self, data: Any, interpreter: Interpreter = _LENIENT) -> Any:
        try:
            return interpreter.visit(self._tree, data)
        except ExpressionError:
            raise
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            # The library's message quotes the whole value, which may be huge or private.
            raise ExpressionError(f'"{self.source}" does not fit the data ({type(error).__name__})') from None

    def strictly(self, data: Any) -> Any:
        """As a call, but a missing field raises MissingField rather than giving null."""
        return self(data, _STRICT)

    def reads(self) -> set[tuple[str, ...]]:
        """The paths that it reads from the top of its data, such as `("args", "sku")`."""
        return set(_paths(self._tree))

    def reads_of_items(self, name: str) -> set[tuple[str, ...]]:
        """The paths that it reads from the items of the list `name`: `("id",)` for `name[*].id` or `name[0].id`."""
        chains = (node for node in _nodes(self._tree) if node["type"] in ("projection", "filter_projection"))
        found = {
            path for node in chains if _is_from(node, name) for each in node["children"][1:] for path in _paths(each)
        }
        for node in _nodes(self._tree):
            is_indexed = node["type"] == "subexpression" and node["children"][0]["type"] == "index_expression"
            if is_indexed and _is_from(node, name):
                found |= set(_paths({**node, "children": node["children"][1:]}))
        return found

    def comparisons(self) -> Iterator[tuple[tuple[str, ...], Any]]:
        """Each path that it compares with a literal, and that literal."""
        for node in _nodes(self._tree):
            sides = node["children"] if node["type"] == "comparator" else []
            for side, other in zip(sides, reversed(sides), strict=True):
                if other["type"] == "literal" and _is_path(side):
                    yield next(_paths(side)), other["value"]

    @property
    def is_path(self) -> bool:
        """Whether it only names a field, as `order.id` does."""
        return _is_path(self._tree)

    @property
    def has_default(self) -> bool:
        """Whether it may give something else where a field is missing, by `||` or `not_null()`."""
        return any(node["type"] == "or_expression" or node.get("value") == "not_null" for node in _nodes(self._tree))

    def __repr__(self) -> str:
        return f"Expression({self.source!r})"


def value_at_path(value: Any, path: tuple[str, ...]) -> Any:
    """What lies at a path such as `Expression.reads` gives, or None."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _hint(reason: str) -> str:
    if "NUMBER" in reason:
        return " (numbers go in backticks, as in `50`)"
    return "" if reason.isascii() else ' (such a name goes in double quotes, as in output."名称")'


def _check_calls(nodes: list[Node]) -> None:
    """Checks function names and argument counts, which the library checks only at run time, if at all."""
    loose_references = sum(node["type"] == "expref" for node in nodes)
    for node in nodes:
        if node["type"] != "function_expression":
            continue
        name = node["value"]
        given = node["children"]
        if name not in _FUNCTIONS:
            raise ExpressionError(f'unknown function "{name}"{did_you_mean(name, _FUNCTIONS)}')
        wanted = _FUNCTIONS[name]["signature"]
        if len(given) < len(wanted) or (len(given) > len(wanted) and not wanted[-1].get("variadic")):
            raise ExpressionError(f"{name}() takes {len(wanted)} argument(s), not {len(given)}")
        pairs = zip(given, wanted, strict=False)
        loose_references -= sum(each["type"] == "expref" and "expref" in slot["types"] for each, slot in pairs)
    if loose_references:
        raise ExpressionError('"&" belongs only in sort_by(), min_by(), max_by() and map()')


def _nodes(node: Any) -> Iterator[Node]:
    if isinstance(node, dict):
        yield node
        for child in node["children"]:
            yield from _nodes(child)


def _is_path(node: Node) -> bool:
    return all(each["type"] in ("field", "subexpression") for each in _nodes(node))


def _is_from(chain: Node, name: str) -> bool:
    return list(_paths(chain["children"][0])) == [(name,)]


def _paths(node: Node) -> Iterator[tuple[str, ...]]:
    if node["type"] == "field":
        yield (node["value"],)
    elif node["type"] in _CHAINS:
        links = node["children"]
        fields = takewhile(lambda link: link["type"] == "field", links[:-1] if node["type"] == "subexpression" else ())
        start = tuple(field["value"] for field in fields)
        paths = [(*start, *path) for path in _paths(links[len(start)])]
        yield from paths or filter(None, [start])
    elif node["type"] not in ("expref", "slice"):
        for child in node["children"]:
            yield from _paths(child)
