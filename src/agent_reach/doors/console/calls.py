"""The list of calls, one call, and what it brought back."""

import re
from typing import cast, get_args

from starlette.responses import Response

from agent_reach.core.action import Status
from agent_reach.core.errors import NotFound, ReachError
from agent_reach.doors.asgi import status_of
from agent_reach.doors.console.cards import Card, add_raw, card_of
from agent_reach.doors.console.visit import Routes, Visit, download, redirect


async def listing(visit: Visit) -> Response:
    if trace := visit.query_value("trace"):
        return redirect("/console/call" if trace.startswith("act_") else "/console/trace", id=trace)
    status = cast(Status | None, visit.query_value("status") or None)  # CallRecords refuses any other
    filters = {name: visit.query_value(name) or None for name in ("tool", "user", "agent")}
    found, following = await visit.gateway.call_records.page(
        visit.caller, status, 50, visit.query_value("cursor") or None, **filters
    )
    return await visit.page.render(
        "calls",
        cards=[Card(call) for call in found],
        following=following,
        filters={"status": status, **filters},
        statuses=get_args(Status),
    )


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
    ("GET", "/console/calls"): listing,
    ("GET", "/console/call"): show,
    ("GET", "/console/call/raw"): raw,
    ("GET", "/console/call/artifact"): artifact,
}
