"""What became of the inbox's cards. It is read from the record, so that no link can fake an outcome."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from agent_reach.core.action import Action
from agent_reach.core.errors import BadRequest, NotFound
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.task import Task
from agent_reach.doors.console.visit import Routes, Visit

MAX_ASKED = 200


@dataclass(slots=True)
class Outcome:
    """The view model of a card that has been answered, or no longer waits. It has neither a call nor a task if gone."""

    key: str
    call: Action | None = None
    task: Task | None = None
    #: What a person did to the task since its card was shown.
    steering: dict[str, Any] | None = None
    #: Why the viewer's own answer was not recorded.
    refusal: str | None = None


def key_of(task: Task) -> str:
    """Identifies a paused task's card, and says how much of its steering the viewer has seen."""
    return f"{task.task_id}-{len(task.steering)}-{fingerprint(task)[:12]}"


async def outcome_of(visit: Visit, key: str) -> Outcome:
    """`key` is a card's, or a call's id."""
    outcome = Outcome(key)
    name, _, rest = key.partition("-")
    with suppress(NotFound):
        if name.startswith("task_"):
            seen = rest.partition("-")[0]
            outcome.task = await visit.gateway.tasks.get(visit.caller, name)
            if outcome.task.steering and str(len(outcome.task.steering)) != seen:
                outcome.steering = outcome.task.steering[-1]
        else:
            outcome.call = await visit.gateway.call_records.get(visit.caller, name)
    return outcome


async def show(visit: Visit) -> Response:
    """For the inbox's script, which lays each outcome over its card."""
    keys = visit.query_value("cards").split()
    if len(keys) > MAX_ASKED:
        raise BadRequest(f"cards may name at most {MAX_ASKED}")
    return await visit.page.render("outcomes", outcomes=[await outcome_of(visit, key) for key in keys])


ROUTES: Routes = {("GET", "/console/outcomes"): show}
