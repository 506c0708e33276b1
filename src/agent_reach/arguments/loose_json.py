"""JSON as models write it: fenced, single-quoted, with bare keys or a trailing comma.

Each token is respelled and the result must then be strict JSON, so text that was cut off is never completed.
"""

import json
import re
from typing import Any

from agent_reach.core.budget import check_budget, leave_the_loop
from agent_reach.core.jsontext import exact_number, fingerprint, plain

_FENCE = re.compile(r"```[A-Za-z0-9]*+(.*)```", re.S)
_TOKEN = re.compile(
    r"""(?P<double>"(?:[^"\\]|\\.)*+"?)|'(?P<single>(?:[^'\\]|\\.)*+)(?P<closed>')?"""
    r"""|(?P<word>[\w$]++)(?P<colon>(?=\s*+:))?|(?P<comma>(?<![\[{,]),(?=\s*+[\]}]))""",
    re.S,
)
_IN_SINGLE_QUOTES = re.compile(r'\\.|"', re.S)
_LONG = 16 << 10
_PYTHON = {"True": "true", "False": "false", "None": "null"}


def parse(text: str) -> Any:
    """Raises ValueError unless the text has exactly one reading."""
    if len(text) > _LONG:
        leave_the_loop()
    check_budget()
    text = text.strip()
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1]
    try:
        strict = _TOKEN.sub(_respell, text)
        return plain(json.loads(strict, strict=False, object_pairs_hook=_once_each, parse_float=exact_number))
    except json.JSONDecodeError as error:
        raise ValueError(error.msg.removesuffix(" starting at")) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _respell(token: re.Match[str]) -> str:
    check_budget()
    if token["closed"]:
        inner = _IN_SINGLE_QUOTES.sub(lambda found: {"\\'": "'", '"': '\\"'}.get(found[0], found[0]), token["single"])
        return f'"{inner}"'
    if word := token["word"]:
        return f'"{word}"' if token["colon"] is not None else _PYTHON.get(word, word)
    return "" if token["comma"] else token[0]


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        first = mapping.setdefault(key, value)
        if first is not value and (first != value or fingerprint(first) != fingerprint(value)):  # true equals 1
            raise ValueError(f"{key} is given twice")
    return mapping
