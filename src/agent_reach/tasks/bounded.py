"""Size limits for a workflow's expressions and templates.

Any caller may post a workflow, so what these build must stay in proportion to the data that they read.
"""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, PlainValidator

from agent_reach.core import model
from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.jsontext import encode
from agent_reach.core.templates import Template
from agent_reach.results.query import Metered

FREE_BYTES = 300_000
MAX_GROWTH = 10


class BoundedExpression(Expression):
    """An expression that raises ExpressionError rather than build a result far larger than its data."""

    def __call__(self, data: Any, *interpreter: Any) -> Any:
        _check_size([Expression(self.source)], data)
        return super().__call__(data, *interpreter)


class BoundedTemplate(Template):
    """A template that raises ExpressionError rather than build a result far larger than its data."""

    def render(self, scope: dict[str, Any], absent: Any = None) -> Any:
        _check_size(list(self.expressions()), scope)
        return super().render(scope, absent)


def _check_size(expressions: Sequence[Expression], data: Any) -> None:
    """Raises ExpressionError. The data may be large, so it is measured only if the result exceeds `FREE_BYTES`."""
    try:
        _dry_run(expressions, data, FREE_BYTES)
    except ExpressionError:
        _dry_run(expressions, data, FREE_BYTES + MAX_GROWTH * len(encode(data)))


def _dry_run(expressions: Sequence[Expression], data: Any, bytes_left: int) -> None:
    meter = Metered(bytes_left // 3)
    for expression in expressions:
        bytes_left -= len(encode(expression(data, meter)))
        if bytes_left < 0:
            raise ExpressionError("the template builds far more than its data holds")


Expr = Annotated[model.Expr, AfterValidator(lambda expression: BoundedExpression(expression.source))]
Tmpl = Annotated[Template, PlainValidator(lambda source: BoundedTemplate(source))]
