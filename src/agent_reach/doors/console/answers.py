"""What follows an answer to a call, whether a decision or a resolution."""

from typing import Any

from starlette.responses import Response

from agent_reach.doors.console.visit import Visit, redirect


def is_own(visit: Visit, signed: dict[str, Any] | None, **answer: bool) -> bool:
    """Whether the recorded answer is this user's own and the same, as after a double click."""
    return signed is not None and {"by": visit.caller.user_name, **answer}.items() <= signed.items()


def go_back(visit: Visit, is_late: bool) -> Response:
    if visit.form_value("back") == "inbox":
        return redirect("/console", answered=visit.id, late=int(is_late))
    return redirect("/console/call", id=visit.id, late=int(is_late))
