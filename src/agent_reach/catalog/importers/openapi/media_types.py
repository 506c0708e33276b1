"""Which of a request's media types is sent."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from agent_reach.catalog.importers.openapi.keywords import is_file

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"


def bare(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def is_json_patch(media_type: str) -> bool:
    """Its body is a list of operations."""
    return bare(media_type) == "application/json-patch+json"


def is_partial(media_type: str) -> bool:
    """Its body is a part of the resource: a merge patch, a strategic merge patch, or one that is applied."""
    return re.search(r"(?:merge|apply)-patch\+(?:json|yaml)$", bare(media_type)) is not None


def preferred(offered: Collection[str], lists: Collection[str]) -> str:
    """JSON, then a form. `lists` are the offered types whose schema is a list, which decides between patches."""
    best = min(offered, key=_rank)
    if is_json_patch(best) and best not in lists:  # an object is better sent as any other JSON
        best = next((each for each in offered if "json" in bare(each) and "patch" not in bare(each)), best)
    if is_partial(best) and best in lists:
        return next(filter(is_json_patch, offered), best)
    return best


def safest_partial(offered: Iterable[str]) -> str | None:
    """A strategic merge patch keeps the items of a list that it does not name, where a plain one deletes them."""
    return min(filter(is_partial, offered), key=lambda each: ("strategic" not in each, _rank(each)), default=None)


def _rank(media_type: str) -> int:
    name = bare(media_type)
    ranks = [name == "application/json", "json" in name, name == "*/*", name == FORM, name == MULTIPART]
    return [*ranks, is_partial(name), True].index(True)


def concrete(media_type: str, schema: dict[str, Any]) -> str:
    """A type that can be sent, in place of a range such as `*/*`."""
    if not re.search(r"[*{]", media_type):  # a header's value is a template
        return media_type
    is_json = "json" in media_type or (media_type == "*/*" and not is_file(schema))
    return "application/json" if is_json else "application/octet-stream"
