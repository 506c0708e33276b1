"""The list of calls."""

from typing import cast, get_args
from urllib.parse import parse_qsl

from starlette.responses import Response

from agent_reach.core.action import Status
from agent_reach.doors.console.cards import Card
from agent_reach.doors.console.rendering import link
from agent_reach.doors.console.visit import Routes, Visit, redirect

PATH = "/console/calls"
FILTERS = ("q", "status", "tool", "user", "agent", "since", "until")


def list_address(visit: Visit) -> str:
    """The address of the list that the viewer came from, with its filter and its page.

    A row's link carries the list's query as `list`. The page after that, such as the one that follows an answer, has
    it from its referrer.
    """
    referrer = dict(parse_qsl(visit.page.request.headers.get("referer", "").partition("?")[2]))
    query = dict(parse_qsl(visit.query_value("list") or referrer.get("list", "")))
    return link(PATH, **{name: query.get(name) for name in (*FILTERS, "cursor", "after")})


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


ROUTES: Routes = {("GET", PATH): listing}
