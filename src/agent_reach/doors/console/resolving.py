"""The form in which a person says what became of a call."""

from typing import Any

from starlette.responses import Response

from agent_reach.core.errors import BadRequest, Conflict
from agent_reach.core.jsontext import decode
from agent_reach.doors.console import call_page
from agent_reach.doors.console.answers import go_back, is_own
from agent_reach.doors.console.visit import Routes, Visit


async def resolve(visit: Visit) -> Response:
    applied = visit.yes_or_no("applied")
    try:
        output = _output(visit) if applied else None
        await visit.gateway.resolutions.resolve(
            visit.caller, visit.id, applied, output, visit.form_value("note") or None
        )
    except Conflict as conflict:
        call = await visit.gateway.call_records.get(visit.caller, visit.id)
        if call.is_open:
            return await call_page.show(visit, conflict)
        return go_back(visit, is_late=not is_own(visit, call.resolution, applied=applied))
    except BadRequest as error:
        return await call_page.show(visit, error)
    return go_back(visit, is_late=False)


def _output(visit: Visit) -> Any:
    """The typed result: JSON if it is an object or an array, and otherwise text, even if it looks like a number."""
    typed = visit.form_value("output")
    try:
        return decode(typed) if typed.startswith(("{", "[")) else typed or None
    except ValueError as error:
        if typed.startswith("["):
            return typed
        raise BadRequest(visit.page.words("not_json", name=visit.page.words("result"), why=error)) from None


ROUTES: Routes = {("POST", "/console/call/resolve"): resolve}
