"""The minimum and maximum of a column. Text is ordered as the amount or date that it holds, never alphabetically."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

#: What a value is measured in, and its size in that. Raises ValueError for a value that it cannot read.
Reader = Callable[[Any], tuple[Any, Any]]

_AMOUNT = re.compile(
    r"(?P<sign>[-+−]?)(?P<before>\D{0,20}?)(?P<inner>(?<![A-Za-z_])[-+−]|)"
    r"(?P<digits>\d(?:[\d.,]{0,80}\d)?)(?P<after>\D{0,20})"
)
#: By decimal point. The other mark may only group digits, in threes or in the Indian way.
_DIGITS = {
    ".": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d+)?"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"),
}
_CURRENCY = re.compile(r"(?:[A-Z]{0,3}[$¥￥€£₹₩₽]|[A-Z]{3})? ?")
_CLOCK = r"(?:[ T]?(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<zone>Z|[+-]\d\d(?::?\d\d)?)?)?"
_YEAR_FIRST = re.compile(
    rf"(?P<year>\d{{4}})(?:[-/年]|\.(?=\d+\.))(?P<month>\d\d?)(?:[-/.月](?P<day>\d\d?)[日号]?{_CLOCK}|月?)"
)
_DAY_FIRST = re.compile(rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{{4}}){_CLOCK}")
_MONTH_FIRST = re.compile(rf"(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>\d{{4}}){_CLOCK}")
#: Amounts in one unit have far fewer.
_MAX_SHAPES = 10_000
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def value_range(values: Iterable[Any]) -> tuple[Any, Any] | None:
    """The minimum and maximum. None unless some reading fits all the values, and all such readings agree.

    The values are read several times, and never held at once.
    """
    amounts = _extremes(values)
    if amounts and all(map(_is_number, amounts)):
        return min(amounts), max(amounts)
    found = {_ends_by(partial(_amount, point), amounts) for point in _DIGITS}
    found |= {_ends_by(partial(_moment, pattern), values) for pattern in (_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST)}
    found.discard(None)
    return found.pop() if len(found) == 1 else None


def _extremes(values: Iterable[Any]) -> list[Any]:
    """The first and last of each group of amounts that differ only in their digits, so that few need parsing."""
    alike: dict[Any, list[Any]] = {}
    for value in values:
        shape = value.encode(errors="surrogatepass").translate(_ZEROS) if isinstance(value, str) else type(value)
        ends = alike.get(shape)
        if ends is None:
            if (isinstance(value, str) and not _AMOUNT.fullmatch(value)) or len(alike) > _MAX_SHAPES:
                return []
            alike[shape] = [value, value]
        elif value < ends[0]:
            ends[0] = value
        elif value > ends[1]:
            ends[1] = value
    return [end for ends in alike.values() for end in ends]


def _ends_by(read: Reader, values: Iterable[Any]) -> tuple[Any, Any] | None:
    low: tuple[Any, Any] | None = None
    high: tuple[Any, Any] | None = None
    units = set()
    for value in values:
        try:
            unit, size = read(value)
        except ValueError:
            return None
        units.add(unit)
        if len(units) > 1:
            return None
        if low is None or size < low[0]:
            low = (size, value)
        if high is None or size > high[0]:
            high = (size, value)
    return (low[1], high[1]) if low and high else None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _amount(point: str, value: Any) -> tuple[Any, Any]:
    """A number between fixed words: `-¥1,234.50`, `12 kg`, `ORD-17`."""
    if _is_number(value):
        return ("", ""), value
    found = _AMOUNT.fullmatch(value) if isinstance(value, str) else None
    if not found or not _DIGITS[point].fullmatch(found["digits"]):
        raise ValueError("not an amount")
    digits = found["digits"]
    if not digits.isdigit() and not _CURRENCY.fullmatch(found["before"]):
        raise ValueError("a version or a section, in which 1.10 follows 1.9")
    if re.match(r"0\d", digits) and not found["before"]:
        raise ValueError("a code, or a date such as 05012026")
    size = Decimal(digits.replace("," if point == "." else ".", "").replace(",", "."))
    is_negative = (found["sign"] or found["inner"]) in ("-", "−")
    return (found["before"], found["after"]), size.copy_negate() if is_negative else size


def _moment(pattern: re.Pattern[str], value: Any) -> tuple[Any, Any]:
    """A date or a time. One with a UTC offset has another unit, since it cannot be ordered among those without."""
    found = pattern.fullmatch(value) if isinstance(value, str) else None
    if not found:
        raise ValueError("not a date")
    day = f"{found['year']}-{found['month']:0>2}-{found['day'] or 1:0>2}"
    clock = f"{found['hour'] or 0:0>2}:{found['rest'] or '00'}{found['zone'] or ''}"
    return bool(found["zone"]), datetime.fromisoformat(f"{day}T{clock}")
