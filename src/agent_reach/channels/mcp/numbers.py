"""Carries long decimals through the SDK, whose parser rounds them and whose writer makes strings of them.

Inside the SDK such a number is a stand-in, `{KEY: "digits"}`. It is swapped on the JSON text beneath the SDK, and on
the values above it, so neither the other side nor the pipeline meets one.
"""

import math
import re
import secrets
from decimal import Decimal
from typing import Any

from agent_reach.core.jsontext import exact_number

#: Random, so that no data is taken for a stand-in.
_KEY = f"decimal-{secrets.token_hex(8)}"
_STAND_IN = re.compile(rb'\{"%b": ?"([-+0-9.eE]+)"\}' % _KEY.encode())
_DECIMAL = re.compile(rb"-?(?:0|[1-9][0-9]*+)(?=[.eE])(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?")
_SHAPE = bytes.maketrans(b"123456789.+-E", b"000000000000e")
#: A match passes over what needs no look, so Python runs for little but the long numbers.
_UP_TO_A_LONG_NUMBER = re.compile(
    rb"""
    (   (?: (?<![^\r\n]) id: [^\r\n]*+              # the id of a server-sent event, which is not JSON
          | [^-0-9"\r\n]++
          | [\r\n]
          | " (?: [^"\\\r\n]++ | \\.? )*+ "?        # a string
          | [-0-9.]{1,15}+ (?![-0-9.eE])            # a number that a float holds
        ){0,1000}                                   # bounded, since each turn takes memory
    )
    ( [-+0-9.eE]*+ )
    """,
    re.VERBOSE,
)


def wrap_text(lines: bytes) -> bytes:
    """For JSON on its way into the SDK: whole lines of it, bare or as server-sent events."""
    shape = lines.translate(_SHAPE)
    if b"0" * 16 not in shape and b"0e000" not in shape:  # no long run of digits, and no large exponent
        return lines
    return _UP_TO_A_LONG_NUMBER.sub(_wrap_number, lines)


def unwrap_text(text: bytes) -> bytes:
    """For JSON that the SDK wrote. Spaces make up the length, so that `Content-Length` stays true."""
    return _STAND_IN.sub(lambda found: found[1].ljust(len(found[0])), text)


def wrap(value: Any) -> Any:
    """For a value that is handed to the SDK."""
    if isinstance(value, dict):
        return {key: wrap(item) for key, item in value.items()}
    if isinstance(value, list):
        return [wrap(item) for item in value]
    return {_KEY: str(value)} if isinstance(value, Decimal) else value


def unwrap(value: Any) -> Any:
    """For a value that the SDK read. A number out of range becomes NaN, which `plain` refuses."""
    if isinstance(value, list):
        return [unwrap(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _KEY not in value:
        return {key: unwrap(item) for key, item in value.items()}
    try:
        return exact_number(value[_KEY])
    except ValueError:
        return math.nan


class WrappedLines:
    """Applies `wrap_text` to a stream, holding back a line until it has ended."""

    def __init__(self) -> None:
        self.unfinished = bytearray()

    def feed(self, chunk: bytes, final: bool = False) -> bytes:
        end = len(chunk) if final else max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not (end or final):
            self.unfinished += chunk
            return b""
        lines = bytes(self.unfinished) + chunk[:end]
        self.unfinished = bytearray(chunk[end:])
        return wrap_text(lines)


def _wrap_number(found: re.Match[bytes]) -> bytes:
    before, number = found.groups()
    if not _DECIMAL.fullmatch(number) or _fits_a_float(number):
        return found[0]
    return b'%b{"%b":"%b"}' % (before, _KEY.encode(), number)


def _fits_a_float(number: bytes) -> bool:
    try:
        return isinstance(exact_number(number.decode()), float)
    except ValueError:
        return False
