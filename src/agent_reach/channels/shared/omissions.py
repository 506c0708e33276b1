"""Refuses the arguments that a query, a header or a form would drop, which would change what the request means."""

from collections.abc import Collection
from typing import Any

from agent_reach.channels.base import Request
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument
from agent_reach.core.templates import Template


def refuse_empty(request: Request, names: Collection[str], say: Translator) -> None:
    """Refuses an empty list in these arguments. They are serialized item by item, so it would not be sent."""
    for name, value in request.args.items():
        if name in names and name not in request.defaulted and _has_no_item(value):
            raise BadArgument(say("empty_list", path=name))


def refuse_null(request: Request, names: Collection[str], say: Translator) -> None:
    for name, value in request.args.items():
        if name in names and name not in request.defaulted and _has_null(value):
            raise BadArgument(say("null_unsent", path=name))


def refuse_blanks(
    query: Template, scope: dict[str, Any], defaulted: frozenset[str], say: Translator, *, writes: bool
) -> None:
    """Refuses a query filter that a template computes, from an argument or a look-up, if it comes out empty."""
    looked_up = scope.keys() - {"args", "user", "agent"}  # which is nothing yet when the arguments are first checked
    for expression in query.expressions():
        paths = expression.reads()
        if any(path[0] == "args" and defaulted.intersection(path[1:2]) for path in paths):
            continue
        value = expression(scope)
        if paths and isinstance(value, list) and _has_no_item(value):
            raise BadArgument(say("empty_list", path=expression.source))
        if value is None and writes and any(path[0] in looked_up for path in paths):
            raise BadArgument(say("filter_missing", path=expression.source))


def _has_no_item(value: Any) -> bool:
    if isinstance(value, list):
        return all(item is None for item in value) or any(map(_has_no_item, value))
    return isinstance(value, dict) and any(map(_has_no_item, value.values()))


def _has_null(value: Any) -> bool:
    return value is None or (isinstance(value, dict) and any(map(_has_null, value.values())))
