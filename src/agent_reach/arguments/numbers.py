"""Numbers written as text, in digits or in Chinese."""

import re
from decimal import Decimal

_NARROW = str.maketrans("０１２３４５６７８９．，＋－−", "0123456789.,+--")
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_DOTTED_THOUSAND = re.compile(r"[+-]?[1-9][0-9]{0,2}\.000")
_SCALED = re.compile(r"([+-]?[0-9]+(?:\.[0-9]+)?) ?([百千万亿])")
_SCALES = {"百": 10**2, "千": 10**3, "万": 10**4, "亿": 10**8}
_PLAIN_CHINESE = str.maketrans(
    "〇两兩壹贰貳叁參肆伍陆陸柒捌玖拾佰仟萬億點負", "零二二一二二三三四五六六七八九十百千万亿点负"
)
_CHINESE = re.compile(r"(负?)([零一二三四五六七八九十百千万亿]+)(?:点([零一二三四五六七八九]+))?")
_DIGITS = str.maketrans("零一二三四五六七八九", "0123456789")
MAX_LENGTH = 400


def read_integer(text: str) -> int | None:
    if _DOTTED_THOUSAND.fullmatch(text.strip().translate(_NARROW)):
        return None  # one, or a thousand
    exact = _read(text)
    return int(exact) if exact is not None and exact == int(exact) else None


def read_number(text: str) -> int | float | None:
    """None also where a float would lose some of the digits."""
    exact = _read(text)
    if exact is None:
        return None
    if exact == int(exact) and ("." not in text or abs(exact) >= 2**53):
        return int(exact)
    return float(exact) if Decimal(repr(float(exact))) == exact else None


def _read(text: str) -> Decimal | None:
    if len(text) > MAX_LENGTH:
        return None
    text = text.strip().translate(_NARROW)
    if _PLAIN.fullmatch(text) or _GROUPED.fullmatch(text):
        return Decimal(text.replace(",", ""))
    text = text.translate(_PLAIN_CHINESE)
    if scaled := _SCALED.fullmatch(text):
        return Decimal(scaled[1]) * _SCALES[scaled[2]] if len(text) < 20 else None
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
