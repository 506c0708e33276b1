"""The digits in which a number was given as text.

Documents call ids, codes and versions numbers, and to the other system `007` and `1.10` are not `7` and `1.1`. The
arguments hold the number, which every rule compares. A request that carries text anyway gets the digits back.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from agent_reach.arguments.readings import is_json_text, parsed_items, split_items
from agent_reach.arguments.walk import is_within
from agent_reach.core.jsontext import as_text
from agent_reach.core.templates import Template, arguments_read

_DIGITS = re.compile(r"-?[0-9]+(?P<fraction>\.[0-9]+)?")
_COPIES = re.compile(r'args(?:\.(?:\w+|"[^"]*"))*')


def digits_given(repairs: list[dict[str, Any]], fixed: Collection[str | None]) -> dict[str, str]:
    """By path, each number that would be written otherwise than it was given. `fixed` arguments are the gateway's."""
    converted = (each for each in repairs if "kind" not in each and each["path"])
    found = (pair for each in converted for pair in _spellings(each["path"], each["from"], each["to"]))
    return {path: text for path, text in found if not any(name and is_within(path, name) for name in fixed)}


def secret_digits(args: Mapping[str, Any], secrets: Collection[str]) -> dict[str, str]:
    """The same for masked arguments, such as a PIN, whose text is kept only among the call's secrets."""
    return {name: text for name, value in args.items() for text in secrets if _respells(text, value)}


def _spellings(path: str, given: Any, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and isinstance(given, str):
        given = parsed_items(given) if is_json_text(given) else split_items(given)
    if isinstance(value, list) and isinstance(given, list):
        for index, (each, item) in enumerate(zip(given, value, strict=False)):
            yield from _spellings(f"{path}[{index}]", each, item)
    elif isinstance(value, dict) and isinstance(given, dict):
        for key in given.keys() & value.keys():
            yield from _spellings(f"{path}.{key}", given[key], value[key])
    elif isinstance(given, str) and _respells(given.strip(), value):
        yield path, given.strip()


def _respells(text: str, value: Any) -> bool:
    """Whether it is the same number in other digits. An integer is never sent with a fraction."""
    found = _DIGITS.fullmatch(text)
    if found is None or type(value) not in (int, float, Decimal) or (type(value) is int and found["fraction"]):
        return False
    return text != as_text(value) and Decimal(text) == Decimal(str(value))


def computed_from(templates: Iterable[Template | None], names: Collection[str]) -> set[str]:
    """The arguments that these templates do more with than copy, and which must therefore stay numbers."""
    expressions = (each for template in templates if template for each in template.expressions())
    computed = arguments_read(each for each in expressions if not _COPIES.fullmatch(each.source))
    return set(names if computed is None else computed)


def with_digits(value: Any, digits: Mapping[str, str], path: str = "") -> Any:
    """The value with its numbers as they were given."""
    if isinstance(value, list):
        return [with_digits(item, digits, f"{path}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: with_digits(item, digits, f"{path}.{key}" if path else key) for key, item in value.items()}
    text = digits.get(path)
    if text is None or not _respells(text, value):
        return value
    # Where it can, it stays a number, in case a template puts it in JSON.
    return Decimal(text) if f"{Decimal(text):f}" == text else text
