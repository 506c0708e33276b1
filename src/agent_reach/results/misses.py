"""Finds the fields that a tool's rules name and a reply lacks. JMESPath gives null for them without a word."""

from collections.abc import Iterable
from typing import Any

from agent_reach.core.expressions import Expression, Interpreter, Node

#: Within these a field is tested for, or has a default, so its absence is expected.
_TESTS = ("or_expression", "and_expression", "not_expression")


class _Watcher(Interpreter):
    def __init__(self, below_null: bool) -> None:
        super().__init__()
        self._below_null = below_null
        #: For each field's node, whether any value had that field.
        self.fields: dict[int, bool] = {}
        self._testing = 0

    def visit(self, node: Node, *args: Any, **kwargs: Any) -> Any:
        is_test = node["type"] in _TESTS or (node["type"] == "function_expression" and node["value"] == "not_null")
        self._testing += is_test
        try:
            return super().visit(node, *args, **kwargs)
        finally:
            self._testing -= is_test

    def visit_field(self, node: Node, value: Any) -> Any:
        is_there = isinstance(value, dict) and node["value"] in value
        counts = not self._testing and (value is not None or self._below_null)
        if counts and (is_there or id(node) not in self.fields):
            self.fields[id(node)] = is_there
        return value[node["value"]] if is_there else None


def missed(expressions: Iterable[Expression], data: Any, *, below_null: bool = False) -> str | None:
    """The first of these expressions that reads a field which is nowhere to be found. One row that has it is enough.

    A null is an answer of its own, so what is read below one is missed only with `below_null`.
    """
    for expression in expressions:
        watcher = _Watcher(below_null)
        expression(data, watcher)
        if not all(watcher.fields.values()):
            return expression.source
    return None
