"""The list of calls."""

from typing import cast, get_args

from starlette.responses import Response

from agent_reach.core.action import Status
from agent_reach.doors.console.cards import Card
from agent_reach.doors.console.visit import Routes, Visit, redirect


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


ROUTES: Routes = {("GET", "/console/calls"): listing}
