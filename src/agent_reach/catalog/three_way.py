"""Merges two people's edits of one declaration."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agent_reach.core.jsontext import fingerprint


@dataclass(frozen=True, slots=True)
class KeyChange:
    """One key that the other person changed. None stands for a key that is not there."""

    path: tuple[str, ...]
    before: Any
    after: Any
    #: Both changed it, to different values.
    clashes: bool


def merge_edits(base: Any, mine: Any, theirs: Any, key: str = "") -> Any:
    """Both edits of `base`. Where they clash, mine."""
    if _same(mine, base):
        return theirs
    if _same(theirs, base):
        return mine
    if key == "required" and all(isinstance(each, list | None) for each in (base, mine, theirs)):
        kept = [name for name in mine or () if name in (theirs or ()) or name not in (base or ())]
        return [*kept, *(name for name in theirs or () if name not in kept and name not in (base or ()))]
    if not (isinstance(mine, dict) and isinstance(theirs, dict)):
        return mine
    base = base if isinstance(base, dict) else {}
    merged = {}
    for name in mine | theirs:
        value = merge_edits(base.get(name), mine.get(name), theirs.get(name), name)
        was_removed = name in base and not (name in mine and name in theirs)
        if value is not None or not was_removed:  # a null that stands there is a value, such as a default
            merged[name] = value
    return _without_removed_required(base, merged)


def changes_of(base: Any, merged: Any, theirs: Any, path: tuple[str, ...] = ()) -> Iterator[KeyChange]:
    """What `theirs` changed, and whether `merged` has it. Each name in a schema's `required` counts as a key."""
    if _same(base, theirs):
        return
    sides = (base, merged, theirs)
    if path[-1:] == ("required",) and all(isinstance(each, list | None) for each in sides):
        base, merged, theirs = (dict.fromkeys(map(str, each or ()), True) for each in sides)
    elif path[-2:-1] == ("properties",) and None in sides:  # a whole argument came or went
        yield KeyChange(path, base, theirs, not _same(merged, theirs))
        return
    if not all(isinstance(each, dict | None) for each in (base, merged, theirs)):
        yield KeyChange(path, base, theirs, not _same(merged, theirs))
        return
    base, merged, theirs = (each or {} for each in (base, merged, theirs))
    for name in base | theirs:
        yield from changes_of(base.get(name), merged.get(name), theirs.get(name), (*path, name))


def _without_removed_required(base: dict[str, Any], merged: dict[str, Any]) -> dict[str, Any]:
    """If one person removed an argument and the other made it required, no call could ever be made."""
    match base, merged:
        case {"properties": dict(before)}, {"properties": dict(after), "required": list(required)}:
            removed = [name for name in before if name not in after]
            return {**merged, "required": [name for name in required if name not in removed]}
    return merged


def _same(one: Any, other: Any) -> bool:
    """To Python alone, 1 is true."""
    return fingerprint(one) == fingerprint(other)
