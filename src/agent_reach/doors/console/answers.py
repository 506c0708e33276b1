"""What follows an answer to a call, whether a decision or a resolution."""

from typing import Any
from urllib.parse import parse_qsl

from starlette.responses import Response

from agent_reach.doors.console.filters import InboxFilter
from agent_reach.doors.console.visit import Visit, redirect


def is_own(visit: Visit, signed: dict[str, Any] | None, **answer: Any) -> bool:
    """Whether the recorded answer is this user's own and the same, note and all, as after a double click."""
    given = {"by": visit.caller.user_name, "note": visit.form_value("note"), **answer}
    given["note"] = visit.gateway.secrets.text(given["note"] or "") or None
    return signed is not None and all(signed.get(name) == value for name, value in given.items())


def go_back(visit: Visit, is_late: bool) -> Response:
    """The form's `back` is `call`, or `inbox` with its filter as a query. The inbox's script wants only the outcome."""
    if visit.form_value("brief"):
        return redirect("/console/outcomes", cards=visit.id, late=int(is_late))
    place, _, query = visit.form_value("back").partition("?")
    if place == "inbox":
        chosen = InboxFilter.given_in(dict(parse_qsl(query))).chosen
        return redirect("/console", **chosen, answered=visit.id, late=int(is_late))
    return redirect("/console/call", id=visit.id, late=int(is_late))
