"""A list typed on one line. Commas part its values, and a value that holds one stands in double quotes, as in CSV."""

import re

_COMMAS = ",，、"
_VALUE = re.compile(rf'\s*(?:"((?:[^"]|"")*)"\s*|“([^”]*)”\s*|([^\s"“{_COMMAS}][^{_COMMAS}]*)?)(?:[{_COMMAS}]|\Z)')


def join_list(values: list[str]) -> str:
    return ", ".join(map(_quoted, values))


def split_list(typed: str) -> list[str]:
    """Raises ValueError for a quote that does not close at the end of its value."""
    values = []
    position = 0
    while position < len(typed):
        found = _VALUE.match(typed, position)
        if found is None:
            raise ValueError("a quote is not closed")
        quoted, curly, bare = found.groups()
        if quoted is not None:
            values.append(quoted.replace('""', '"'))
        elif curly or bare:
            values.append(curly or bare.strip())
        position = found.end()
    return values


def _quoted(value: str) -> str:
    is_plain = value and value == value.strip() and value[0] not in '"“' and not set(value) & set(_COMMAS)
    return value if is_plain else '"' + value.replace('"', '""') + '"'
