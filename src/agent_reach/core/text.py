"""A result as lines of text, and text cut to a length."""

from collections.abc import Sequence
from typing import Any

from agent_reach.core.jsontext import dumps


def cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit - 1]}…" if limit > 0 else ""


def excerpt(text: str, limit: int) -> str:
    """The start of a text, on one line. Mask it first, since a secret that is cut or respaced is no longer found."""
    return cut(" ".join(text.split()), limit)


def inline(value: Any) -> str:
    """One value on one line. Text with a line break is quoted, so it cannot pass for another line of the summary."""
    return value if isinstance(value, str) and value and value.isprintable() else dumps(value)


def whole(value: Any, limit: int) -> str | None:
    """The whole value in the most readable form that fits, or None if none does."""
    if isinstance(value, str):
        return value if len(value) <= limit else None
    if isinstance(value, dict) and value:
        text = "\n".join([f"{inline(key)}: {inline(item)}" for key, item in value.items()])
        if len(text) <= limit:
            return text
    text = dumps(value)
    if len(text) <= limit:
        return text
    return _table(value, limit)


def _table(rows: Any, limit: int) -> str | None:
    """Rows with the same keys need not repeat them."""
    if not (isinstance(rows, list) and all(isinstance(row, dict) and row.keys() == rows[0].keys() for row in rows)):
        return None
    names = list(rows[0]) if rows else []
    text = "\n".join(dumps(line)[1:-1] for line in [names, *([row[name] for name in names] for row in rows)])
    return text if names and len(text) <= limit else None


def compose(limit: int, body: str, tail: Sequence[str] = ()) -> str:
    """The body, then the tail's lines, within `limit` characters.

    The body is cut first. The tail's last line, which says what to do next, is cut last.
    """
    if not tail:
        return cut(body, limit)
    *notes, last = tail
    if len(last) >= limit:
        return last[-limit:]  # where the action id is
    middle = cut("\n".join(notes), limit - len(last) - 1 - min(len(body) + 1, limit // 4))
    ending = f"{middle}\n{last}" if middle else last
    start = cut(body, limit - len(ending) - 1)
    return f"{start}\n{ending}" if start else ending
