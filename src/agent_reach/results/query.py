"""Expressions that a caller writes, applied to a stored result within a bound on their work."""

from typing import Any

from agent_reach.core.expressions import Expression, ExpressionError, Interpreter, Node
from agent_reach.core.jsontext import decode_in_pieces
from agent_reach.core.long_json import LONG_JSON, decode_packed
from agent_reach.core.packed import unpacked

MAX_QUERY = 2000
#: More levels than a stored result has.
_ANY_DEPTH = 1000


class Metered(Interpreter):
    """An interpreter with a budget of work.

    `[@, @] | [@, @] | …` doubles its result at each step, so every value that is built is charged by its size.
    """

    def __init__(self, budget: int) -> None:
        super().__init__()
        self._budget = budget

    def visit(self, node: Node, *args: Any, **kwargs: Any) -> Any:
        result = super().visit(node, *args, **kwargs)
        self._pay(1)
        if node["type"] in ("multi_select_list", "multi_select_dict", "function_expression"):
            self._pay_for(result)
        return result

    def visit_function_expression(self, node: Node, value: Any) -> Any:
        if node["value"] == "join" and len(node["children"]) == 2:  # which multiplies two sizes
            glue, pieces = (self.visit(child, value) for child in node["children"])
            self._pay(len(glue) * len(pieces) // 4)
        return super().visit_function_expression(node, value)

    def _pay_for(self, value: Any) -> None:
        self._pay(1 + len(value) // 4 if isinstance(value, str) else 1)
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self._pay_for(item)

    def _pay(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise ExpressionError("the query builds far more than the result holds")


def run_query(encoded: bytes, query: str | None) -> Any:
    """The part of a JSON document that the query names. Raises ExpressionError."""
    if not query or not query.strip():
        return decode_in_pieces(encoded)
    if len(query) > MAX_QUERY:
        raise ExpressionError(f"a query has at most {MAX_QUERY} characters")
    found = Expression(query)(decode_packed(encoded, _ANY_DEPTH), Metered(100_000 + 3 * len(encoded)))
    return unpacked(found) if len(encoded) > LONG_JSON else found
