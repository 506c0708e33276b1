"""JSON as the gateway reads and writes it: numbers keep every digit and non-ASCII text stays as it is.

A number with a fraction is a float, unless a float would lose some of its digits. Then it is a Decimal.
"""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping
from datetime import date, time
from decimal import Context, Decimal
from enum import Enum
from typing import Any, TypeVar
from uuid import UUID

import msgspec

T = TypeVar("T")
MAX_DEPTH = 64
MAX_DIGITS = 1000
#: A float holds any decimal of this many digits.
_FLOAT_DIGITS = 15
_ALL_DIGITS = Context(prec=MAX_DIGITS)
_PIECE = 1 << 20


def exact_number(text: str) -> float | Decimal:
    """The number that JSON text with a fraction or an exponent stands for. Raises ValueError if it is out of range."""
    number = float(text)
    if len(text) <= _FLOAT_DIGITS and 1e-300 < abs(number) < 1e300:
        return number
    try:
        exact = Decimal(text)
    except ArithmeticError:
        raise ValueError("a number is out of range") from None
    if not math.isfinite(number) or len(text) > MAX_DIGITS or (exact and not number):
        raise ValueError("a number is out of range")
    return number if Decimal(repr(number)) == exact else exact


def decoder(kind: type[T]) -> Callable[[bytes | str], T]:
    """Reads what `encode` wrote of a struct."""
    return msgspec.json.Decoder(kind, float_hook=exact_number).decode


def _as_json(value: Any) -> Any:
    """For the lists and objects of `packed.py`."""
    if not hasattr(value, "as_json"):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return value.as_json()


encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_as_json).encode
encode_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode
_decode = msgspec.json.Decoder(float_hook=exact_number).decode
_split = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw] | str | int | float | bool | None).decode


def decode(data: bytes | memoryview | str, parse: Callable[[Any], Any] = _decode) -> Any:
    """Parses strict JSON. Raises ValueError for anything else."""
    try:
        return parse(data)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def decode_in_pieces(data: bytes | str) -> Any:
    """As `decode`, for a worker thread. It parses in pieces, since each call of the parser holds the GIL."""
    return decode(data, _in_pieces if len(data) > _PIECE else _decode)


def _in_pieces(data: Any, depth: int = 3) -> Any:
    if len(data) <= _PIECE or not depth:
        return _decode(data)
    parts = _split(data)
    if isinstance(parts, dict):
        return {key: _in_pieces(part, depth - 1) for key, part in parts.items()}
    return [_in_pieces(part, depth - 1) for part in parts] if isinstance(parts, list) else _decode(data)


def dumps(value: Any) -> str:
    return encode(value).decode()


def as_text(value: Any) -> str:
    """A value as it reads inside a sentence: text as it is, anything else as JSON."""
    return value if isinstance(value, str) else dumps(value)


def fingerprint(*values: Any) -> str:
    """A hash that is equal for equal values, whatever the order of their keys."""
    return hashlib.blake2b(encode_sorted(values), digest_size=20).hexdigest()


def distinct(values: list[Any]) -> list[Any]:
    """Without repeats, in order. The values need not be hashable."""
    return [each for index, each in enumerate(values) if each not in values[:index]]


def pointer_key(step: str) -> str:
    """The key that one step of a JSON Pointer stands for."""
    return step.replace("~1", "/").replace("~0", "~")


def leaves_of(value: Any) -> Iterator[Any]:
    """Every text and number inside a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves_of(item)
    elif not isinstance(value, bool | None):
        yield value


def named_leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every single value inside a value, with the nearest key above it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from named_leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from named_leaves(item, name)
    else:
        yield name, value


def holds_decimal(value: Any) -> bool:
    return any(isinstance(each, Decimal) for each in leaves_of(value))


def evened(value: Any, whole: Callable[[Any], Any] = int) -> Any:
    """A copy with its numbers normalised for comparison, so that 100.0 and 100 are the same."""
    if isinstance(value, dict):
        return {key: evened(item, whole) for key, item in value.items()}
    if isinstance(value, list):
        return [evened(item, whole) for item in value]
    if type(value) is Decimal:
        return whole(value) if value == int(value) else value.normalize(_ALL_DIGITS)
    return whole(value) if type(value) is float and value.is_integer() else value


def written_out(number: float | Decimal) -> msgspec.Raw:
    """A whole number, for `encode`. That holds the GIL, and would take long over many of 300 digits."""
    return msgspec.Raw(b"%d" % int(number))


def plain(value: Any, depth: int = MAX_DEPTH) -> Any:
    """A copy made only of JSON's types. Raises ValueError for what JSON cannot hold, or past `depth` levels."""
    kind = type(value)
    if kind is str:
        if not value.isascii():
            value.encode()  # raises on a lone surrogate
        return value
    if kind is dict and depth:
        copy = {}
        for key, item in value.items():
            copy[key if type(key) is str and key.isascii() else as_text(plain(key, 0))] = plain(item, depth - 1)
        return copy
    if value is None or kind is bool or (kind is int and value.bit_length() < 10_000):
        return value
    if kind is float and math.isfinite(value):
        return value
    if isinstance(value, dict | list | tuple | Mapping):
        if depth == 0:
            raise ValueError("it is nested too deeply")
        if isinstance(value, list | tuple):
            return [plain(item, depth - 1) for item in value]
        return {as_text(plain(key, 0)): plain(item, depth - 1) for key, item in value.items()}
    if kind is Decimal and value.is_finite() and type(exact_number(str(value))) is Decimal:
        return value
    if isinstance(value, date | time | Decimal | UUID | Enum):
        return msgspec.to_builtins(value)
    raise ValueError(f"JSON cannot hold this {kind.__name__}")
