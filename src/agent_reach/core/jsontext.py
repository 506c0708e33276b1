"""JSON as the gateway reads and writes it: integers keep every digit and non-ASCII text stays as it is."""

import hashlib
import math
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import msgspec

MAX_DEPTH = 64
_PIECE = 1 << 20

encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder().decode
_split = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw] | str | int | float | bool | None).decode


def decode(data: bytes | str, parse: Callable[[Any], Any] = _decode) -> Any:
    """Parses strict JSON. Raises ValueError for anything else."""
    try:
        return parse(data)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def decode_in_pieces(data: bytes | str) -> Any:
    """As `decode`, for a thread: one call of the parser holds up every other thread until it is done."""
    return decode(data, _in_pieces if len(data) > _PIECE else _decode)


def _in_pieces(data: Any, depth: int = 3) -> Any:
    if len(data) <= _PIECE or not depth:
        return _decode(data)
    parts = _split(data)
    if isinstance(parts, dict):
        return {key: _in_pieces(part, depth - 1) for key, part in parts.items()}
    return [_in_pieces(part, depth - 1) for part in parts] if isinstance(parts, list) else parts


def dumps(value: Any) -> str:
    return encode(value).decode()


def as_text(value: Any) -> str:
    """A value as it reads inside a sentence: text as it is, anything else as JSON."""
    return value if isinstance(value, str) else dumps(value)


def fingerprint(*values: Any) -> str:
    """A hash that is equal for equal values, whatever the order of their keys."""
    return hashlib.blake2b(_encode_sorted(values), digest_size=20).hexdigest()


def plain(value: Any, depth: int = MAX_DEPTH) -> Any:
    """A copy made only of JSON's types. Raises ValueError for what JSON cannot hold, or past `depth` levels."""
    kind = type(value)
    if kind is str:
        if not value.isascii():
            value.encode()  # raises on a lone surrogate
        return value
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
    if isinstance(value, date | time | Decimal | UUID | Enum):
        return msgspec.to_builtins(value)
    raise ValueError(f"JSON cannot hold this {kind.__name__}")
