"""The layouts other than RFC 3339 in which systems want a date or a time, as `strftime` writes them."""

import re
from datetime import UTC, datetime
from functools import cache

#: The keyword under which a schema's layout is kept for the repair.
KEYWORD = "x-layout"
#: RFC 3339, by format. `%L` stands for milliseconds.
STANDARD = {
    "date": ("%Y-%m-%d",),
    "time": ("%H:%M:%S%:z", "%H:%M:%SZ"),
    "date-time": tuple(f"%Y-%m-%dT%H:%M:%S{part}{zone}" for zone in ("%:z", "Z") for part in ("", ".%L", ".%f")),
}
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y")
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%L", "%H:%M:%S.%f")
OTHER = {
    "date": (*_DAYS[1:], "%Y%m%d"),
    "time": _CLOCKS,
    "date-time": (
        *(f"{day} {clock}" for day in _DAYS for clock in _CLOCKS),
        *(f"%Y-%m-%dT{clock}{zone}" for zone in ("", "%z") for clock in _CLOCKS),
        *("%Y-%m-%dT%H:%MZ", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ"),
    ),
}
#: For each field: how people write it, and what it matches.
_FIELDS = {
    "%Y": ("YYYY", r"\d{4}"),
    "%m": ("MM", r"(?:0[1-9]|1[0-2])"),
    "%d": ("DD", r"(?:0[1-9]|[12]\d|3[01])"),
    "%H": ("hh", r"(?:[01]\d|2[0-3])"),
    "%M": ("mm", r"[0-5]\d"),
    "%S": ("ss", r"[0-5]\d"),
    "%L": ("SSS", r"\d{3}"),
    "%f": ("SSSSSS", r"\d{6}"),
    "%z": ("+hhmm", r"[+-]\d{4}"),
    "%:z": ("+hh:mm", r"[+-]\d\d:\d\d"),
}
_FIELD = re.compile(r"%:?\w")


def written(moment: datetime, layout: str) -> str:
    if layout.endswith("Z"):
        moment = moment.astimezone(UTC)
    offset = moment.strftime("%z")
    layout = layout.replace("%L", f"{moment.microsecond // 1000:03}").replace("%:z", f"{offset[:3]}:{offset[3:5]}")
    return moment.strftime(layout)


def in_words(layout: str) -> str:
    """`%Y/%m/%d` gives `YYYY/MM/DD`."""
    return _FIELD.sub(lambda field: _FIELDS[field[0]][0], layout)


def pattern_of(layout: str) -> str:
    return _FIELD.sub(lambda field: _FIELDS[field[0]][1], layout.replace(".", r"\."))


def is_laid_out(text: str) -> bool:
    """Whether it is a date or a time in any of these layouts."""
    return _any_layout().fullmatch(text) is not None


@cache
def _any_layout() -> re.Pattern[str]:
    return re.compile("|".join(pattern_of(each) for kind in (*STANDARD.values(), *OTHER.values()) for each in kind))
