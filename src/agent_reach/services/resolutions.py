"""Ends an `unknown` write, or work that was done by hand, as a person says that it ended."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from agent_reach.arguments.secret_fields import conceal
from agent_reach.auth import rights
from agent_reach.core.action import Action
from agent_reach.core.call import MAX_REASON, check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, Conflict, Forbidden
from agent_reach.core.jsontext import encode, plain
from agent_reach.core.reply import Reply
from agent_reach.core.task import ENDED, Steer
from agent_reach.pipeline import outcome, record, run
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services import sign_off
from agent_reach.services.records import CallRecords
from agent_reach.store import steering, transitions
from agent_reach.store.tasks import StoredTask, TaskStore


@dataclass(frozen=True, slots=True)
class _Finding:
    """What a person says became of a call."""

    applied: bool
    output: Any
    note: str | None


class Resolutions:
    """Records a person's finding on whether an `unknown` write, or work done by hand, took effect."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._records = CallRecords(runtime)

    async def resolve(
        self,
        person: Caller,
        action_id: str,
        applied: bool,
        output: Any = None,
        note: str | None = None,
        *,
        replaces: str | None = None,
    ) -> Action:
        """Makes the call `ok` or `error`. The first resolution counts; another corrects it while its task is paused.

        With `replaces`, it counts only in place of the resolution that was made at that time, or with "" as the first.
        """
        check_label("note", note, MAX_REASON)
        if not isinstance(applied, bool):
            raise BadRequest("applied must be true or false")
        with sign_off.auditing_refusal(self._runtime, person, action_id):
            action = await sign_off.find(self._runtime, person, action_id)
            self._check_resolvable(person, action)
        if action.resolution:
            action = await self._correct(person, action, _Finding(applied, output, note), replaces)
        else:
            context = await self._take(person, action, _Finding(applied, output, note))
            transition = transitions.COMPLETE_BY_HAND if action.by_hand else transitions.RESOLVE
            await record.commit_decision(context, transition)
        return self._records.shown(person, action)

    async def may_correct(self, person: Caller, action: Action) -> bool:
        try:
            self._check_resolvable(person, action)
        except (Conflict, Forbidden):
            return False
        return action.resolution is not None and await self._task_that_would_hear(action) is not None

    async def _correct(self, person: Caller, action: Action, finding: _Finding, replaces: str | None) -> Action:
        runtime = self._runtime
        task = await self._task_that_would_hear(action)
        action = await self._records.stored(person, action.action_id)  # a later correction would have changed the task
        earlier = action.resolution or {}
        if task is None or replaces not in (None, earlier["at"]):
            raise Conflict(runtime.snapshot.say("resolved_meanwhile" if task else "already_resolved", by=earlier["by"]))
        action = _without_result(action)
        context = await self._take(person, action, finding, corrects=True)
        step = next((each["id"] for each in task.progress.steps if each["action_id"] == action.action_id), action.tool)
        steer = Steer(action="correct", by=sign_off.name_of(person), step=step, action_id=action.action_id)
        blobs = context.shaped.blobs
        tell = partial(steering.correct, seen=task, steer=steer, new_blobs=blobs)
        await record.move_if_undecided(runtime, action, transitions.CORRECT, blobs=blobs, also=tell)
        runtime.announce(action)
        return action

    async def _take(self, person: Caller, action: Action, finding: _Finding, **facts: bool) -> CallContext:
        """Gives the action the outcome that the person found."""
        context = resume(self._runtime, action)
        say = context.snapshot.say
        by = sign_off.name_of(person)
        sign_off.sign(context, "resolution", by, finding.applied, finding.note, **facts)
        if finding.applied:
            await _take_output(context, finding.output, say("resolved_ok", by=by))
        else:
            outcome.set_error(action, "not_applied", say("resolved_error", by=by), retryable=True)
            outcome.end(action, "error", say, say("resolved_error", by=by), "", context.max_chars)
        return context

    async def _task_that_would_hear(self, action: Action) -> StoredTask | None:
        """The paused task that would act on a correction: the call's own or, once that has ended, one around it."""
        tasks = TaskStore(self._runtime.journal)
        task = await tasks.get(action.step_of) if action.step_of else None
        while task and task.state in ENDED:
            whole = await self._runtime.records.action(task.spec.action_id or "")
            task = await tasks.get(whole.step_of) if whole and whole.step_of else None
        pause = task.pause if task and not task.spec.script else None
        return task if pause and action.action_id in (pause.action_id, *pause.correctable) else None

    def _check_resolvable(self, person: Caller, action: Action) -> None:
        if action.task_id:
            raise Conflict(
                f"this call shows the task {action.task_id}: resolve its step, and resume it if it stays paused"
            )
        roles = self._records.approver_roles(action)
        if action.by_hand and not person.is_person_with(*roles):
            raise Forbidden(f"this work is for someone with the role {' or '.join(roles)}")
        if not rights.may_resolve(person, action, roles):
            raise Forbidden("only the call's user or an approver may resolve it")
        if not action.resolution and action.status != ("pending" if action.by_hand else "unknown"):
            raise Conflict(f"this call is {action.status}, so there is nothing to resolve")


def _without_result(action: Action) -> Action:
    """The action without the result of its earlier resolution."""
    flags = [flag for flag in action.flags if flag not in ("truncated", "partial", "accepted")]
    return replace(action, flags=flags, output=None, raw=None, large=False, reveals=False, warnings=[], artifacts=[])


async def _take_output(context: CallContext, output: Any, remark: str) -> None:
    try:
        output = plain(output)
    except ValueError as error:
        raise BadRequest(f"output: {error}") from None
    action = context.action
    if context.has_tool:
        context.notes.append(remark)
        reply = Reply(output, len(encode(output)), selected=True, unreadable=output is None)
        await run.conclude(context, reply)
    else:  # the tool is gone, and its rules with it
        action.status = "ok"
        action.error = None
        action.summary = context.compose(remark)
        action.output = context.secrets.scrub(conceal(output))
        action.raw = "output"
