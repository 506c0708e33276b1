"""Finds the fields that a tool's rules name and a reply lacks. JMESPath silently gives null for them."""

from collections.abc import Iterable
from typing import Any

from agent_reach.core.expressions import Expression, Interpreter, Node

#: Within these a field is tested for, or has a default, so its absence is expected.
_TESTS = ("or_expression", "and_expression", "not_expression")


class MissingFieldFinder(Interpreter):
    """An interpreter that notes whether each field that an expression reads was there, in any row.

    A null or a short list is a valid answer, so what it lacks counts as missing only with `for_a_sentence`.
    """

    def __init__(self, *, for_a_sentence: bool = False) -> None:
        super().__init__()
        self._for_a_sentence = for_a_sentence
        self._found: dict[int, bool] = {}
        self._is_testing = False

    @property
    def has_missed(self) -> bool:
        return not all(self._found.values())

    def visit(self, node: Node, *args: Any, **kwargs: Any) -> Any:
        was_testing = self._is_testing
        if node["type"] in _TESTS or (node["type"] == "function_expression" and node["value"] == "not_null"):
            self._is_testing = True
        elif node["type"] == "comparator":
            self._is_testing = any(each["type"] == "literal" and each["value"] is None for each in node["children"])
        try:
            return super().visit(node, *args, **kwargs)
        finally:
            self._is_testing = was_testing

    def visit_field(self, node: Node, value: Any) -> Any:
        is_there = isinstance(value, dict) and node["value"] in value
        if value is not None or self._for_a_sentence:
            self._note(node, is_there)
        return value[node["value"]] if is_there else None

    def visit_index(self, node: Node, value: Any) -> Any:
        is_there = isinstance(value, list) and -len(value) <= node["value"] < len(value)
        if self._for_a_sentence:
            self._note(node, is_there)
        return value[node["value"]] if is_there else None

    def _note(self, node: Node, is_there: bool) -> None:
        if not self._is_testing:
            self._found[id(node)] = is_there or self._found.get(id(node), False)


def first_miss(expressions: Iterable[Expression], data: Any) -> str | None:
    """The first of a sentence's expressions that reads what is not there."""
    for expression in expressions:
        finder = MissingFieldFinder(for_a_sentence=True)
        expression(data, finder)
        if finder.has_missed:
            return expression.source
    return None
