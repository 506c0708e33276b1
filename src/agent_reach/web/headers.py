"""What HTTP's methods, statuses and headers tell a caller."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

from multidict import MultiMapping

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
REDIRECTS = (301, 302, 303, 307, 308)
#: The longest header that is read. Content security policies and cookies pass the clients' usual 8 kB.
MAX_HEADER = 1 << 20
MAX_HEADERS = 1000
#: As aiohttp takes them.
HEADER_LIMITS: dict[str, Any] = {"max_line_size": MAX_HEADER, "max_field_size": MAX_HEADER, "max_headers": MAX_HEADERS}
#: Those that say where a result is, or that there is more of it.
_KEPT_HEADERS = re.compile(
    r"(?:operation-)?location|link|content-range|retry-after|x-ms-continuation(?:token)?|(?:x-)?(?:pagination-|wp-)?"
    r"(?:total(?:-?(?:count|pages|results|records|items))?|(?:current-|per-|next-)?page|page-count|next-cursor|has-?more)",
    re.I,
)
_MAX_KEPT = 16_000
_SECONDS = re.compile(r"[0-9]{1,8}(?:\.[0-9]{1,9})?")


def kept_headers(headers: MultiMapping[str]) -> dict[str, str]:
    """The headers that are kept with a call, by their names in lower case."""
    kept = {}
    for name in filter(_is_kept, headers):
        kept[name.lower()] = ", ".join(headers.getall(name)).encode(errors="replace").decode()[:_MAX_KEPT]
    return kept


@lru_cache(maxsize=256)
def _is_kept(name: str) -> bool:
    return _KEPT_HEADERS.fullmatch(name) is not None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that `Retry-After` asks for. A date counts from the reply's own `Date`, since clocks differ."""
    text = headers.get("Retry-After", "").strip()
    if _SECONDS.fullmatch(text):
        return float(text)
    until = _moment(text)
    if until is None:
        return None
    now = _moment(headers.get("Date", "")) or datetime.now(UTC)
    return max((until - now).total_seconds(), 0)


def _moment(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
