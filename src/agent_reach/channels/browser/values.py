"""Guesses whether a page only formatted what was typed, or changed its meaning."""

import re
import unicodedata
from decimal import Decimal
from itertools import accumulate

_UNIT = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|CNY|RMB|JPY|CHF|元|%)"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?)(?P<before>{_UNIT}?) ?(?P<inner_sign>-?)(?P<digits>[0-9.,][0-9.,' ]*?) ?(?P<after>{_UNIT}?)"
)
#: Thousands, or lakhs as India groups them.
_GROUPED = r"[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{2,3}})*[{marks}][0-9]{{3}}"
_NUMBER = {
    ".": re.compile(rf"(?P<whole>[0-9]*|{_GROUPED.format(marks=', ')})(?:\.(?P<part>[0-9]*))?"),
    ",": re.compile(rf"(?P<whole>[0-9]*|{_GROUPED.format(marks='. ')})(?:,(?P<part>[0-9]*))?"),
}
_GROUP = re.compile(r"[^\W_]+")
#: What an input mask works on: a date, a telephone number, a code. A leading minus is a sign, and no separator.
_MASKABLE = re.compile(r"(?!-)\+?[\w ()\-./:]+")
_MEANINGFUL = re.compile(r"[./:]")
#: From this length on, digits in groups are a card or telephone number, and no range such as 10-20.
_CODE_LENGTH = 7


def same_meaning(typed: str, shown: str, decimal_mark: str = ".") -> bool:
    """`decimal_mark` is that of the page's language. It decides only what could be read both ways, as `1,250`."""
    typed = _plain(typed)
    shown = _plain(shown)
    if typed == shown:
        return True
    before = _amount(typed, ".")
    after = _amount(shown, decimal_mark)
    if before and after:
        return before[0] == after[0] and _same_unit(before[1], after[1]) and not _lost_prefix(typed, shown)
    return _same_groups(typed.casefold(), shown.casefold())


def is_cut_short(typed: str, shown: str) -> bool:
    return 0 < len(shown) < len(typed) and typed.startswith(shown)


def was_corrupted(typed: str, sent: str) -> bool:
    """Whether a field's value in a request is plainly not the typed one.

    Scripts encode what they send, as cents, timestamps or hashes, so only a cut and another number count.
    """
    if same_meaning(typed, sent) or same_meaning(typed, sent, ","):
        return False
    if is_cut_short(typed, sent):
        return True
    before = _amount(typed, ".")
    after = _amount(sent, ".")
    return bool(before and after and _sign_and_digits(before[0]) != _sign_and_digits(after[0]))


def _sign_and_digits(number: Decimal) -> tuple[bool, str]:
    """The sign and the significant digits, which moving the decimal point leaves unchanged."""
    return number < 0, "".join(map(str, number.as_tuple().digits)).strip("0")


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    return " ".join(text.split())


def _amount(text: str, decimal_mark: str) -> tuple[Decimal, str] | None:
    """The number and its unit."""
    found = _AMOUNT.fullmatch(text) if len(text) < 100 else None
    if found is None:
        return None
    digits = found["digits"].replace("'", " ")
    number = _NUMBER[decimal_mark].fullmatch(digits) or _NUMBER["." if decimal_mark == "," else ","].fullmatch(digits)
    if number is None or not (number["whole"] or number["part"]):
        return None
    sign = "-" if "-" in found["sign"] + found["inner_sign"] else ""
    whole = re.sub(r"\D", "", number["whole"])
    return Decimal(f"{sign}0{whole}.{number['part'] or 0}"), found["before"] + found["after"]


def _same_unit(typed: str, shown: str) -> bool:
    return typed in ("", shown) or (shown == "" and typed != "%")


def _lost_prefix(typed: str, shown: str) -> bool:
    """The postcode 01234 is not the number 1234, and a telephone number needs its plus."""
    if re.fullmatch(r"\+[0-9 ]{8,}", typed):
        return not shown.startswith("+")
    return bool(re.fullmatch(r"0[0-9]+", typed)) and not re.sub(r"\D", "", shown).startswith(typed)


def _same_groups(typed: str, shown: str) -> bool:
    if typed == shown:
        return True
    if not (_MASKABLE.fullmatch(typed) and _MASKABLE.fullmatch(shown)) or (typed[0] == "+") != (shown[0] == "+"):
        return False
    before = _GROUP.findall(typed)
    after = _GROUP.findall(shown)
    if len(before) > 1 and [each.lstrip("0") for each in before] == [each.lstrip("0") for each in after]:
        return "".join(before) == "".join(after) or len(before) > 2 or ":" in typed  # 2024-1-5 is padded, 1.5 is not
    joined = "".join(before)
    if not joined or joined != "".join(after) or len(before) == len(after) == 1:  # (5) and 5- are negative
        return False
    if _breaks(before) <= _breaks(after):
        return not re.search(r"[0-9]\.[0-9]", shown) or shown.count(".") > 1  # 15kg is not 1.5kg
    if _MEANINGFUL.search(typed + shown):
        return len(after) == 1 and len(before) > 2  # a date without its separators
    return len(joined) >= _CODE_LENGTH or not joined.isdigit()


def _breaks(groups: list[str]) -> set[int]:
    return set(accumulate(map(len, groups)))
