"""A person's yes or no, to one call or to each of those that they ticked."""

from contextlib import suppress

from starlette.responses import Response

from agent_reach.core.action import Action
from agent_reach.core.errors import BadRequest, Conflict, Forbidden, NotFound
from agent_reach.doors.console import call_page, inbox
from agent_reach.doors.console.answers import go_back, is_own
from agent_reach.doors.console.outcomes import Outcome
from agent_reach.doors.console.visit import Routes, Visit

#: Each checkbox has a name of its own: this, then the call's id.
TICK = "tick."


class TooLate(Conflict):
    """Raised when the call already has another answer, or has ended without one."""


async def decide(visit: Visit) -> Response:
    approve = visit.yes_or_no("approve")
    note = visit.form_value("note")
    try:
        await _decide(visit, visit.id, approve, note)
    except TooLate as error:
        return await call_page.show(visit, error) if note else go_back(visit, is_late=True)
    except (BadRequest, Conflict, Forbidden) as error:
        return await call_page.show(visit, error)
    return go_back(visit, is_late=False)


async def decide_ticked(visit: Visit) -> Response:
    """Oldest first and one at a time, since a write may rest on the one before. A refusal stops no other call."""
    approve = visit.yes_or_no("approve")
    ticked = {name.removeprefix(TICK) for name in visit.page.form if name.startswith(TICK)}
    ticked.update(visit.form_value("all").split())  # the ids that the page showed
    if not 0 < len(ticked) <= inbox.MAX_SHOWN:
        raise BadRequest(visit.page.words("tick_some", most=inbox.MAX_SHOWN))
    outcomes = [await _outcome_of_deciding(visit, action_id, approve) for action_id in sorted(ticked)]
    if not any(each.refusal for each in outcomes):
        visit.page.form.clear()
    visit.page.form.pop("all", None)  # the list is another now
    return await inbox.show(visit, outcomes)


async def _outcome_of_deciding(visit: Visit, action_id: str, approve: bool) -> Outcome:
    try:
        return Outcome(action_id, await _decide(visit, action_id, approve, visit.form_value("message")))
    except (BadRequest, Conflict, Forbidden, NotFound) as error:
        outcome = Outcome(action_id, refusal=visit.gateway.secrets.text(str(error)))
    with suppress(BadRequest, NotFound):
        outcome.call = await visit.gateway.call_records.get(visit.caller, action_id)
    return outcome


async def _decide(visit: Visit, action_id: str, approve: bool, note: str) -> Action:
    """Gives the call once this answer is on record, as it already is after a double click. Raises if it is not."""
    records = visit.gateway.call_records
    try:
        call = await visit.gateway.approvals.decide(visit.caller, action_id, approve, note or None)
    except (Conflict, Forbidden) as error:
        call = await records.get(visit.caller, action_id)
        is_undecided = call.status == "pending" and not call.decision
        if isinstance(error, Conflict) and is_undecided:
            raise
        # A yes is kept in the timeline alone if the call's gate has risen, and it has gone on to an approver.
        latest = next((mark for mark in reversed(call.marks) if mark["stage"] == "decision"), None)
        if is_own(visit, latest, ok=approve, note=note):
            return call
        if isinstance(error, Forbidden):
            raise
        raise TooLate(visit.page.words("late")) from None
    if call.status == "pending" and not (call.decision or call.task_id):  # its tool stayed busy
        raise Conflict(call.warnings[-1])
    return call


ROUTES: Routes = {
    ("POST", "/console/call/decide"): decide,
    ("POST", "/console/decide"): decide_ticked,
}
