"""Size limits for a workflow's expressions and templates.

Any caller may post a workflow, so what these build must stay in proportion to the data that they read.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, PlainValidator

from agent_reach.core import model
from agent_reach.core.budget import check_budget
from agent_reach.core.expressions import Expression, ExpressionError, Node
from agent_reach.core.jsontext import encode
from agent_reach.core.templates import Template
from agent_reach.results.query import Metered

FREE_BYTES = 300_000
MAX_GROWTH = 10
Evaluate = Callable[[Any, Metered], Any]


class BoundedExpression(Expression):
    """An expression that raises ExpressionError rather than build a result far larger than its data."""

    def __call__(self, data: Any, *interpreter: Any) -> Any:
        (result,) = _results([super().__call__], data)
        return super().__call__(data, *interpreter) if interpreter else result


class BoundedTemplate(Template):
    """A template that raises ExpressionError rather than build a result far larger than its data."""

    def __init__(self, source: Any) -> None:
        check_budget()
        super().__init__(source)

    def render(self, scope: dict[str, Any], absent: Any = None) -> Any:
        _results(list(self.expressions()), scope)
        return super().render(scope, absent)


class _Interruptible(Metered):
    """An interpreter that can be stopped between any two nodes."""

    def visit(self, node: Node, *args: Any, **kwargs: Any) -> Any:
        check_budget()
        return super().visit(node, *args, **kwargs)


def _results(expressions: Sequence[Evaluate], data: Any) -> list[Any]:
    """Raises ExpressionError. The data may be large, so it is measured only if the result exceeds `FREE_BYTES`."""
    check_budget()
    try:
        return _within(expressions, data, FREE_BYTES)
    except ExpressionError:
        return _within(expressions, data, FREE_BYTES + MAX_GROWTH * len(encode(data)))


def _within(expressions: Sequence[Evaluate], data: Any, bytes_left: int) -> list[Any]:
    meter = _Interruptible(bytes_left // 3)
    results = []
    for expression in expressions:
        results.append(expression(data, meter))
        bytes_left -= len(encode(results[-1]))
        if bytes_left < 0:
            raise ExpressionError("the template builds far more than its data holds")
    return results


Expr = Annotated[model.Expr, AfterValidator(lambda expression: BoundedExpression(expression.source))]
Tmpl = Annotated[Template, PlainValidator(lambda source: BoundedTemplate(source))]
