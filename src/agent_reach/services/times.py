"""Reads the times by which a request bounds a period."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from agent_reach.core.errors import BadRequest
from agent_reach.core.names import normalized

#: The plus of +08:00 arrives as a space, unless it was escaped.
_OFFSET_IN_A_URL = re.compile(r"([0-9][T ][0-9][0-9:.,]*) ([0-9]{2}(?::?[0-9]{2})?)$")


@dataclass(frozen=True, slots=True)
class Period:
    """The time from `since` up to, but without, `until`. Either end may be open."""

    since: float | None = None
    until: float | None = None

    def __contains__(self, moment: float) -> bool:
        return (self.since is None or moment >= self.since) and (self.until is None or moment < self.until)


def parse_period(since: str | None, until: str | None, zone: tzinfo | None) -> Period:
    """A date alone as `until` includes that day. Raises BadRequest."""
    period = Period(parse_time("since", since, zone), parse_time("until", until, zone, end_of_day=True))
    if period.since is not None and period.until is not None and period.since > period.until:
        raise BadRequest("since must be before until")
    return period


def parse_time(name: str, text: str | None, zone: tzinfo | None, *, end_of_day: bool = False) -> float | None:
    """An ISO time, in `zone` unless it has an offset. A date alone is that day's start, or its end."""
    if not text:
        return None
    try:
        text = normalized(text).strip().upper()
        moment = datetime.fromisoformat(_OFFSET_IN_A_URL.sub(r"\1+\2", text))
        if end_of_day and _is_a_date(text):
            moment = datetime.max if moment.date() == date.max else moment + timedelta(days=1)
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (TypeError, ValueError, OverflowError):
        raise BadRequest(f"{name} must be a time such as 2026-01-13T10:00:00Z") from None


def _is_a_date(text: str) -> bool:
    with suppress(ValueError):
        return bool(date.fromisoformat(text))
    return False
