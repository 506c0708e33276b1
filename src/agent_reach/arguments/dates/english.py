"""An English phrase: the time of day is taken out, and what is left must name a day."""

import re
from collections.abc import Callable
from datetime import date, timedelta

from agent_reach.arguments.dates.clock import Clock, Phrase, digital, past_the_hour
from agent_reach.arguments.dates.english_days import UNIT, add_span, read_day
from agent_reach.arguments.dates.english_words import respell

_NOW = r"(?:right |just )?now|at present|at (?:this )?(?:moment|time)|current (?:time|date)"
_SECONDS = {"hour": 3600, "hr": 3600, "h": 3600, "minute": 60, "min": 60, "second": 1, "sec": 1}
_SHORT = "|".join(_SECONDS)
_ELAPSED = (
    rf"(in |after )?((?:\d+ (?:{UNIT})s? (?:and )?)*)((?:\d+(?:\.\d+)? (?:{_SHORT})s?(?: and)? ?)+?)"
    r"( later| from now| ago| earlier)?"
)
_PERIOD = r"\b(?:in |at )?(?:early |late )?(morning|afternoon|evening|night|noon|midday)\b"
_PERIOD_NAMES = {"night": "evening", "midday": "noon"}
_AT = r"(?:(?:at|around|about|by) )"
_START = rf"(?<![^ ]){_AT}*"
_CLOCKS = [
    rf"{_START}(?:a )?(?P<lead>half|quarter|\d\d?)(?: min(?:ute)?s?)? (?P<way>past|(?<![\d] )to) (?P<hour>\d\d?)"
    r"(?: oclock)?(?: (?P<half>[ap])m)?",
    rf"{_START}(?P<hour>\d\d?)(?:[:.](?P<minutes>\d\d)(?::(?P<seconds>\d\d))?)?(?: oclock)? (?P<half>[ap])m",
    rf"{_START}(?P<hour>\d\d?)(?P<colon>:)(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?",
    rf"{_START}(?P<hour>\d\d?) oclock",
    rf"(?<![^ ]){_AT}+(?P<hour>\d\d?)(?:[ .](?P<minutes>\d\d))?",
]
_LONE_HOUR = r"^(?P<hour>\d\d?)(?= to\w+$| yesterday$)|(?:(?<=day )|(?<=tomorrow ))(?P<late>\d\d?)$"


def read(text: str, today: date) -> Phrase:
    if re.search(r"[a-z]\.? \d\d?(?:st|nd|rd|th)? ?[-–~] ?\d\d?(?![\d:/-])", text):
        raise ValueError("a range of days")
    text = respell(text)
    if re.fullmatch(_NOW, text):
        return Phrase(today, elapsed=timedelta())
    if (found := re.fullmatch(_ELAPSED, text)) and (found[1] or found[4]):
        return _elapsed(found, today)
    if found := re.fullmatch(
        r"(?:at |by )?(?:end|eod)(?: (?:this )?day)?(?<!end)|end (?!.*(?:month|year))(.*[^\d])", text
    ):
        return _end_of(found[1] or "today", text, today)
    text = re.sub(r"\bat (\d\d?) (\d\d)(?= [ap]m)", r"at \1:\2", text)
    named, rest = _take(_PERIOD, text)
    clock, rest = _clock(rest, _PERIOD_NAMES.get(named[1], named[1]) if named else None)
    return Phrase(read_day(rest, today) if rest else None, clock)


def _end_of(day: str, text: str, today: date) -> Phrase:
    """The end of March is a day; the end of Sunday is a time."""
    try:
        return Phrase(read_day(text, today))
    except ValueError:
        return Phrase(read_day(day, today), Clock(23, timedelta(minutes=59, seconds=59)))


def _elapsed(found: re.Match[str], today: date) -> Phrase:
    sign = -1 if found[4] in (" ago", " earlier") else 1
    if found[1] and sign < 0:
        raise ValueError("both ahead and ago")
    seconds = sum(float(count) * _SECONDS[unit] for count, unit in re.findall(rf"([\d.]+) ({_SHORT})", found[3]))
    return Phrase(add_span(today, found[2], sign), elapsed=timedelta(seconds=sign * seconds))


def _take(pattern: str, text: str) -> tuple[re.Match[str] | None, str]:
    found = re.search(rf"(?:{pattern})(?![^ ])", text)
    return found, " ".join(f"{text[: found.start()]} {text[found.end() :]}".split()) if found else text


def _clock(text: str, period: str | None) -> tuple[Clock | None, str]:
    for pattern in _CLOCKS:
        found, rest = _take(pattern, text)
        if found:
            return _on_clock(found.groupdict().get, period, dated=bool(re.search(r"\d{4}", rest))), rest
    found, rest = _take(_LONE_HOUR, text)
    if found and period:
        return Clock(int(found["hour"] or found["late"]), period=period), rest
    return Clock(period=period) if period else None, text


def _on_clock(part: Callable[[str], str | None], period: str | None, dated: bool) -> Clock:
    digits = part("hour") or ""
    minutes = part("minutes") or "0"
    half = part("half")
    if part("colon"):
        return digital(digits, minutes, part("seconds"), period, dated)
    if lead := part("lead"):
        minutes = ("-" if part("way") == "to" else "") + {"half": "30", "quarter": "15"}.get(lead, lead)
    hour = int(digits)
    past = past_the_hour(hour, int(minutes), int(part("seconds") or 0))
    if not half:
        return Clock(hour, past, period)
    if (hour > 12 and half == "a") or hour == 24 or (hour == 0 and half == "p"):
        raise ValueError("no such time")
    return Clock(hour % 12 + (12 if half == "p" else 0), past, period, exact=True)
