"""Nulls and empty lists among the arguments, for which XML often has no form but to leave them out."""

import re
from collections.abc import Collection
from typing import Any

from agent_reach.arguments.walk import Path, show_path

_LIST_TYPE = re.compile(r"^ArrayOf|(List|Array|Collection)(Type)?$")


class DefaultList(list[Any]):
    """An empty list that the caller did not give."""


def without_defaults(value: Any, defaulted: Collection[str], path: Path = (), is_default: bool = False) -> Any:
    """The arguments without the nulls that only a default put there, and with such empty lists marked."""
    is_default = is_default or show_path(path) in defaulted
    if isinstance(value, dict):
        implicit = {name for name in value if is_default or show_path((*path, name)) in defaulted}
        kept = {name: item for name, item in value.items() if item is not None or name not in implicit}
        return {name: without_defaults(item, defaulted, (*path, name), is_default) for name, item in kept.items()}
    if isinstance(value, list):
        items = [without_defaults(item, defaulted, (*path, index), is_default) for index, item in enumerate(value)]
        return DefaultList() if is_default and not items else items
    return value


def wraps_list(element: str, type_name: str, item: str) -> bool:
    """Whether an element whose only child repeats is itself the list, so that `<ids/>` says that it is empty.

    An empty `<filter/>` says no such thing.
    """
    stem = item.lower().removesuffix("y")
    is_plural = element.lower() != item.lower() and re.search(f"{re.escape(stem)}(y?s|i?es|y?_?list)$", element.lower())
    return bool(is_plural or _LIST_TYPE.search(type_name) or item.lower() == "item")
