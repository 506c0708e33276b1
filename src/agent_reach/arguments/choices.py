"""Summary lines for the repairs that interpreted a value, such as a relative date. Respellings are left out."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from agent_reach.arguments.dates import layouts
from agent_reach.arguments.readings import is_json_text, parsed_items, split_items
from agent_reach.core.budget import check_budget
from agent_reach.core.jsontext import as_text, dumps
from agent_reach.core.messages import Translator
from agent_reach.core.names import fold
from agent_reach.core.secret_names import MASK
from agent_reach.core.text import cut

MAX_LINES = 5
MAX_LINES_AN_ARGUMENT = 2
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|(?:\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d[\d.]*[+-][\d:]+")
#: In much of the world, this comma is the decimal point.
_ONE_GROUP = re.compile(r"[+-]?\d{1,3},\d{3}")


class _Choice(NamedTuple):
    """A repair that interpreted a value: where it is, what was given, and what it was read as."""

    path: str
    given: Any
    value: Any


def told(repairs: list[dict[str, Any]], say: Translator) -> list[str]:
    """A line for each of the first choices, then one that names the arguments that hold more."""
    lines: list[str] = []
    omitted = []
    for name, its_repairs in _by_argument(repairs).items():
        room = min(MAX_LINES_AN_ARGUMENT, MAX_LINES - len(lines))
        choices = (
            choice for repair in its_repairs for choice in _choices(repair["path"], repair["from"], repair["to"])
        )
        first = list(islice(choices, room + 1))
        lines += [_line(choice, say) for choice in first[:room]]
        if len(first) > room:
            omitted.append(_label(name))
    if omitted:
        lines.append(say("read_likewise", names=cut(say("comma").join(omitted), 120)))
    return lines


def _by_argument(repairs: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """The repairs of values by argument, without those of arguments that `bind` then replaced."""
    bound = {repair["path"] for repair in repairs if repair.get("kind") == "bound"}
    found: dict[str, list[dict[str, Any]]] = {}
    for repair in repairs:
        name = re.split(r"[.\[]", repair["path"], maxsplit=1)[0]
        if "kind" not in repair and name not in bound:
            found.setdefault(name, []).append(repair)
    return found


def _choices(path: str, given: Any, value: Any) -> Iterator[_Choice]:
    """The choices in one repair. A repaired list or object is one record, so its two sides are compared."""
    check_budget()
    if given == value or MASK in (given, value):
        return
    if isinstance(value, list):
        yield from _in_list(path, given, value)
    elif isinstance(value, dict):
        members = parsed_items(given) if isinstance(given, str) else given
        for key, name in _renamings(members, value) if isinstance(members, dict) else ():
            yield from _choices(f"{path}.{name}".removeprefix("."), members[key], value[name])
    elif _was_chosen(given, value):
        yield _Choice(path, given, value)


def _in_list(path: str, given: Any, items: list[Any]) -> Iterator[_Choice]:
    if isinstance(given, str) and is_json_text(given):
        given = parsed_items(given)
    elif isinstance(given, str) and len(items) > 1:
        if MASK not in items:
            yield _Choice(path, given, items)
        return
    elif isinstance(given, str):
        pieces = split_items(given)
        if len(pieces) == 1:
            given = pieces
    for index, (each, item) in enumerate(zip(given if isinstance(given, list) else [given], items, strict=False)):
        yield from _choices(f"{path}[{index}]", each, item)


def _renamings(given: dict[str, Any], repaired: dict[str, Any]) -> list[tuple[str, str]]:
    """Each key with its name after the repair. An alias is known only by its place, which a repair keeps."""
    names = {fold(name): name for name in repaired}
    pairs = {key: key if key in repaired else names.get(fold(key)) for key in given}
    named = set(pairs.values())
    unnamed = (name for name, value in repaired.items() if name not in named and value is not None)
    found = ((key, name or next(unnamed, None)) for key, name in pairs.items() if given[key] is not None)
    return [(key, name) for key, name in found if name is not None]


def _was_chosen(given: Any, value: Any) -> bool:
    if isinstance(value, str) and _MOMENT.fullmatch(value) and isinstance(given, str | int):
        from agent_reach.arguments.dates.reading import is_explicit

        return not is_explicit(as_text(given), value)
    if isinstance(value, str) and isinstance(given, str | int) and layouts.is_laid_out(value):
        gains_a_time = ":" in value and ":" not in as_text(given)
        return gains_a_time or re.findall("[1-9]", as_text(given)) != re.findall("[1-9]", value)
    return isinstance(given, str) and type(value) is int and bool(_ONE_GROUP.fullmatch(given.strip()))


def _line(choice: _Choice, say: Translator) -> str:
    path = _label(choice.path)
    given = cut(dumps(choice.given), 50)
    value = cut(as_text(choice.value), 90)
    if isinstance(choice.value, list):
        return say("read_as_list", path=path, given=given, count=len(choice.value), value=value)
    return say("read_as", path=path, given=given, value=value)


def _label(path: str) -> str:
    """A key with a line break is quoted, so that it cannot pass for another line of the summary."""
    return cut(path if path.isprintable() else dumps(path), 50)
