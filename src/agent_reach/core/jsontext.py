"""JSON as the gateway reads and writes it: integers keep every digit and non-ASCII text stays as it is."""

import hashlib
import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import msgspec

MAX_DEPTH = 64

encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder().decode


def decode(data: bytes | str) -> Any:
    """Parses strict JSON. Raises ValueError for anything else."""
    try:
        return _decode(data)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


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
