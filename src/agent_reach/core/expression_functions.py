"""The functions that expressions add to JMESPath. Arithmetic is in decimals, so that 19.99 * 100 is 1999."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Context, Decimal
from functools import reduce
from typing import Any

from jmespath import functions

from agent_reach.core.decoding import from_base64
from agent_reach.core.jsontext import as_text, exact_number

Number = int | float | Decimal
_EXACT = Context(prec=60, Emax=300, Emin=-300)
_OWN_TYPES = {"Decimal": "float", "PackedList": "list", "PackedObject": "dict"}
_OPERAND: Any = {"types": ["number", "string"]}  # amounts often arrive as text


def _calculate(operation: Callable[[Decimal, Decimal], Decimal], left: Any, right: Any) -> Number:
    return _as_number(operation(_EXACT.create_decimal(str(left)), _EXACT.create_decimal(str(right))))


def _total(numbers: list[Number]) -> Decimal:
    return reduce(_EXACT.add, (Decimal(str(each)) for each in numbers), Decimal(0))


def _as_number(result: Decimal) -> Number:
    if not result.is_finite():
        raise ArithmeticError("the result is not a number")
    if result == result.to_integral_value():
        return int(result)
    is_endless = len(result.as_tuple().digits) == _EXACT.prec  # as a third is
    return float(result) if is_endless else exact_number(str(result))


def _with_own_types(type_names: Sequence[str]) -> Sequence[str]:
    return [*type_names, *(own for own, usual in _OWN_TYPES.items() if usual in type_names)]


class Functions(functions.Functions):
    """JMESPath's functions, with exact arithmetic.

    The library recognises types by name, so its two type look-ups are overridden to know ours.
    """

    def _get_allowed_pytypes(self, types: Any) -> Any:
        own, of_items = super()._get_allowed_pytypes(types)  # type: ignore[misc]
        return _with_own_types(own), list(map(_with_own_types, of_items))

    def _convert_to_jmespath_type(self, name: str) -> Any:
        return super()._convert_to_jmespath_type(_OWN_TYPES.get(name, name))  # type: ignore[misc]

    @functions.signature({"types": []})
    def _func_type(self, value: Any) -> Any:
        return self._convert_to_jmespath_type(type(value).__name__)

    @functions.signature({"types": ["number"]})
    def _func_abs(self, value: Number) -> Number:
        return value.copy_abs() if isinstance(value, Decimal) else abs(value)

    @functions.signature({"types": ["array-number"]})
    def _func_sum(self, numbers: list[Number]) -> Number:
        return _as_number(_total(numbers))

    @functions.signature({"types": ["array-number"]})
    def _func_avg(self, numbers: list[Number]) -> Number | None:
        return _as_number(_EXACT.divide(_total(numbers), len(numbers))) if numbers else None

    @functions.signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        return as_text(value)  # the library's own escapes all that is not ASCII

    @functions.signature({"types": []})
    def _func_to_number(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value if type(value) in (int, float, Decimal) else None
        for read in (int, exact_number):
            with suppress(ValueError):
                return read(value)
        return None

    @functions.signature({"types": ["string"]})
    def _func_from_base64(self, value: str) -> str | None:
        return from_base64(value)

    @functions.signature(_OPERAND, _OPERAND)
    def _func_add(self, left: Any, right: Any) -> Number:
        return _calculate(_EXACT.add, left, right)

    @functions.signature(_OPERAND, _OPERAND)
    def _func_sub(self, left: Any, right: Any) -> Number:
        return _calculate(_EXACT.subtract, left, right)

    @functions.signature(_OPERAND, _OPERAND)
    def _func_mul(self, left: Any, right: Any) -> Number:
        return _calculate(_EXACT.multiply, left, right)

    @functions.signature(_OPERAND, _OPERAND)
    def _func_div(self, left: Any, right: Any) -> Number:
        return _calculate(_EXACT.divide, left, right)
