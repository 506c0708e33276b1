"""Holidays that fall on one agreed day of the Gregorian year, by their respelled English names."""

from collections.abc import Callable
from datetime import date

from agent_reach.arguments.dates.days import nth_weekday, shift

HOLIDAYS: dict[str, Callable[[int], date]] = {
    r"(?:christmas|xmas)(?: day)?": lambda year: date(year, 12, 25),
    r"(?:christmas|xmas) eve": lambda year: date(year, 12, 24),
    r"boxing day": lambda year: date(year, 12, 26),
    r"new year(?: ?s)?(?: day)?": lambda year: date(year, 1, 1),
    r"new year(?: ?s)? eve": lambda year: date(year, 12, 31),
    r"(?:st |saint )?valentine ?s day": lambda year: date(year, 2, 14),
    r"(?:st|saint) patrick(?: ?s)?(?: day)?": lambda year: date(year, 3, 17),
    r"apr fool ?s(?: day)?": lambda year: date(year, 4, 1),
    r"earth day": lambda year: date(year, 4, 22),
    r"juneteenth": lambda year: date(year, 6, 19),
    r"halloween": lambda year: date(year, 10, 31),
    r"black fri": lambda year: shift(nth_weekday(date(year, 11, 1), 3, 4), 1),
    r"cyber mon": lambda year: shift(nth_weekday(date(year, 11, 1), 3, 4), 4),
}
