"""Which regular expressions every model API takes.

Each API compiles a listed `pattern` with its own engine, and refuses the whole request if that fails. So only what
Python, RE2 and JavaScript have in common is listed.
"""

import re
from functools import lru_cache

#: RE2's limit.
_MAX_REPEAT = 1000
_ESCAPE = r"\\(?:[dDwWsSnrtfv]|x[0-9A-Fa-f]{2}|[!-/:-@\[-^`{-~])"
_CLASS = rf"\[\^?+(?:{_ESCAPE}|(?!&&|--|~~|\|\|)[^\\\[\]])++\]"
_QUANTIFIER = r"(?:[*+?]|\{\d+(?:,\d*)?\})\??+(?!\+)"
_COMMON = re.compile(rf"(?:{_ESCAPE}|\\[bB]|{_CLASS}|\(\?:|\((?!\?)|{_QUANTIFIER}|[^\\\[({{*+?])*+")
_COUNT = re.compile(r"[{,](\d+)(?=[,}])")


@lru_cache(maxsize=4096)
def is_portable(pattern: str) -> bool:
    if not _COMMON.fullmatch(pattern) or any(float(count) > _MAX_REPEAT for count in _COUNT.findall(pattern)):
        return False
    try:
        re.compile(pattern)
    except (re.error, RecursionError):
        return False
    return True
