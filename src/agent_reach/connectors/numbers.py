"""Long decimals in a tool's own code. One that came in as a JSON number leaves as one; the code's own become text."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from typing import Any

import msgspec

from agent_reach.core.jsontext import exact_number, leaves_of

#: By `id`. Each is held, so that no other object takes its id.
_received: ContextVar[dict[int, Decimal]] = ContextVar("received")


@contextmanager
def receiving(args: dict[str, Any]) -> Iterator[None]:
    """For the length of one call."""
    token = _received.set({id(number): number for number in leaves_of(args) if isinstance(number, Decimal)})
    try:
        yield
    finally:
        _received.reset(token)


def read_number(text: str) -> float | Decimal:
    number = exact_number(text)
    if isinstance(number, Decimal):
        _received.get({})[id(number)] = number
    return number


def write_decimal(number: Decimal) -> Any:
    return msgspec.Raw(str(number)) if id(number) in _received.get({}) else str(number)
