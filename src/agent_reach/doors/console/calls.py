"""The list of calls."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast, get_args
from urllib.parse import parse_qsl, urlencode

from starlette.responses import Response

from agent_reach.core.action import Action, Status
from agent_reach.core.call import MAX_LABEL, check_label
from agent_reach.core.errors import BadRequest, NotFound
from agent_reach.core.jsontext import as_text, named_leaves
from agent_reach.core.text import cut
from agent_reach.doors.console.cards import Card
from agent_reach.doors.console.rendering import link
from agent_reach.doors.console.visit import Routes, Visit, redirect
from agent_reach.services.times import parse_period, parse_time

PATH = "/console/calls"
FILTERS = ("q", "status", "tool", "user", "agent", "since", "until")
#: In place of a status, for all those that the dashboard counts as failed.
ANY_FAILURE = "failed"
PAGE_SIZE = 50
MAX_SUGGESTIONS = 2000
#: How many of a call's arguments its row shows, and how many characters of each.
ROW_ARGUMENTS = 6
ROW_CHARS = 60

#: The calls on a page are older than `cursor`, or newer than `after`.
_PLACES = ("cursor", "after")


@dataclass(frozen=True, slots=True)
class ListPage:
    """A page of the list, newest first, and the addresses of its neighbours."""

    calls: list[Action]
    newer: str | None = None
    older: str | None = None


def list_address(visit: Visit) -> str:
    """The address of the list that the viewer came from, with its filter and its page.

    A row's link carries the list's query as `list`. The page after that, such as the one that follows an answer, has
    it from its referrer.
    """
    referrer = dict(parse_qsl(visit.page.request.headers.get("referer", "").partition("?")[2]))
    query = dict(parse_qsl(visit.query_value("list") or referrer.get("list", "")))
    return link(PATH, **{name: query.get(name) for name in FILTERS + _PLACES})


async def listing(visit: Visit) -> Response:
    filters = {name: value for name in FILTERS if (value := visit.query_value(name))}
    errors = _errors(visit, filters)
    status = 400 if errors else 200
    if wanted := visit.query_value("trace"):
        if path := await _page_of_id(visit, wanted):
            return redirect(path, id=wanted)
        errors["trace"] = [visit.page.words("no_such_id")]
        status = 404
    page = ListPage([]) if errors else await _page(visit, filters)
    records = visit.gateway.call_records
    place = {name: value for name in _PLACES if (value := visit.query_value(name))}
    return await visit.page.render(
        "calls",
        status,
        page=page,
        rows=[(Card(call), *_arguments(call)) for call in page.calls],
        here=urlencode(filters | place),
        is_filtered=bool(filters),
        errors=errors,
        statuses=_status_choices(visit),
        tool_names=records.tool_names(visit.caller)[:MAX_SUGGESTIONS],
        asks_user="user" in filters or records.sees_others(visit.caller),
        max_length=MAX_LABEL,
    )


def _status_choices(visit: Visit) -> dict[str, str]:
    say = visit.page.words
    statuses = {status: say.name("status", status) for status in get_args(Status)}
    return {"": say("any"), ANY_FAILURE: say("any_failure"), **statuses}


def _errors(visit: Visit, filters: dict[str, str]) -> dict[str, list[str]]:
    """What is wrong with each field that the list would be refused for."""
    say = visit.page.words
    zone = visit.gateway.snapshot.now().tzinfo
    errors = {}
    for name, value in filters.items():
        is_a_time = name in ("since", "until")
        try:
            check_label(name, value)
            if is_a_time:
                parse_time(name, value, zone, end_of_day=name == "until")
        except BadRequest:
            errors[name] = [say("bad_time") if is_a_time else say("bad_filter", limit=MAX_LABEL)]
    if filters.get("status", "") not in _status_choices(visit):
        errors["status"] = [say("bad_status")]
    if not errors:
        try:
            parse_period(filters.get("since"), filters.get("until"), zone)
        except BadRequest:
            errors["until"] = [say("bad_period")]
    return errors


async def _page_of_id(visit: Visit, wanted: str) -> str | None:
    """The path of the page for a call's or a trace's id, if the viewer may open it."""
    records = visit.gateway.call_records
    for path, read in (("/console/call", records.stored), ("/console/trace", records.trace)):
        with suppress(NotFound, BadRequest):
            await read(visit.caller, wanted)
            return path
    return None


async def _page(visit: Visit, filters: dict[str, str]) -> ListPage:
    """Going back always ends on the first page, which is then shown whole."""
    if after := visit.query_value("after"):
        calls, newer = await _read(visit, filters, after, newest_first=False)
        if newer:
            older = calls[0].action_id
            return ListPage(calls[::-1], link(PATH, **filters, after=newer), link(PATH, **filters, cursor=older))
    cursor = visit.query_value("cursor")
    calls, following = await _read(visit, filters, cursor, newest_first=True)
    back = link(PATH, **filters, after=calls[0].action_id if calls else None)
    return ListPage(calls, back if cursor else None, following and link(PATH, **filters, cursor=following))


async def _read(
    visit: Visit, filters: dict[str, str], cursor: str, *, newest_first: bool
) -> tuple[list[Action], str | None]:
    failed = filters.get("status") == ANY_FAILURE
    status = None if failed else cast(Status | None, filters.get("status"))
    others: dict[str, Any] = {name: value for name, value in filters.items() if name != "status"}
    return await visit.gateway.call_records.page(
        visit.caller, status, PAGE_SIZE, cursor or None, failed=failed, newest_first=newest_first, **others
    )


def _arguments(call: Action) -> tuple[list[tuple[str, str]], bool]:
    """The names and values for a call's row, and whether it has more."""
    leaves = list(islice(named_leaves(call.args or {}), ROW_ARGUMENTS + 1))
    shown = [(cut(name, ROW_CHARS), cut(as_text(value), ROW_CHARS)) for name, value in leaves[:ROW_ARGUMENTS]]
    return shown, len(leaves) > ROW_ARGUMENTS


ROUTES: Routes = {("GET", PATH): listing}
