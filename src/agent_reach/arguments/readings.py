"""What a value of the wrong type or spelling could mean. Each reader gives its readings, most likely first."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from agent_reach.arguments import loose_json
from agent_reach.arguments.formats import DATES
from agent_reach.arguments.notation import changes_meaning
from agent_reach.arguments.numbers import has_decimal_comma, has_grouping_comma, read_integer, read_number
from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.jsontext import as_text
from agent_reach.core.names import fold

_NULLS = {"null", "none"}
_BOOLEANS = {
    **dict.fromkeys(["true", "yes", "y", "1", "是", "是的", "对", "真"], True),
    **dict.fromkeys(["false", "no", "n", "0", "否", "不是", "不", "假"], False),
}
_COMMAS = re.compile(r"[,，、]")
_DATA_URL = re.compile(r"data:(?:[\w.+\-]+/[\w.+\-]+[;,]|;)", re.A | re.I)
_PAIRS = (("(", ")"), ("[", "]"), ("{", "}"), ("（", "）"), ("“", "”"), ("《", "》"))
_GROUPS_OR_ITEMS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[,，][1-9][0-9]{2})++(?:\.[0-9]++)?")


def is_null_word(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in _NULLS


def may_be_one_or_many(node: SchemaNode, value: Any) -> bool:
    """Whether this is text such as "100,200", where the schema takes a list as well as a number."""
    return isinstance(value, str) and bool(_GROUPS_OR_ITEMS.fullmatch(value.strip())) and _takes_list(node)


def _takes_list(node: SchemaNode) -> bool:
    return "array" in node.types or any(map(_takes_list, node.branches))


def names_option(node: SchemaNode, value: Any) -> bool:
    """Whether the value names an option other than null, here or in any branch."""
    return any(option is not None for option in enum_matches(node, value)) or any(
        names_option(branch, value) for branch in node.branches
    )


def enum_matches(node: SchemaNode, value: Any) -> list[Any]:
    """The options that the value names: in another letter case or by a label, or failing that, by other separators."""
    if value is None or isinstance(value, dict | list) or not node.options:
        return []
    text = as_text(value).strip()
    levels: list[Callable[[str], str]] = [str, str.casefold]
    if not re.search(r"[0-9]|^\W|\W$", text):  # a sign or a point is no mere separator: -1, 1.5, A-
        levels.append(fold)
    for level in levels:
        found = node.options_named(text, level)
        is_respelled = len(found) == 1 and level is not str
        if is_respelled and all(changes_meaning(text, name, node.option_names) for name in found[0][1]):
            return []
        if found:
            return [option for option, _ in found]
    return []


def _boolean(value: Any, _: SchemaNode) -> Iterator[Any]:
    word = str(value).strip().lower() if isinstance(value, str | int) else None
    if word in _BOOLEANS:
        yield _BOOLEANS[word]


def _integer(value: Any, _: SchemaNode) -> Iterator[Any]:
    if isinstance(value, str) and (number := read_integer(value)) is not None:
        yield number


def _number(value: Any, _: SchemaNode) -> Iterator[Any]:
    if isinstance(value, str) and (number := read_number(value)) is not None:
        yield number


def _string(value: Any, _: SchemaNode) -> Iterator[Any]:
    # 87234.0 could be "87234" or "87234.0", and a float of many digits has already lost some.
    if type(value) is int or (type(value) is float and re.fullmatch(r"-?[0-9.]{1,15}[1-9]", repr(value))):
        yield repr(value)
    elif type(value) is Decimal:
        yield f"{value:f}"


def _object(value: Any, _: SchemaNode) -> Iterator[Any]:
    parsed = _parsed(value) if isinstance(value, str) else None
    if isinstance(parsed, dict):
        yield parsed


def _array(value: Any, node: SchemaNode) -> Iterator[Any]:
    if not isinstance(value, str):
        if value is not None:
            yield [value]
        return
    text = value.strip()
    item = node.item(0)
    if item and item.options and enum_matches(item, text):
        yield [text]
    elif is_json_text(text):
        parsed = parsed_items(text)
        if isinstance(parsed, dict) and item and item.types == ("string",):
            yield [value]
        elif parsed is not None:
            yield parsed if isinstance(parsed, list) else [parsed]
    elif text and not is_null_word(text):
        yield from _lists(value, item)


def is_json_text(text: str) -> bool:
    return text.lstrip().startswith(("[", "{", "```"))


def parsed_items(text: str) -> Any:
    """JSON text, in which several objects may lack their brackets. None if it is not that."""
    return _parsed(text) or _parsed(f"[{text}]" if text.lstrip().startswith("{") else text)


def _lists(value: str, item: SchemaNode | None) -> Iterator[list[str]]:
    """The text cut at its commas, and the text as one item. Neither, where a comma may belong to an item."""
    pieces = split_items(value)
    if len(pieces) == 1:
        yield pieces if _COMMAS.search(value) else [value]
        return
    if not all(pieces):
        return
    if item and item.get("format") in DATES:
        yield [value]  # the comma of "Monday, Jan 5" is inside one date
    has_no_fractions = item and (item.types == ("integer",) or item.options)
    if has_grouping_comma(value) or (has_decimal_comma(value) and not has_no_fractions):
        return
    if all(map(_is_whole, pieces)):
        yield pieces
        yield [value]


def split_items(text: str) -> list[str]:
    """A comma may follow the last item. That of a `data:` URL parts nothing."""
    if _DATA_URL.match(text):
        return [text]
    pieces = [piece.strip() for piece in _COMMAS.split(text)]
    return pieces[:-1] if len(pieces) > 1 and pieces[-2] and not pieces[-1] else pieces


def _is_whole(piece: str) -> bool:
    """Whether the cut left every bracket and quotation closed."""
    return piece.count('"') % 2 == 0 and all(piece.count(opens) == piece.count(closes) for opens, closes in _PAIRS)


def _parsed(text: str) -> Any:
    try:
        return loose_json.parse(text)
    except ValueError:
        return None


READERS: dict[str, Callable[[Any, SchemaNode], Iterator[Any]]] = {
    "boolean": _boolean,
    "integer": _integer,
    "number": _number,
    "string": _string,
    "object": _object,
    "array": _array,
}
