"""Searches a text of many megabytes in stretches, since no other thread runs during one search."""

import re
from collections.abc import Callable

STRETCH = 256 << 10
#: How far into the next stretch a match may have to look to know that it is one.
_OVERLAP = 16 << 10


def replace_all(pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str], text: str) -> str:
    """As `pattern.sub`, for a pattern that never matches empty text. The same object if nothing changes."""
    if len(text) <= STRETCH:
        return pattern.sub(replace, text)
    overlap = max(_OVERLAP, len(pattern.pattern))  # which may spell out a long text
    pieces = []
    copied = 0
    at = 0
    while at < len(text):
        seen = pattern.search(text, at, at + STRETCH + overlap)
        if seen is None or seen.start() >= at + STRETCH:
            at += STRETCH
        elif found := pattern.match(text, seen.start()):  # it may go on past the stretch
            if (new := replace(found)) != found[0]:
                pieces += [text[copied : found.start()], new]
                copied = found.end()
            at = found.end()
        else:
            at = seen.start() + 1
    return "".join([*pieces, text[copied:]]) if pieces else text
