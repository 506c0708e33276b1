"""The ways in which a paused task can be resumed, and what each would do."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from agent_reach.core.action import Action
from agent_reach.core.messages import Translator
from agent_reach.core.task import How, Pause
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.tasks import StoredTask
from agent_reach.tasks.computing import Workers
from agent_reach.tasks.outcomes import lacking_fields
from agent_reach.tasks.turns import reason_of_call
from agent_reach.tasks.workflow import Workflow


@dataclass(frozen=True, slots=True)
class Options:
    """What a person can do about a paused task at this moment, which may be before its flow has heard the news."""

    #: Why it is paused, and what a resume would do.
    reason: str | None
    #: For each way that is open: `go_on`, `undo`, `send_again`, `undo_again`, `undo_rest`, `pass_over` or `leave`.
    ways: dict[How, str] = field(default_factory=dict)
    #: The steps that `undo` would undo.
    undoes: tuple[str, ...] = ()

    def details(self) -> list[dict[str, Any]]:
        return [
            {"action": how, "does": does, "steps": list(self.undoes if does == "undo" else ())}
            for how, does in self.ways.items()
        ]


async def options_of(runtime: Runtime, workers: Workers, stored: StoredTask) -> Options:
    """A script has none: it goes on by itself once its call is resolved."""
    say = runtime.snapshot.say
    reason = stored.progress.reason
    pause = stored.pause
    if pause is None and stored.progress.state == "paused":  # it has been resumed, and its flow is yet to hear
        return Options(stored.progress.pause.cause if stored.progress.pause else None)
    if pause is None or stored.spec.script:
        return Options(reason)
    if pause.kind == "by_hand":
        return Options(reason, {"skip": "pass_over", "resume": "leave"})
    if pause.kind == "nothing":
        return Options(reason, {"resume": "undo_rest"})
    call = await runtime.records.action(pause.action_id) if pause.action_id else None
    if call and stored.progress.waits_on and (call.is_open or call.task_id):
        return Options(reason)
    if pause.kind == "step":
        return (
            await _at_step(runtime, workers, stored, pause, call) if call and not stored.cancelled else Options(reason)
        )
    if call and call.resolution:
        reason = reason_of_call(say, pause, call.status)
    if call and call.status == "ok":
        return Options(reason, {"resume": "undo_rest"})
    return Options(reason, {"resume": "undo_again", "retry": "undo_again", "skip": "pass_over"})


async def _at_step(runtime: Runtime, workers: Workers, stored: StoredTask, pause: Pause, call: Action) -> Options:
    """Goes by the resolved calls as they are now, since a correction may have come a moment ago."""
    say = runtime.snapshot.say
    step = pause.step or ""
    workflow = await workers.inspect(stored.spec, partial(Workflow.parse, stored.spec.definition))
    optional = {each.id for each in workflow.steps if each.optional}
    read = [(its, await runtime.records.action(action_id)) for action_id, its in pause.correctable.items()]
    earlier = [(its, found) for its, found in read if found]
    happened = call.status == "ok"
    done = [(its, found) for its, found in [*earlier, (step, call)] if found.status == "ok"]
    not_done = {its for its, found in earlier if found.status != "ok"}
    writers = {its for its, _ in done} | (set(pause.undoes) - not_done)
    undoes = tuple(each["id"] for each in reversed(stored.progress.steps) if each["id"] in writers)
    if not_done - optional:
        return Options(_foretold(say, say("earlier_not_happened"), undoes), {"resume": "undo"}, undoes)
    give_up: dict[How, str] = {} if happened or step in optional else {"resume": "undo"}
    for its, found in done:
        if names := await lacking_fields(runtime, workers, stored, its, found, also="" if happened else step):
            reason = say("step_lacks", step=its, names=say("comma").join(names), id=found.action_id)
            return Options(_foretold(say, reason, undoes) if give_up else reason, give_up, undoes)
    reason = reason_of_call(say, pause, call.status)
    if give_up:
        return Options(_foretold(say, reason, undoes), {"retry": "send_again", **give_up}, undoes)
    if happened:
        return Options(reason, {"resume": "go_on"})
    return Options(reason + say("resume_goes_on"), {"retry": "send_again", "resume": "go_on"})


def _foretold(say: Translator, found: str, undoes: tuple[str, ...]) -> str:
    return found + (say("resume_undoes", steps=say("comma").join(undoes)) if undoes else say("resume_ends"))
