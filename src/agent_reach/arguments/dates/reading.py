"""From a phrase to RFC 3339 text. Each reader raises ValueError or OverflowError unless it is certain."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from agent_reach.arguments.dates import chinese, english
from agent_reach.arguments.dates.clock import Clock, Phrase

MAX_LENGTH = 100
_OFFSET = re.compile(
    r"(.*?(?::\d\d(?:\.\d+)?|[ap]m|[点分半])) ?(?:z|\(?(?:utc|gmt)\)?|(?:utc|gmt)([+-]\d\d?)(?::?([0-5]\d))?"
    r"|([+-]\d\d)(?::?([0-5]\d))?)"
)
_BEIJING = re.compile(r"\(?北京[时時][间間]\)?")

#: A present whose year and offset no call has, so whatever is taken from it shows.
_NEVER = datetime(1111, 11, 11, tzinfo=timezone(timedelta(minutes=11)))


def read_date(text: str, now: datetime) -> str:
    phrase, now = _read(text, now)
    if phrase.day is None:
        raise ValueError("no day is named")
    return (phrase.day if phrase.elapsed is None else _moment(phrase, now).date()).isoformat()


def read_date_time(text: str, now: datetime) -> str:
    phrase, now = _read(text, now)
    moment = _moment(phrase, now)
    if phrase.day is None and moment < now:
        raise ValueError("earlier today, or tomorrow")
    return moment.isoformat()


def read_time(text: str, now: datetime) -> str:
    phrase, now = _read(text, now)
    if phrase.day and phrase.elapsed is None:
        raise ValueError("the day would be lost")
    return _moment(phrase, now).isoformat().partition("T")[2]


def is_explicit(text: str, result: str) -> bool:
    """Whether the phrase holds all of what it was read as and no more: no year, hour or zone was chosen or lost."""
    try:
        clock = _read(text, _NEVER)[0].clock
        if ":" not in result:
            return read_date(text, _NEVER) == result and not (clock and clock.since_midnight())
        read = read_date_time if "T" in result else read_time
        return read(text, _NEVER) == result and clock is not None and clock.hour is not None
    except (ValueError, OverflowError):
        return False


def _read(text: str, now: datetime) -> tuple[Phrase, datetime]:
    """The phrase, and the present in the zone that the phrase is in."""
    if len(text) > MAX_LENGTH:
        raise ValueError("too long")
    text, zone = _without_zone(" ".join(unicodedata.normalize("NFKC", text).lower().split()))
    now = now.astimezone(zone) if zone else now
    phrase = (chinese if re.search(r"[\u4e00-\u9fff]", text) else english).read(text, now.date())
    if phrase == Phrase():
        raise ValueError("nothing is named")
    return phrase, now.replace(microsecond=0)


def _without_zone(text: str) -> tuple[str, tzinfo | None]:
    if _BEIJING.search(text):
        return _BEIJING.sub("", text).strip(), timezone(timedelta(hours=8))
    if not (found := _OFFSET.fullmatch(text)):
        return text, None
    hours = found[2] or found[4] or "+0"
    minutes = found[3] or found[5] or "0"
    offset = timedelta(hours=abs(int(hours)), minutes=int(minutes))
    # 09:00-10:00 is a range of hours, unless seconds or a T mark it as a timestamp.
    ranged = (found[4] or "").startswith("-") and not re.search(r"\dt\d|:\d\d:", found[1])
    if ranged or offset > timedelta(hours=14):
        raise ValueError("not an offset")
    return found[1], timezone(-offset if hours[0] == "-" else offset)


def _moment(phrase: Phrase, now: datetime) -> datetime:
    day: date = phrase.day or now.date()
    if phrase.elapsed is not None:
        start = now if day == now.date() else _placed(datetime.combine(day, now.time()), now)
        return (start.astimezone(UTC) + phrase.elapsed).astimezone(now.tzinfo)
    return _placed(datetime.combine(day, time()) + (phrase.clock or Clock()).since_midnight(), now)


def _placed(wall: datetime, now: datetime) -> datetime:
    moment = wall.replace(tzinfo=now.tzinfo, fold=0)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError("a change of the clocks skips or repeats this time")
    return moment
