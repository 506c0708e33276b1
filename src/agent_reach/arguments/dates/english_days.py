"""The day that respelled English names."""

import re
from datetime import date

from agent_reach.arguments.dates import days
from agent_reach.arguments.dates.days import Rule, shift
from agent_reach.arguments.dates.english_words import MONTHS, WEEKDAYS
from agent_reach.arguments.dates.holidays import HOLIDAYS

_STEPS = {"this": 0, "current": 0, "next": 1, "following": 1, "last": -1, "previous": -1}
_NEAR = {"today": 0, "this day": 0, "tomorrow": 1, "yesterday": -1}
_LENGTHS = {"day": (1, 0), "week": (7, 0), "wk": (7, 0), "fortnight": (14, 0), "month": (0, 1), "year": (0, 12)}
_STEP = f"(?P<step>{'|'.join(_STEPS)})"
_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
_MONTH = f"(?P<month>{'|'.join(MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?:th(?: day)?)?"
_YEAR = rf"(?:[ /-](?:in )?(?:(?P<year>\d{{4}}|\d\d)|{_STEP} year))?"
_WHOLE_MONTH = rf"(?:in )?(?:{_MONTH}(?: (?P<year>\d{{4}}))?|(?:{_STEP} )?month)"
UNIT = "|".join(_LENGTHS)
_SPAN = rf"(?P<span>(?:\d+ (?:{UNIT})s?(?: and)? ?)+?)"


def read_day(text: str, today: date) -> date:
    return days.by_rules(_RULES, text, today)


def add_span(day: date, span: str, sign: int) -> date:
    lengths = [(sign * int(count), _LENGTHS[unit]) for count, unit in re.findall(rf"(\d+) ({UNIT})", span)]
    return shift(day, sum(n * length[0] for n, length in lengths), sum(n * length[1] for n, length in lengths))


def _weekday(found: re.Match[str]) -> int:
    return WEEKDAYS.index(found["weekday"])


def _year(found: re.Match[str], today: date) -> int | None:
    if step := found.groupdict().get("step"):
        return today.year + _STEPS[step]
    return days.full_year(found["year"], today) if found["year"] else None


def _written(found: re.Match[str], today: date) -> date:
    return days.month_day(today, _year(found, today), MONTHS.index(found["month"]) + 1, int(found["day"]))


def _within_month(found: re.Match[str], today: date) -> date:
    """Such as "20th of next month", "end of March" or "the last Friday of the month"."""

    def pick(month: date) -> date:
        parts = found.groupdict()
        if parts.get("weekday"):
            return days.nth_weekday(month, _weekday(found), int(parts["nth"] or -1))
        return days.month_end(month) if parts["end"] else month.replace(day=int(parts["day"] or 1))

    if not found["month"]:
        return pick(shift(today, months=_STEPS[found["step"] or "this"]))
    number = MONTHS.index(found["month"]) + 1
    return days.yearly(today, _year(found, today), lambda year: pick(date(year, number, 1)))


def _in_week(found: re.Match[str], today: date) -> date:
    return days.in_week(today, _weekday(found), _STEPS[found["step"]])


def _counted(found: re.Match[str], today: date) -> date:
    start = today if found["start"] == "now" else read_day(found["start"], today)
    return add_span(start, found.groupdict().get("span") or "1 day", -1 if found["way"] == "before" else 1)


def _checked(found: re.Match[str], today: date) -> date:
    """A weekday beside a date must agree with it."""
    rest = f"{found['rest']}th" if found["rest"].isdigit() and len(found["rest"]) < 3 else found["rest"]
    day = days.agreeing(read_day(rest, today), _weekday(found))
    if found.groupdict().get("step") and day != _in_week(found, today):
        raise ValueError("the week and the date disagree")
    return day


def _holiday(name: str) -> Rule:
    return name + _YEAR, lambda m, today: days.yearly(today, _year(m, today), HOLIDAYS[name])


_RULES: list[Rule] = [
    *days.NUMERIC,
    ("|".join(_NEAR), lambda m, today: shift(today, _NEAR[m[0]])),
    (rf"{_MONTH} {_DAY}(?![/-][0-3]\d$){_YEAR}", _written),  # Jan 5-10 is a range
    (rf"{_DAY} {_MONTH}{_YEAR}", _written),
    (rf"(?P<year>\d{{4}}) {_MONTH} {_DAY}", _written),
    (rf"(?P<year>\d{{4}})[ /-]{_DAY} {_MONTH}", _written),
    (r"(\d\d?)th", lambda m, today: days.bare_day(today, int(m[1]))),
    (rf"(?:(?P<end>end|last day)|start|beginning|{_DAY}) {_WHOLE_MONTH}", _within_month),
    (rf"(?:(?P<nth>[1-5])th|last) {_WEEKDAY} {_WHOLE_MONTH}", _within_month),
    (rf"{_STEP} month {_DAY}", lambda m, today: shift(today, months=_STEPS[m["step"]]).replace(day=int(m["day"]))),
    (rf"(?:end|last day) (?:{_STEP} )?year", lambda m, today: date(today.year + _STEPS[m["step"] or "this"], 12, 31)),
    (_WEEKDAY, lambda m, today: days.on_or_after(today, _weekday(m))),
    (rf"(?:this )?(?:up)?coming {_WEEKDAY}", lambda m, today: days.on_or_after(shift(today, 1), _weekday(m))),
    (rf"(?:this )?past {_WEEKDAY}", lambda m, today: days.on_or_after(shift(today, -7), _weekday(m))),
    (rf"{_STEP} (?:week (?:s )?)?{_WEEKDAY}", _in_week),
    (rf"{_WEEKDAY} {_STEP} week", _in_week),
    (rf"(?:in|after) {_SPAN}(?: time| from now| from today)?", lambda m, today: add_span(today, m["span"], 1)),
    (rf"{_SPAN} (?:later|hence)", lambda m, today: add_span(today, m["span"], 1)),
    (rf"{_SPAN} (?:ago|earlier|back)", lambda m, today: add_span(today, m["span"], -1)),
    (rf"{_SPAN} (?P<way>from|after|before) (?P<start>.+)", _counted),
    (r"day (?P<way>after|before) (?P<start>.+)", _counted),
    *map(_holiday, HOLIDAYS),
    (rf"(?:{_STEP} )?{_WEEKDAY} (?P<rest>(?!(?:{'|'.join(WEEKDAYS)})\b).+)", _checked),
    (rf"(?P<rest>(?![1-5]th ...$).*\d.*|today|tomorrow|yesterday) {_WEEKDAY}", _checked),
]
