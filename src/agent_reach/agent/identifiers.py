"""Finds identifiers that the model made up: those in its reply that no user or result gave."""

import re
from collections.abc import Iterable

from agent_reach.core.action import Action
from agent_reach.core.jsontext import as_text
from agent_reach.core.names import normalized

MAX_GIVEN = 5000
MAX_WARNINGS = 50
_WORD = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
_ESCAPE = re.compile(r"\\[nrt]")
_NOT_AN_IDENTIFIER = re.compile(
    r"""\d{4}-\d\d?(-\d\d?(T\d\d)?)?               # a date
    | \d{1,4}-\d{1,4}                              # a range
    | \d+(-\d+)?(-[a-z]+)+ | \d+[a-z]{1,5} | \d+[KMGT]i?B | \d\dZ | \d+x\d+   # a measure
    | (?i:utf|sha|iso|utc|gmt|ipv|base|covid|http|top|rfc|mp|fy)-?\d+""",
    re.VERBOSE,
)
#: Around a number, these make it an amount.
_BEFORE_AMOUNT = re.compile(r"(?:[$¥€£]\s?|\d[.,])$")
_AFTER_AMOUNT = re.compile(r"[.,]\d|\s?(?:[%元件个条次万]|(?:units|items|rows|yuan|dollars|USD|CNY|RMB|EUR)\b)")


def given_in(text: str) -> list[str]:
    """Each word with a digit, and its parts, so that 1042 is known from SO-1042."""
    found = []
    for word in _WORD.findall(_ESCAPE.sub(" ", normalized(text))):
        if len(word) <= 128 and not word.isalpha():
            found += [word, *re.split("[-_]", word), *re.findall(r"\d{5,}", word)]
    return [_key(word) for word in found if len(word) > 2 and not word.isalpha()]


def given_by(action: Action, args: object = None) -> list[str]:
    """The identifiers in a call's result. A failed call's arguments do not count: the model may have made them up."""
    echoed = set() if action.status == "ok" else set(given_in(as_text([action.args, args])))
    return [key for key in given_in(f"{action.action_id} {action.summary}") if key not in echoed]


def remember(given: list[str], more: list[str]) -> list[str]:
    """Joins the two lists without repeats, the latest last."""
    return list(dict.fromkeys(reversed(given + more)))[:MAX_GIVEN][::-1]


def ungrounded(reply: str, given: Iterable[str], texts: Iterable[str]) -> list[str]:
    """The identifiers in the reply that are in neither `given` nor `texts`. `texts` are read only as needed."""
    text = normalized(reply)
    known = set(given)
    suspects = {_key(word[0]): word[0] for word in _WORD.finditer(text) if _is_identifier(word)}
    missing = suspects.keys() - known
    for each in texts:
        if not missing:
            break
        missing -= set(given_in(each))
    return [word for key, word in suspects.items() if key in missing][:MAX_WARNINGS]


def _is_identifier(found: re.Match[str]) -> bool:
    word = found[0]
    text = found.string
    digits = sum(map(str.isdigit, word))
    if not digits or not 4 <= len(word) <= 128 or _NOT_AN_IDENTIFIER.fullmatch(word):
        return False
    if word.isdigit():
        before = text[max(found.start() - 2, 0) : found.start()]
        is_amount = _BEFORE_AMOUNT.search(before) or _AFTER_AMOUNT.match(text, found.end())
        return (digits >= 5 or before.endswith("#")) and not is_amount
    return digits >= 3 or word.isupper() or "_" in word


def _key(word: str) -> str:
    return word.replace("-", "").replace("_", "").lower()
