"""Lets a model give text where base64 is wanted, which it cannot write reliably."""

from base64 import b64encode
from typing import Any

from agent_reach.arguments.subschemas import noted
from agent_reach.core.messages import Translator

#: No base64 holds a colon. Without a mark, a word such as "TODO" could be either.
MARK = "text:"


def encoded(text: str) -> str | None:
    """None for text without the mark."""
    return b64encode(text.removeprefix(MARK).encode()).decode() if text.startswith(MARK) else None


def with_note(schema: dict[str, Any], say: Translator) -> dict[str, Any]:
    return noted(schema, say("note_plain_text", mark=MARK)) if schema.get("contentEncoding") == "base64" else schema
