"""Numbers written as text, in digits or in Chinese."""

import re
from decimal import Decimal

from agent_reach.core.jsontext import MAX_DIGITS, exact_number

_NARROW = str.maketrans("０１２３４５６７８９．，＋－−", "0123456789.,+--")
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_DOTTED_THOUSAND = re.compile(r"[+-]?[1-9][0-9]{0,2}\.000")
_SCALED = re.compile(r"([+-]?[0-9]+(?:\.[0-9]+)?) ?([百千万亿])")
_EXPONENTS = {"百": 2, "千": 3, "万": 4, "亿": 8}
_PLAIN_CHINESE = str.maketrans(
    "〇两兩壹贰貳叁參肆伍陆陸柒捌玖拾佰仟萬億點負", "零二二一二二三三四五六六七八九十百千万亿点负"
)
_CHINESE = re.compile(r"(负?)([零一二三四五六七八九十百千万亿]+)(?:点([零一二三四五六七八九]+))?")
_DIGITS = str.maketrans("零一二三四五六七八九", "0123456789")
#: Each has a comma that may be inside a number.
_GROUPING_COMMA = re.compile(r"(?<!\d)(?<!\d\.)[1-9]\d{0,2},(?:\d{3}|0\d{3})(?!\d)")
_DECIMAL_COMMA = re.compile(
    r"(?<!\d)(?<!\d[-/:.,])(?:\d{1,3},\d++|\d++,\d{1,3}+)(?!\d|[-/:.,]\d)"  # 1,5
    r"|(?<!\d)(?<!\d\.)\d{1,3}(?:\.\d{3})++,\d++(?!\.\d)"  # 1.234,56
)


def read_integer(text: str) -> int | None:
    if _DOTTED_THOUSAND.fullmatch(text.strip().translate(_NARROW)):
        return None  # one, or a thousand
    exact = _read(text)
    return int(exact) if exact is not None and exact == int(exact) else None


def read_number(text: str) -> int | float | Decimal | None:
    """A Decimal where a float would lose some of the digits."""
    exact = _read(text)
    if exact is None:
        return None
    if exact == int(exact) and ("." not in text or abs(exact) >= 2**53):
        return int(exact)
    try:
        return exact_number(str(exact))
    except ValueError:
        return None


def has_grouping_comma(text: str) -> bool:
    """Whether a comma may part the thousands of an amount, as in `¥1,234.56`."""
    return bool(_GROUPING_COMMA.search(text.translate(_NARROW)))


def has_decimal_comma(text: str) -> bool:
    """Whether a comma may be a decimal point, as in `1,5`. Nobody writes that with a Chinese comma."""
    return bool(_DECIMAL_COMMA.search(text))


def _read(text: str) -> Decimal | None:
    if len(text) > MAX_DIGITS:
        return None
    text = text.strip().translate(_NARROW)
    if _PLAIN.fullmatch(text) or _GROUPED.fullmatch(text):
        return Decimal(text.replace(",", ""))
    text = text.translate(_PLAIN_CHINESE)
    if scaled := _SCALED.fullmatch(text):
        return Decimal(f"{scaled[1]}e{_EXPONENTS[scaled[2]]}")  # multiplying would round
    chinese = _CHINESE.fullmatch(text)
    whole = _chinese_whole(chinese[2]) if chinese else None
    if chinese is None or whole is None:
        return None
    return Decimal(f"{'-' if chinese[1] else ''}{whole}.{(chinese[3] or '0').translate(_DIGITS)}")


def _chinese_whole(text: str) -> int | None:
    """Only a number's standard spelling counts: 三四 is "three or four", and 一百五 could be 105 or 150."""
    import cn2an

    try:
        value = int(cn2an.cn2an(text, "normal"))
        standard: str = cn2an.an2cn(value)
    except (ValueError, KeyError, IndexError):
        return None
    return value if standard.replace("一十", "十") == text.replace("一十", "十") else None
