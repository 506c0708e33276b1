"""One call's page."""

from starlette.responses import Response

from agent_reach.core.errors import ReachError
from agent_reach.doors.asgi import status_of
from agent_reach.doors.console import links, resolving_fields
from agent_reach.doors.console.calls import list_address
from agent_reach.doors.console.cards import add_raw, card_of
from agent_reach.doors.console.visit import Routes, Visit

#: The hidden fields and the buttons of the forms that answer a call.
_NOT_TYPED = ("csrf", "back", "brief", "approve", "applied", "replaces", "not_found")


async def show(visit: Visit, error: ReachError | None = None) -> Response:
    """One call's page. With an error, it keeps what was typed, even if the call no longer takes an answer."""
    card = card_of(visit, await visit.gateway.call_records.get(visit.caller, visit.id))
    await add_raw(visit, card)
    await resolving_fields.add_to(visit, [card])
    back = visit.form_value("back")
    return await visit.page.render(
        "call",
        status_of(error) if error else 200,
        card=card,
        calls_address=list_address(visit),
        problem=error and visit.gateway.secrets.text(str(error)),
        typed={name: text for name, text in visit.page.form.items() if text.strip() and name not in _NOT_TYPED},
        back=back if back.startswith("inbox") else "call",
        openable=await links.openable(visit, [card.call]),
    )


ROUTES: Routes = {("GET", "/console/call"): show}
