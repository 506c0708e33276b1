"""`add`, `sub`, `mul` and `div` for expressions, in decimals, so that 19.99 * 100 is 1999."""

import math
from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any

from jmespath import functions

from agent_reach.core.jsontext import as_text

_EXACT = Context(prec=60, Emax=300, Emin=-300)
_OPERAND: Any = {"types": ["number", "string"]}  # amounts often arrive as text


def _calculate(operation: Callable[[Decimal, Decimal], Decimal], left: Any, right: Any) -> int | float:
    result = operation(_EXACT.create_decimal(str(left)), _EXACT.create_decimal(str(right)))
    if not result.is_finite():
        raise ArithmeticError("the result is not a number")
    return int(result) if result == result.to_integral_value() else float(result)


class Functions(functions.Functions):
    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        result = super().call_function(function_name, resolved_args)
        if type(result) is float and not math.isfinite(result):  # as a sum can be
            raise ArithmeticError("the result is not a number")
        return result

    @functions.signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        return as_text(value)  # the library's own escapes all that is not ASCII

    @functions.signature({"types": []})
    def _func_to_number(self, value: Any) -> Any:
        number = super()._func_to_number(value)  # type: ignore[misc]
        return None if isinstance(number, float) and not math.isfinite(number) else number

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
