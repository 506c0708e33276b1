"""One call, and what it brought back."""

import re

from starlette.responses import Response

from agent_reach.core.errors import NotFound, ReachError
from agent_reach.doors.asgi import status_of
from agent_reach.doors.console.cards import add_raw, card_of
from agent_reach.doors.console.visit import Routes, Visit, download


async def show(visit: Visit, error: ReachError | None = None) -> Response:
    """One call's page. With an error, its form keeps what was typed."""
    card = card_of(visit, await visit.gateway.call_records.get(visit.caller, visit.id))
    await add_raw(visit, card)
    problem = error and visit.gateway.secrets.text(str(error))
    return await visit.page.render("call", status_of(error) if error else 200, card=card, problem=problem)


async def raw(visit: Visit) -> Response:
    return download(
        f"{visit.id}.json", "application/json", await visit.gateway.call_records.raw(visit.caller, visit.id)
    )


async def artifact(visit: Visit) -> Response:
    if not re.fullmatch(r"[0-9]{0,6}", visit.query_value("n")):
        raise NotFound("there is no such artifact")
    file = await visit.gateway.call_records.artifact(visit.caller, visit.id, int(visit.query_value("n") or 0))
    return download(file.name, file.media_type, file.content)


ROUTES: Routes = {
    ("GET", "/console/call"): show,
    ("GET", "/console/call/raw"): raw,
    ("GET", "/console/call/artifact"): artifact,
}
