"""Finds what a refused file says about people, even if it cannot be parsed as a whole."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from agent_reach.config.documents import parse_json, parse_yaml
from agent_reach.config.settings import Settings
from agent_reach.core.errors import ConfigError

#: Stands for a value that cannot be read. None stands for one that is surely not there.
UNREADABLE: Any = object()

_KEY = re.compile(r"""(?<![\w-])["']?(\w+)["']?[ \t]*[:：]""")
_TOP_KEY = re.compile(rf"""\b(?:{"|".join(Settings.model_fields)})["']?[ \t]*:""")
_TOKEN_KEY = re.compile(r"""\btoken["']?[ \t]*:""")
_COMMENT_LINE = re.compile(r"^[ \t]*(?:#|//).*$", re.MULTILINE)
_BRACKET_OR_TEXT = re.compile(r""""(?:[^"\\\n]|\\.)*"|(?<!\w)'[^'\n]*'|(?<=\s)#.*|[][{}]""")
_DEPTHS = {"[": 1, "{": 1, "]": -1, "}": -1}


class RefusedFile:
    """A configuration file that failed to load, from which single top-level keys can still be read."""

    def __init__(self, text: str) -> None:
        self._text = _COMMENT_LINE.sub("", text)
        self._document = _parsed(text)
        if isinstance(self._document, dict) and isinstance(self._document.get("reach"), dict):
            self._document = self._document["reach"]

    def value_of(self, key: str, is_ours: Callable[[Any], bool]) -> Any:
        """The value of a top-level key. `is_ours` tells it from a tool's key of the same name, or of a similar one."""
        if isinstance(self._document, dict) and key in self._document:
            return self._document[key]
        places = list(_KEY.finditer(self._text))
        spellings = get_close_matches(key, {place[1] for place in places}, n=5, cutoff=0.8)
        found = [(place[1], self._value_at(place)) for place in places if place[1] in spellings]
        ours = [value for _, value in found if is_ours(value)]
        if ours and all(isinstance(value, list) for value in ours):  # the key may be there twice
            return [entry for value in ours for entry in value]
        if ours:
            return ours[0]
        exact = [value for spelling, value in found if spelling == key]
        if exact:
            return exact[0] if len(exact) == 1 else UNREADABLE
        return None if self._is_complete() else UNREADABLE

    def _is_complete(self) -> bool:
        """Whether the file seems whole. A key that is missing from a truncated file may only have been cut off."""
        if not _TOP_KEY.search(self._text):
            return False
        if isinstance(self._document, dict):
            return True
        if self._text.lstrip().startswith("{"):
            return _end_of_brackets(self._text, 0) is not None or _errs_before_its_end(self._text.strip())
        return self._text.endswith("\n")

    def _value_at(self, key: re.Match[str]) -> Any:
        text = self._text
        if re.compile(r"\s*[\[{]").match(text, key.end()):
            end = _end_of_brackets(text, key.end())
        else:
            end = _end_of_block(text, key)
        if end is None:
            return UNREADABLE
        following = _TOP_KEY.search(text, end)
        if _TOKEN_KEY.search(text, end, following.start() if following else len(text)):
            return UNREADABLE  # a syntax error inside the list ended it early
        return _fragment(text[key.end() : end])


def looks_cut_off(text: str, served: str) -> bool:
    """Whether the text is the start of the served one and breaks off inside a line, as after a save that failed."""
    if not (text and served.startswith(text)) or text.endswith("\n"):
        return False
    line, _, later = served[len(text) :].partition("\n")
    return bool(line.strip() and later.strip())  # the last line alone may have been shortened on purpose


def _errs_before_its_end(text: str) -> bool:
    """True of JSON that lacks a bracket inside, and false of JSON that only breaks off."""
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return text.endswith("}") and error.pos < len(text) and not error.msg.startswith("Unterminated")
    return False


def _end_of_brackets(text: str, start: int) -> int | None:
    depth = 0
    for found in _BRACKET_OR_TEXT.finditer(text, start):
        depth += _DEPTHS.get(found[0], 0)
        if depth == 0 and found[0] in _DEPTHS:
            return found.end()
    return None


def _end_of_block(text: str, key: re.Match[str]) -> int | None:
    """The start of the next line that is no deeper than the key, and is no item of a list."""
    margin = text[text.rfind("\n", 0, key.start()) + 1 : key.start()]
    if margin.strip():  # a plain value between brackets, such as JSON's null
        found = re.compile(r"[,}\n]").search(text, key.end())
    else:
        found = re.compile(rf"^ {{0,{len(margin)}}}(?!-\s)\S|(?<=\n)\Z", re.MULTILINE).search(text, key.end())
    return found.start() if found else None


def _fragment(text: str) -> Any:
    with suppress(ConfigError):
        return parse_json(text)
    # An anchor from elsewhere in the file becomes a mapping that no key accepts, so what uses it counts as unreadable.
    foreign = set(re.findall(r"\*([\w-]+)", text)) - set(re.findall(r"&([\w-]+)", text))
    try:
        return parse_yaml(f"anchors: [{_dummy_anchors(foreign)}]\nvalue: {text}", repeats=True)["value"]
    except ConfigError:
        return UNREADABLE


def _dummy_anchors(anchors: Collection[str]) -> str:
    return ", ".join(f"&{name} {{unreadable: true}}" for name in anchors)


def _parsed(text: str) -> Any:
    for parse in (parse_json, parse_yaml):
        with suppress(ConfigError):
            return parse(text)
    return UNREADABLE
