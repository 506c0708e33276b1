"""What an HTTP reply's status and headers say beside its data."""

from typing import Any

from agent_reach.core.messages import Translator
from agent_reach.core.text import cut, inline
from agent_reach.results.paging.signs import read_signs

MAX_ADDRESS = 400


def is_only_accepted(response: dict[str, Any] | None) -> bool:
    return response is not None and response["status"] == 202


def remarks(response: dict[str, Any], say: Translator, *, is_partial: bool) -> list[str]:
    """Where the result is, and which range of it this is."""
    headers = response["headers"]
    values = {
        "location": headers.get("location") or headers.get("operation-location"),
        "content_range": headers.get("content-range") if is_partial else None,
    }
    return [_remark(key, value, say) for key, value in values.items() if value]


def next_page(response: dict[str, Any], say: Translator) -> list[str]:
    """What the headers give for the next page, for a reader who did not make the call."""
    found = read_signs(None, response).next
    return [_remark("next_page", found[1], say)] if found else []


def _remark(key: str, value: str, say: Translator) -> str:
    return say(f"reply_{key}", value=cut(inline(value), MAX_ADDRESS))
