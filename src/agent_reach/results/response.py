"""What an HTTP reply's status and headers say beside its data."""

import re
from typing import Any

from agent_reach.core.messages import Translator
from agent_reach.core.text import cut, inline

MAX_ADDRESS = 400
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_IS_NEXT = re.compile(r"""(?:^|;)\s*rel\s*=\s*(?:next\b|["'](?:[^"']*\s)?next["'\s])""", re.I)
_RANGE = re.compile(r"(?:\w+[ =])?([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})")


def is_only_accepted(response: dict[str, Any] | None) -> bool:
    return response is not None and response["status"] == 202


def is_partial(response: dict[str, Any]) -> bool:
    headers = response["headers"]
    if response["status"] == 206 or next_page(headers.get("link", "")) or headers.get("x-next-page"):
        return True
    found = _RANGE.fullmatch(headers.get("content-range", ""))
    return found is not None and int(found[2]) + 1 < int(found[3])


def remarks(response: dict[str, Any], say: Translator) -> list[str]:
    headers = response["headers"]
    values = {
        "location": headers.get("location") or headers.get("operation-location"),
        "content_range": headers.get("content-range") if is_partial(response) else None,
        "next_page": next_page(headers.get("link", "")) or headers.get("x-next-page"),
    }
    return [say(f"reply_{key}", value=cut(inline(value), MAX_ADDRESS)) for key, value in values.items() if value]


def next_page(link: str) -> str | None:
    """The address that a `Link` header gives for the next page."""
    return next((address for address, about in _LINK.findall(link) if _IS_NEXT.search(about)), None)
