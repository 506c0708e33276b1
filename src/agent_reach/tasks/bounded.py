"""A workflow's expressions and templates. Any caller may post them, so what they build is held to the data's size."""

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
    def __call__(self, data: Any, *interpreter: Any) -> Any:
        _afford([Expression(self.source)], data)
        return super().__call__(data, *interpreter)


class BoundedTemplate(Template):
    def render(self, scope: dict[str, Any], absent: Any = None) -> Any:
        _afford(list(self.expressions()), scope)
        return super().render(scope, absent)


def _afford(expressions: Sequence[Expression], data: Any) -> None:
    """Raises ExpressionError. The data may be large, so it is measured only when that matters."""
    try:
        _rehearse(expressions, data, FREE_BYTES)
    except ExpressionError:
        _rehearse(expressions, data, FREE_BYTES + MAX_GROWTH * len(encode(data)))


def _rehearse(expressions: Sequence[Expression], data: Any, room: int) -> None:
    meter = Metered(room // 3)
    for expression in expressions:
        room -= len(encode(expression(data, meter)))
        if room < 0:
            raise ExpressionError("the template builds far more than its data holds")


Expr = Annotated[model.Expr, AfterValidator(lambda expression: BoundedExpression(expression.source))]
Tmpl = Annotated[Template, PlainValidator(lambda source: BoundedTemplate(source))]
