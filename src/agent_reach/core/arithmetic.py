"""`add`, `sub`, `mul` and `div` for expressions, in decimals, so that 19.99 * 100 is 1999."""

from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any

from jmespath import functions

_EXACT = Context(prec=60, Emax=300, Emin=-300)
_OPERAND: Any = {"types": ["number", "string"]}  # amounts often arrive as text


def _calculate(operation: Callable[[Decimal, Decimal], Decimal], left: Any, right: Any) -> int | float:
    result = operation(_EXACT.create_decimal(str(left)), _EXACT.create_decimal(str(right)))
    if not result.is_finite():
        raise ArithmeticError("the result is not a number")
    return int(result) if result == result.to_integral_value() else float(result)


class Functions(functions.Functions):
    @functions.signature(_OPERAND, _OPERAND)
    def _func_add(self, left: Any, right: Any) -> int | float:
        return _calculate(_EXACT.add, left, right)

    @functions.signature(_OPERAND, _OPERAND)
    def _func_sub(self, left: Any, right: Any) -> int | float:
        return _calculate(_EXACT.subtract, left, right)

    @functions.signature(_OPERAND, _OPERAND)
    def _func_mul(self, left: Any, right: Any) -> int | float:
        return _calculate(_EXACT.multiply, left, right)

    @functions.signature(_OPERAND, _OPERAND)
    def _func_div(self, left: Any, right: Any) -> int | float:
        return _calculate(_EXACT.divide, left, right)
