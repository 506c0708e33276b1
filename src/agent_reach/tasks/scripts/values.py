"""Turns a script's values into JSON."""

from decimal import Decimal
from typing import Any

from agent_reach.core.jsontext import MAX_DEPTH, as_text, plain


class TooMuch(Exception):
    """Raised when a value's JSON would be over its limit."""


def as_json(value: Any, limit: int) -> Any:
    """Raises TooMuch, or ValueError for what JSON cannot hold.

    It counts as it goes, since a list that holds one list many times takes little memory and has no end as JSON.
    """
    left = limit

    def convert(item: Any, depth: int) -> Any:
        nonlocal left
        left -= _size(item)
        if left < 0:
            raise TooMuch
        if isinstance(item, str) and item.startswith("<coroutine object "):  # which is how Monty hands one over
            raise ValueError(f"an await is missing: {item[:80]}")
        if not isinstance(item, dict | list | tuple | set | frozenset):
            return plain(item, 0)
        if depth == 0:
            raise ValueError("it is nested too deeply")
        if isinstance(item, dict):
            return {as_text(convert(key, depth - 1)): convert(each, depth - 1) for key, each in item.items()}
        items = [convert(each, depth - 1) for each in item]
        return items if isinstance(item, list | tuple) else sorted(items, key=_place)

    return convert(value, MAX_DEPTH)


def _size(item: Any) -> int:
    """Roughly, and without what it holds."""
    if isinstance(item, int):
        return item.bit_length() // 3 + 4
    return len(str(item)) + 3 if isinstance(item, str | Decimal) else 4


def _place(member: Any) -> tuple[bool, Any]:
    """A set's own order differs from one process to the next, and a replay must make the same calls."""
    return (False, member) if isinstance(member, int | float) else (True, as_text(member))
