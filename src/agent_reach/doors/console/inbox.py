"""What waits for the user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from agent_reach.auth import rights
from agent_reach.core.action import Action, Status
from agent_reach.core.jsontext import encode, fingerprint
from agent_reach.core.task import Task
from agent_reach.doors.console import links, resolving_fields
from agent_reach.doors.console.cards import Card, card_of, skip_long_requests
from agent_reach.doors.console.filters import InboxFilter
from agent_reach.doors.console.outcomes import Outcome, key_of, outcome_of
from agent_reach.doors.console.visit import Routes, Visit
from agent_reach.services.paging import MAX_PAGE

MAX_SHOWN = 50
#: Of each status. An admin sees everyone's open calls, so those that wait for them may lie past the first page.
MAX_READ = 2000


@dataclass(frozen=True, slots=True)
class _Waiting:
    """What waits, oldest first, so that what arrives goes at the end and moves nothing."""

    mine: list[Card]
    #: The user's own calls that wait for someone else.
    others: list[Card]
    paused: list[Task]
    #: There is more than was read.
    is_partial: bool

    @property
    def to_answer(self) -> list[Action | Task]:
        return [*(card.call for card in self.mine), *self.paused]

    def narrowed(self, wanted: InboxFilter) -> "_Waiting":
        return _Waiting(
            [card for card in self.mine if wanted.admits(card.call)],
            [card for card in self.others if wanted.admits(card.call)],
            [task for task in self.paused if wanted.admits(task)],
            self.is_partial,
        )


async def show(visit: Visit, outcomes: Sequence[Outcome] = ()) -> Response:
    """`outcomes` are those of the calls that were just decided together."""
    wanted = InboxFilter.given_in(visit.page.query)
    everything = await _waiting(visit, InboxFilter({}))
    found = await _waiting(visit, wanted) if everything.is_partial and wanted.chosen else everything.narrowed(wanted)
    mine = found.mine[:MAX_SHOWN]
    others = found.others[:MAX_SHOWN]
    paused = {key_of(task): task for task in found.paused[:MAX_SHOWN]}
    choices = wanted.choices(everything.to_answer)
    counts = {"total": len(everything.to_answer), "shown": len(mine) + len(paused)}
    keys = [[card.key for card in mine], [card.key for card in others], list(paused)]
    state = fingerprint(keys, counts, choices, visit.gateway.pins.waiting)
    if visit.query_value("unless") == state:
        return Response(status_code=204)
    told = await visit.gateway.call_records.with_earlier_writes(visit.caller, [card.call for card in mine])
    for card, call in zip(mine, told, strict=True):
        card.call = call
    skip_long_requests(mine)
    await resolving_fields.add_to(visit, [card for card in mine if card.may_resolve])
    if answered := visit.query_value("answered"):
        outcomes = [await outcome_of(visit, answered)]
    return await visit.page.render(
        "inbox",
        mine=mine,
        others=others,
        paused=paused,
        descriptions={compiled.tool.name: compiled.tool.description for compiled in visit.gateway.tools(visit.caller)},
        openable=await links.openable(visit, told),
        chosen=wanted.chosen,
        choices=choices,
        has_more=found.is_partial or len(found.others) > MAX_SHOWN,
        state=state,
        outcomes=outcomes,
        **counts,
    )


async def _waiting(visit: Visit, wanted: InboxFilter) -> _Waiting:
    pending, more_pending = await _open(visit, "pending", wanted)
    unknown, more_unknown = await _open(visit, "unknown", wanted)
    cards = [card_of(visit, call) for call in sorted([*pending, *unknown], key=lambda call: call.action_id)]
    own = (card for card in cards if rights.is_its_user(visit.caller, card.call))
    tasks, more_tasks = await visit.gateway.tasks.page(visit.caller, "paused", MAX_PAGE)
    return _Waiting(
        mine=[card for card in cards if card.may_approve or card.may_resolve],
        others=[card for card in own if not (card.may_approve or card.may_resolve)],
        # A script waits only for a call, which has its own card.
        paused=[task for task in reversed(tasks) if not task.script and wanted.admits(task)],
        is_partial=more_pending or more_unknown or more_tasks is not None,
    )


async def _open(visit: Visit, status: Status, wanted: InboxFilter) -> tuple[list[Action], bool]:
    """The newest calls that the filter admits, and whether there may be more.

    If a few users have taken much of what is read, it reads as far again without them, so that a flood hides nobody.
    """
    found, cursor = await _read(visit, status, wanted, None, [])
    if cursor is None:
        return found, False
    counts = Counter(call.user or "" for call in found)
    sizes: Counter[str] = Counter()
    for call in found:
        sizes[call.user or ""] += len(encode(call))
    flooding = [user for user in counts if counts[user] > MAX_READ / 10 or sizes[user] > sizes.total() / 10]
    if flooding:
        found += (await _read(visit, status, wanted, cursor, flooding))[0]
    return found, True


async def _read(
    visit: Visit, status: Status, wanted: InboxFilter, cursor: str | None, without_users: list[str]
) -> tuple[list[Action], str | None]:
    found: list[Action] = []
    tool = wanted.chosen.get("tool")
    user = wanted.chosen.get("user")
    pages_kept = 0.0
    while pages_kept < MAX_READ / MAX_PAGE:  # in pages, which are bounded in bytes too
        page, cursor = await visit.gateway.call_records.page(
            visit.caller, status, MAX_PAGE, cursor, tool=tool, user=user, without_users=without_users
        )
        admitted = list(filter(wanted.admits, page))
        found += admitted
        if cursor is None:
            break
        pages_kept += len(admitted) / len(page)
    return found, cursor


ROUTES: Routes = {("GET", "/console"): show}
