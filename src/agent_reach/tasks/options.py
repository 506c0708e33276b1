"""The ways in which a paused task can be resumed, and what each would do."""

from dataclasses import dataclass, field
from typing import Any

from agent_reach.core.action import Action
from agent_reach.core.messages import Translator
from agent_reach.core.task import How, Pause
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.tasks import StoredTask
from agent_reach.tasks import needs
from agent_reach.tasks.outcomes import output_of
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


async def options_of(runtime: Runtime, stored: StoredTask) -> Options:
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
        return await _at_step(runtime, stored, pause, call) if call and not stored.cancelled else Options(reason)
    if call and call.resolution:
        reason = reason_of_call(say, pause, call.status)
    if call and call.status == "ok":
        return Options(reason, {"resume": "undo_rest"})
    return Options(reason, {"resume": "undo_again", "retry": "undo_again", "skip": "pass_over"})


async def _at_step(runtime: Runtime, stored: StoredTask, pause: Pause, call: Action) -> Options:
    snapshot = runtime.snapshot
    say = snapshot.say
    step_id = pause.step or ""
    workflow = Workflow.parse(stored.spec.definition)
    happened = call.status == "ok"
    found = reason_of_call(say, pause, call.status)
    if pause.has_failed:
        undoes = tuple(dict.fromkeys([step_id] * happened + pause.undoes))
        return Options(_foretold(say, say("earlier_not_happened"), undoes), {"resume": "undo"}, undoes)
    if happened:
        wanted = needs.of_later_steps(workflow, step_id, snapshot.registry.index)
        if names := needs.lacking(wanted, await output_of(runtime, call, {})):
            return Options(say("step_lacks", step=step_id, names=say("comma").join(names), id=call.action_id))
        return Options(found, {"resume": "go_on"})
    if any(step.optional for step in workflow.steps if step.id == step_id):
        return Options(found + say("resume_goes_on"), {"retry": "send_again", "resume": "go_on"})
    undoes = tuple(pause.undoes)
    return Options(_foretold(say, found, undoes), {"retry": "send_again", "resume": "undo"}, undoes)


def _foretold(say: Translator, found: str, undoes: tuple[str, ...]) -> str:
    return found + (say("resume_undoes", steps=say("comma").join(undoes)) if undoes else say("resume_ends"))
