"""The form in which a person says what became of a call, or corrects what was said."""

from starlette.responses import Response

from agent_reach.core.errors import BadRequest, Conflict
from agent_reach.doors.console import call_page
from agent_reach.doors.console.answers import go_back, is_own
from agent_reach.doors.console.resolving_fields import typed_result
from agent_reach.doors.console.visit import Routes, Visit


async def resolve(visit: Visit) -> Response:
    """A form corrects only the resolution that it showed, so one that comes second is never taken for a correction."""
    gateway = visit.gateway
    applied = visit.yes_or_no("applied")
    note = visit.form_value("note") or None
    call = await gateway.call_records.get(visit.caller, visit.id)
    output = None
    try:
        if applied:
            output = typed_result(visit, await gateway.tasks.needs_of(call))
        replaces = visit.form_value("replaces")
        await gateway.resolutions.resolve(visit.caller, visit.id, applied, output, note, replaces=replaces)
    except Conflict as conflict:
        call = await gateway.call_records.get(visit.caller, visit.id)
        is_double_click = is_own(visit, call.resolution, applied=applied) and call.output == output
        if not is_double_click:
            return await call_page.show(visit, conflict)
    except BadRequest as error:
        return await call_page.show(visit, error)
    return go_back(visit, is_late=False)


ROUTES: Routes = {("POST", "/console/call/resolve"): resolve}
