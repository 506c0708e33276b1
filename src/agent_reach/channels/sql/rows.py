"""A result as JSON, up to a number of rows and of bytes."""

import base64
import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from agent_reach.core.jsontext import encode
from agent_reach.core.reply import MAX_REPLY

#: A server's rows may all be at hand, so the event loop is given a turn after each so many.
BATCH = 200


class ResultRows:
    """Collects a statement's result as JSON rows, until a limit of rows or bytes is reached."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        #: None for a statement that gives no rows.
        self.names: list[str] | None = None
        self.kept: list[dict[str, Any]] = []
        self.size = 0
        self.partial = False
        #: How many rows a write changed.
        self.count = 0

    def start(self, names: Iterable[str]) -> None:
        """A repeated name becomes `name_2`, `name_3` and so on."""
        given = list(names)
        self.names = []
        for name in given:
            unique = name
            number = 1
            while unique in self.names or (number > 1 and unique in given):
                number += 1
                unique = f"{name}_{number}"
            self.names.append(unique)

    def add(self, values: Sequence[Any]) -> bool:
        """False once there is no more room."""
        if not self.partial and len(self.kept) < self._limit:
            row = dict(zip(self.names or (), map(_value, values), strict=True))
            size = self.size + len(encode(row))
            if size <= MAX_REPLY:
                self.kept.append(row)
                self.size = size
                return True
        self.partial = True
        return False


def timestamp(text: str) -> str:
    """The timestamp in ISO 8601. A special value, such as `infinity`, stays as the database wrote it."""
    try:
        return datetime.fromisoformat(text).isoformat()
    except ValueError:
        return text


def _value(value: Any) -> Any:
    if value is None or isinstance(value, str | int | Decimal | dict):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, list | tuple):
        return [_value(each) for each in value]
    return str(value)
