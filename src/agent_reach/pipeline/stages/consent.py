"""A yes covers the request that would have gone out when the person was asked.

The arguments and the tool's `execution` are stored with a waiting call. What else its request carries, such as a
looked-up amount or the user's department, is kept as a hash, and compared before it is sent.
"""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from agent_reach.arguments.secret_fields import conceal
from agent_reach.catalog.entry import Entry
from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.jsontext import evened, fingerprint
from agent_reach.core.templates import Template
from agent_reach.pipeline.flight import Flight

#: These are stored with the call, so they cannot change.
_FIXED = {"args", "action_id"}


def requests_of(flight: Flight) -> dict[str, str]:
    """For the tool, and for each fallback that may take the call in its place."""
    fallbacks = filter(None, map(flight.setup.registry.index.find, flight.entry.tool.fallback))
    return {entry.tool.full_name: _carried(flight, entry) for entry in (flight.entry, *fallbacks)}


def covers(flight: Flight) -> bool:
    """Whether the flight's request, through its tool, is still the one that was put to a person."""
    recorded = flight.action.approved_requests
    if recorded is None:
        return True
    return recorded.get(flight.entry.tool.full_name, fingerprint([])) == _carried(flight, flight.entry)


def shows_what_it_carries(flight: Flight) -> bool:
    """Whether the preview shows something that the request carries besides the arguments."""
    preview = flight.entry.tool.preview
    carried = {path for each in _changeable(flight, flight.entry) for path in each.reads() if path[0] not in _FIXED}
    return preview is not None and not carried.isdisjoint(preview.reads())


def _carried(flight: Flight, entry: Entry) -> str:
    # A token that a look-up gives anew each time is no part of what a person agreed to.
    scope = {**flight.scope(), **conceal(flight.seen), "args": flight.args}
    return fingerprint([_value(each, scope) for each in _changeable(flight, entry)])


def _changeable(flight: Flight, entry: Entry) -> list[Expression]:
    credential = flight.setup.settings.credentials.get(getattr(entry.keys, "credential", None) or "")
    user = flight.action.user
    identity = credential.identity_of(user) if credential and user and user in credential.users else credential
    # Of a credential's templates, only what they say of the user comes from the call.
    of_the_user = [each for each in _expressions(identity) if any(path[0] == "user" for path in each.reads())]
    own = [each for each in _expressions([entry.keys, entry.tool.bind]) if {path[0] for path in each.reads()} - _FIXED]
    return sorted([*own, *of_the_user], key=lambda each: each.source)


def _expressions(part: Any) -> Iterator[Expression]:
    if isinstance(part, Template):
        yield from part.expressions()
    elif isinstance(part, BaseModel):
        yield from _expressions([value for name, value in part if name != "users"])
    elif isinstance(part, dict | list | tuple):
        for each in part.values() if isinstance(part, dict) else part:
            yield from _expressions(each)


def _value(expression: Expression, scope: dict[str, Any]) -> Any:
    try:
        return evened(expression(scope))
    except ExpressionError:
        return None
