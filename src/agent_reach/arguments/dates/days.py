"""Calendar arithmetic for both languages. Whatever is impossible or uncertain raises ValueError."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta

#: A pattern for a whole phrase, and the day that it names when counted from today.
Rule = tuple[str, Callable[[re.Match[str], date], date]]
Parts = tuple[int, int, int]


def by_rules(rules: Sequence[Rule], text: str, today: date) -> date:
    for pattern, day in rules:
        if found := re.fullmatch(pattern, text):
            return day(found, today)
    raise ValueError("not a day")


def shift(day: date, days: int = 0, months: int = 0) -> date:
    """A month after 31 January is the last day of February."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1])) + timedelta(days)


def month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def in_week(day: date, weekday: int, weeks: int = 0) -> date:
    return day + timedelta(weekday - day.weekday() + 7 * weeks)


def on_or_after(day: date, weekday: int) -> date:
    return day + timedelta((weekday - day.weekday()) % 7)


def nth_weekday(month: date, weekday: int, nth: int) -> date:
    """-1 is the last."""
    start = shift(month_end(month), -6) if nth == -1 else shift(month.replace(day=1), 7 * (nth - 1))
    day = on_or_after(start, weekday)
    if (day.year, day.month) != (month.year, month.month):
        raise ValueError("the month has no such day")
    return day


def agreeing(day: date, weekday: int) -> date:
    if day.weekday() != weekday:
        raise ValueError("the weekday and the date disagree")
    return day


def nearest(today: date, days: Iterable[date]) -> date:
    ranked = sorted(days, key=lambda day: abs(day - today))
    if not ranked or (len(ranked) > 1 and abs(ranked[0] - today) == abs(ranked[1] - today)):
        raise ValueError("no one day is nearest")
    return ranked[0]


def yearly(today: date, year: int | None, day_in: Callable[[int], date]) -> date:
    """With no year, the nearest such day."""
    return nearest(today, map(day_in, range(today.year - 1, today.year + 2))) if year is None else day_in(year)


def month_day(today: date, year: int | None, month: int, day: int) -> date:
    if year is not None:
        return date(year, month, day)
    return nearest(today, _possible((each, month, day) for each in range(today.year - 4, today.year + 5)))


def bare_day(today: date, day: int) -> date:
    months = (shift(today, months=step) for step in range(-2, 3))
    return nearest(today, _possible((each.year, each.month, day) for each in months))


def full_year(digits: str, today: date) -> int:
    """Two digits are the nearest year that ends in them."""
    if len(digits) not in (2, 4):
        raise ValueError("not a year")
    return int(digits) if len(digits) == 4 else today.year + (int(digits) - today.year + 50) % 100 - 50


def _possible(candidates: Iterable[Parts]) -> set[date]:
    days = set()
    for parts in candidates:
        with suppress(ValueError):
            days.add(date(*parts))
    return days


def _only(candidates: Iterable[Parts]) -> date:
    (day,) = _possible(candidates)
    return day


def _any_order(found: re.Match[str], today: date) -> date:
    first = int(found[1])
    second = int(found[3])
    year = full_year(found[4], today)
    orders = [(year, first, second), (year, second, first)]
    if len(found[1]) == len(found[4]) == 2:
        orders.append((full_year(found[1], today), second, int(found[4])))
    return _only(orders)


def _no_year(found: re.Match[str], today: date) -> date:
    day = _only([(2000, int(found[1]), int(found[2])), (2000, int(found[2]), int(found[1]))])
    return month_day(today, None, day.month, day.day)


NUMERIC: list[Rule] = [
    (r"(\d{4}) ?([-/. ]) ?(\d\d?) ?\2 ?(\d\d?)", lambda m, _: date(int(m[1]), int(m[3]), int(m[4]))),
    (r"((?:19|20)\d\d)(\d\d)(\d\d)", lambda m, _: date(int(m[1]), int(m[2]), int(m[3]))),
    (r"(\d\d?) ?([-/. ]) ?(\d\d?) ?(?:\2| ) ?(\d{4}|(?<=[-/.])\d\d)", _any_order),
    (r"(\d\d?)[-/](\d\d?)", _no_year),
]
