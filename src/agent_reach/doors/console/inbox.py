"""What waits for the user, and their answers to it."""

from contextlib import suppress

from starlette.responses import Response

from agent_reach.auth import rights
from agent_reach.core.action import Action, Status
from agent_reach.core.errors import BadRequest, Conflict, NotFound
from agent_reach.core.jsontext import fingerprint
from agent_reach.doors.console import call_page
from agent_reach.doors.console.answers import go_back, is_own
from agent_reach.doors.console.cards import Card, card_of, skip_long_requests
from agent_reach.doors.console.visit import Routes, Visit
from agent_reach.services.paging import MAX_PAGE

MAX_SHOWN = 50
#: An admin sees everyone's open calls, so those that wait for them may lie past the first page.
MAX_PAGES = 4


async def show(visit: Visit) -> Response:
    """Oldest first, so that what arrives goes at the end and moves nothing."""
    pending, more_pending = await _open(visit, "pending")
    unknown, more_unknown = await _open(visit, "unknown")
    cards = [card_of(visit, call) for call in sorted([*pending, *unknown], key=lambda call: call.action_id)]
    mine = [card for card in cards if card.may_approve or card.may_resolve]
    own = (card for card in cards if rights.is_its_user(visit.caller, card.call))
    others = [card for card in own if not (card.may_approve or card.may_resolve)]
    paused, more_paused = await visit.gateway.tasks.page(visit.caller, "paused", MAX_SHOWN)
    paused = [task for task in paused if not task.script]  # a script waits only for a call, which has its own card
    state = fingerprint(
        [card.key for card in mine],
        [card.key for card in others],
        [(t.task_id, t.reason) for t in paused],
        visit.gateway.pins.waiting,
    )
    if visit.query_value("unless") == state:
        return Response(status_code=204)
    told = await visit.gateway.call_records.with_earlier_writes(visit.caller, [card.call for card in mine[:MAX_SHOWN]])
    for card, call in zip(mine, told, strict=False):
        card.call = call
    skip_long_requests(mine[:MAX_SHOWN])
    return await visit.page.render(
        "inbox",
        mine=mine[:MAX_SHOWN],
        others=others[:MAX_SHOWN],
        paused=[(task, fingerprint(task.task_id, task.reason)) for task in reversed(paused)],
        descriptions={compiled.tool.name: compiled.tool.description for compiled in visit.gateway.tools(visit.caller)},
        total=len(mine) + len(paused),
        has_more=more_pending or more_unknown or more_paused or max(len(mine), len(others)) > MAX_SHOWN,
        state=state,
        outcome=await _outcome(visit),
    )


async def _open(visit: Visit, status: Status) -> tuple[list[Action], bool]:
    found: list[Action] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page, cursor = await visit.gateway.call_records.page(visit.caller, status, MAX_PAGE, cursor)
        found += page
        if cursor is None:
            break
    return found, cursor is not None


async def _outcome(visit: Visit) -> Card | None:
    """The call that was just answered. It is read from the record, so that no link can fake an outcome."""
    with suppress(NotFound):
        if answered := visit.query_value("answered"):
            return Card(await visit.gateway.call_records.get(visit.caller, answered))
    return None


async def decide(visit: Visit) -> Response:
    approve = visit.yes_or_no("approve")
    try:
        call = await visit.gateway.approvals.decide(visit.caller, visit.id, approve, visit.form_value("note") or None)
    except Conflict as conflict:
        call = await visit.gateway.call_records.get(visit.caller, visit.id)
        if call.status == "pending" and not call.decision:
            return await call_page.show(visit, conflict)
        return go_back(visit, is_late=not is_own(visit, call.decision, approve=approve))
    except BadRequest as error:
        return await call_page.show(visit, error)
    return go_back(visit, is_late=False)


ROUTES: Routes = {
    ("GET", "/console"): show,
    ("POST", "/console/call/decide"): decide,
}
