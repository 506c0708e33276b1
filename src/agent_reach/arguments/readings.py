"""What a value of the wrong type or spelling could mean. Each reader gives its readings, most likely first."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from agent_reach.arguments import loose_json
from agent_reach.arguments.formats import DATES
from agent_reach.arguments.numbers import read_integer, read_number
from agent_reach.arguments.schema import Node
from agent_reach.core.jsontext import as_text
from agent_reach.core.names import fold

_NULLS = {"null", "none"}
_BOOLEANS = {
    **dict.fromkeys(["true", "yes", "y", "1", "是", "是的", "对", "真"], True),
    **dict.fromkeys(["false", "no", "n", "0", "否", "不是", "不", "假"], False),
}
_COMMAS = re.compile(r"[,，、]")
_THOUSANDS = re.compile(r"(?=.*[,，]0)[1-9][0-9]{0,2}(?:[,，][0-9]{3})++")


def is_null_word(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in _NULLS


def enum_matches(node: Node, value: Any) -> list[Any]:
    """The options that the value names: in another letter case or by a label, or failing that, by other separators."""
    if value is None or isinstance(value, dict | list):
        return []
    text = as_text(value).strip()
    spellings = [(option, [as_text(option), *node.labels.get(as_text(option), ())]) for option in node.options or ()]
    levels: list[Callable[[str], str]] = [str, str.casefold]
    if not re.search(r"[0-9]|^\W|\W$", text):  # a sign or a point is no mere separator: -1, 1.5, A-
        levels.append(fold)
    for level in levels:
        if found := [option for option, names in spellings if level(text) in map(level, names)]:
            return found
    return []


def _boolean(value: Any, _: Node) -> Iterator[Any]:
    word = str(value).strip().lower() if isinstance(value, str | int) else None
    if word in _BOOLEANS:
        yield _BOOLEANS[word]


def _integer(value: Any, _: Node) -> Iterator[Any]:
    if isinstance(value, str) and (number := read_integer(value)) is not None:
        yield number


def _number(value: Any, _: Node) -> Iterator[Any]:
    if isinstance(value, str) and (number := read_number(value)) is not None:
        yield number


def _string(value: Any, _: Node) -> Iterator[Any]:
    # 87234.0 could be "87234" or "87234.0", and a float of many digits has already lost some.
    if type(value) is int or (type(value) is float and re.fullmatch(r"-?[0-9.]{1,15}[1-9]", repr(value))):
        yield repr(value)


def _object(value: Any, _: Node) -> Iterator[Any]:
    if isinstance(value, str) and isinstance(parsed := _parsed(value), dict):
        yield parsed


def _array(value: Any, node: Node) -> Iterator[Any]:
    if not isinstance(value, str):
        if value is not None:
            yield [value]
        return
    text, item = value.strip(), node.item(0)
    if item and item.options and enum_matches(item, text):
        yield [text]
    elif text.startswith(("[", "{", "```")):
        parsed = _parsed(text) or _parsed(f"[{text}]" if text[0] == "{" else text)
        if isinstance(parsed, dict) and item and item.types == ("string",):
            yield [value]
        elif parsed is not None:
            yield parsed if isinstance(parsed, list) else [parsed]
    elif text and not is_null_word(text) and not _THOUSANDS.fullmatch(text):  # 1,000 is one item, or two
        splits = list(_split(value))
        # The comma of "Monday, Jan 5" is inside one date.
        yield from reversed(splits) if item and item.get("format") in DATES else splits


def _split(value: str) -> Iterator[list[str]]:
    pieces = [piece.strip() for piece in _COMMAS.split(value)]
    if len(pieces) > 1 and all(pieces[:-1]):
        yield pieces if pieces[-1] else pieces[:-1]
    if all(pieces):
        yield [value]


def _parsed(text: str) -> Any:
    try:
        return loose_json.parse(text)
    except ValueError:
        return None


READERS: dict[str, Callable[[Any, Node], Iterator[Any]]] = {
    "boolean": _boolean,
    "integer": _integer,
    "number": _number,
    "string": _string,
    "object": _object,
    "array": _array,
}
