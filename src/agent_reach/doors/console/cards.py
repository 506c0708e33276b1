"""A call as a page shows it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agent_reach.auth import rights
from agent_reach.core.action import Action
from agent_reach.core.errors import NotFound
from agent_reach.core.jsontext import dumps, encode
from agent_reach.doors.console.rendering import laid_out
from agent_reach.doors.console.visit import Visit
from agent_reach.tasks.needs import Need

#: The bytes of a reply that a page shows.
MAX_RAW = 20_000
#: The bytes of arguments, repairs and snapshots that a page of several calls shows.
REQUEST_BUDGET = 500_000


@dataclass(slots=True)
class Card:
    """The view model of one call: the call, the buttons that its viewer gets, and how much of it is shown."""

    call: Action
    #: Which buttons to show. The services check the right again when one is pressed.
    may_approve: bool = False
    may_reject: bool = False
    may_resolve: bool = False
    may_correct: bool = False
    #: What its task will read from its result and, for a correction, the recorded result by field.
    needs: list[Need] = field(default_factory=list)
    result_fields: dict[str, str] = field(default_factory=dict)
    #: What is wrong with each field of a result that was just refused.
    result_errors: dict[str, str] = field(default_factory=dict)
    #: The request is too long for a list, so it and the buttons are only on the call's own page.
    request_is_skipped: bool = False
    raw: str | None = None
    raw_size: int = 0
    raw_is_skipped: bool = False

    @property
    def raw_is_cut(self) -> bool:
        return self.raw_size > MAX_RAW

    @property
    def key(self) -> str:
        """Identifies the card in the inbox. It changes when the call needs another kind of answer."""
        return f"{self.call.action_id}-{self.kind}"

    @property
    def kind(self) -> str:
        if self.call.status == "unknown":
            return "unknown"
        return "manual" if self.call.by_hand else self.call.gate

    @property
    def result_kind(self) -> str:
        """Whether a resolution of it tells of work done by hand, or of a write whose outcome was unknown."""
        return "manual" if self.call.by_hand else "unknown"

    @property
    def title(self) -> str:
        """Its preview, unless that only repeats the arguments for want of a template."""
        call = self.call
        # A task's preview is that of the last step that waited.
        if call.task_id and (call.script or call.status != "pending"):
            return call.tool
        if call.preview and not call.preview.startswith(f"{call.tool} {dumps(call.args)}"[:1000]):
            return call.preview
        return call.tool

    @property
    def changed(self) -> set[Any]:
        """The fields in which its snapshots differ."""
        snapshots = self.call.snapshots or {}
        before = snapshots.get("before")
        after = snapshots.get("after")
        if not (isinstance(before, dict) and isinstance(after, dict)):
            return set()
        return {name for name in before.keys() | after.keys() if before.get(name, ...) != after.get(name, ...)}


def card_of(visit: Visit, call: Action) -> Card:
    if call.task_id or call.status not in ("pending", "unknown"):  # a workflow's call only mirrors its step
        return Card(call)
    person = visit.caller
    roles = visit.gateway.call_records.approver_roles(call)
    is_concerned = rights.may_resolve(person, call, roles)
    if call.status == "unknown":
        return Card(call, may_resolve=is_concerned)
    if call.by_hand:
        return Card(call, may_resolve=person.is_person_with(*roles), may_reject=is_concerned)
    return Card(call, may_approve=rights.may_approve(person, call, roles), may_reject=is_concerned)


def skip_long_requests(cards: Iterable[Card]) -> None:
    """Marks the cards that exceed the page's budget, so that a few huge calls cannot hide all the others."""
    left = REQUEST_BUDGET
    for card in cards:
        size = len(encode([card.call.args, card.call.repairs, card.call.snapshots, card.call.script]))
        card.request_is_skipped = size > left
        left -= 0 if card.request_is_skipped else size


async def add_raw(visit: Visit, card: Card) -> None:
    if card.call.raw:
        with suppress(NotFound):  # it is no longer kept, or is not for this viewer
            raw = await visit.gateway.call_records.raw(visit.caller, card.call.action_id)
            card.raw_size = len(raw)
            card.raw = raw[:MAX_RAW].decode(errors="ignore") if card.raw_is_cut else laid_out(raw)
