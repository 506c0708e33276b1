"""The arguments that ask for the next page."""

from typing import Any
from urllib.parse import parse_qsl

from agent_reach.core.jsontext import as_text
from agent_reach.core.names import fold, spell_out
from agent_reach.core.secret_names import MASK
from agent_reach.results.paging.arguments import PagingArguments, Path, given, kind_of
from agent_reach.results.paging.extent import current_offset, current_page
from agent_reach.results.paging.signs import PageSigns, is_address


def next_arguments(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> dict[str, Any]:
    """Those that change. A change to a member brings the whole of its object."""
    merged: dict[str, Any] = {}
    for path, value in _changes(signs, arguments, args).items():
        typed = arguments.typed(path, value)
        if len(path) == 1:
            merged[path[0]] = typed
        else:
            holder = merged.get(path[0], args.get(path[0]))
            merged[path[0]] = {**(holder if isinstance(holder, dict) else {}), path[1]: typed}
    return merged


def _changes(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> dict[Path, Any]:
    kinds = arguments.by_kind
    if signs.next:
        return _from_next(*signs.next, arguments, args)
    if arguments.given("before_id", args):
        return _by_id(kinds["before_id"], (signs.rows or [])[:1])
    if signs.cursor and (path := _argument_for(signs.cursor[0], arguments)):
        return {path: signs.cursor[1]}
    if "after_id" in kinds and (changes := _by_id(kinds["after_id"], (signs.rows or [])[-1:])):
        return changes
    is_by_offset = "page" not in kinds or bool(arguments.number("offset", args))
    if "offset" in kinds and is_by_offset and signs.rows:
        return {kinds["offset"]: current_offset(signs, arguments, args) + len(signs.rows)}
    return {kinds["page"]: current_page(signs, arguments, args) + 1} if "page" in kinds else {}


def _by_id(path: Path, rows: list[Any]) -> dict[Path, Any]:
    row_id = given(rows[0], ("id",)) if rows else None
    return {path: row_id} if isinstance(row_id, str | int) else {}


def _from_next(name: str, value: Any, arguments: PagingArguments, args: dict[str, Any]) -> dict[Path, Any]:
    """What the reply gives for the next page, as arguments. Empty if the tool cannot ask for that page."""
    if not is_address(value):
        path = _argument_for(name, arguments, is_number=str(value).isdigit())
        return {path: value} if path else {}
    pairs = parse_qsl(value.partition("?")[2].partition("#")[0])
    known = {arguments.by_wire_name[key]: each for key, each in pairs if key in arguments.by_wire_name}
    changed = {path: each for path, each in known.items() if each != MASK and each != as_text(given(args, path))}
    turning = {path: each for path, each in changed.items() if kind_of(" ".join(path)) or kind_of(path[-1])}
    if any(path != arguments.by_kind.get("size") for path in turning):
        return turning
    lacks_argument = any(kind_of(key) not in (None, "size") for key, _ in pairs if key not in arguments.by_wire_name)
    if lacks_argument or changed.keys() == turning.keys():
        return {}
    return {path: each for path, each in changed.items() if not isinstance(given(args, path), list | dict)}


def _argument_for(name: str, arguments: PagingArguments, is_number: bool = False) -> Path | None:
    """The argument that takes a cursor, page or offset which the reply gives under this name."""
    words = spell_out(name)
    same = {fold(name), fold(words.removeprefix("next "))}
    if path := next((path for wire, path in arguments.by_wire_name.items() if fold(wire) in same), None):
        return path
    kinds = ("cursor", "page", "offset", "after_id") if is_number else ("cursor", "after_id")
    hinted = kind_of(words.removeprefix("next "))
    return next((arguments.by_kind[kind] for kind in (hinted, *kinds) if kind in arguments.by_kind), None)
