"""Keeps the call that started a task in step with that task."""

import time
from dataclasses import replace

from agent_reach.core.action import CHECK_STAGE, Action, reasons_of
from agent_reach.core.jsontext import dumps, encode
from agent_reach.core.reply import Reply
from agent_reach.core.task import ENDED, Progress
from agent_reach.pipeline import outcome, remarks, run
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.secret_results import FOR_ITS_TASK
from agent_reach.pipeline.stages import arguments, gate
from agent_reach.store import transitions
from agent_reach.store.tasks import StoredTask
from agent_reach.tasks.outcomes import WRITES
from agent_reach.tasks.scripts.report import has_written, notes_on_calls

#: Such a call never expires by itself, since the step that it waits for has its own expiry.
_NO_EXPIRY_S = 100 * 365 * 86400


async def mirror(runtime: Runtime, stored: StoredTask, progress: Progress) -> None:
    """Updates the call that started a task with that task's progress."""
    spec = stored.spec
    action = await runtime.records.action(spec.action_id or "")
    if action is None or not action.is_open:
        return
    context = resume(runtime, action)
    before = (action.status, action.summary, len(action.timeline))
    action.error = None
    action.waits_on = progress.waits_on
    await _adopt_notes(runtime, action, stored, progress)
    await (_describe_script if spec.script else _describe)(context, action, progress)
    if (action.status, action.summary, len(action.timeline)) != before:
        action.mark("task", action.error is None, state=progress.state, waits_on=action.waits_on)
        moved = await runtime.journal.move(action, transitions.FOLLOW_TASK, was=before[0], blobs=context.shaped.blobs)
        if moved and action.status != "running":
            runtime.announce(action)


async def _adopt_notes(runtime: Runtime, action: Action, stored: StoredTask, progress: Progress) -> None:
    """Its agent knows only this call, so this is where it must hear what people wrote about the task and its steps."""
    answered = [await runtime.records.action(each) for each in progress.noted]
    remarks.adopt_notes(action, filter(None, answered))
    known = {mark["at"] for mark in action.timeline if mark["stage"] == remarks.STEP_NOTE}
    for steer in stored.steering:
        if steer.note and steer.is_resume and steer.at not in known:
            tool = steer.step or action.tool
            action.mark(remarks.STEP_NOTE, by=steer.by, note=steer.note, step=action.task_id, tool=tool, at=steer.at)


async def _conclude(context: CallContext, progress: Progress) -> None:
    placeholders = context.runtime.placeholders
    masked = placeholders.shown(progress.output, reveal=False)
    reply = Reply(masked, len(encode(masked)), warnings=tuple(progress.warnings), partial=progress.partial)
    context.notes += arguments.choices(context)
    if (shown := placeholders.shown(progress.output, reveal=True)) != masked:
        reply.revealed = replace(reply, data=shown)
    await run.conclude(context, reply)
    if context.action.step_of and masked is not progress.output:
        context.shaped.blobs[FOR_ITS_TASK] = encode(progress.output)
    if context.action.step_of and progress.writes is not None:
        context.shaped.blobs[WRITES] = encode(progress.writes)


async def _describe_script(context: CallContext, action: Action, progress: Progress) -> None:
    say = context.snapshot.say
    reason = progress.reason or ""
    if progress.state in ENDED:
        action.risk = "write" if has_written(progress) else "read"
        context.notes += notes_on_calls(progress, say)
    if progress.state == "completed" and progress.output is None and not has_written(progress):
        context.notes.append(say("script_no_result"))
    if progress.state in ("compensated", "failed"):
        action.status = "error"
        action.partly = has_written(progress)
        outcome.set_error(action, "script_failed", reason)
        advice = say("script_not_undone" if action.partly else "script_wrote_nothing")
        what = say("failed", tool=action.tool, why=reason)
        action.summary = context.compose(what, [*context.notes, *progress.warnings, advice])
    elif progress.state == "paused":
        action.escalated = True
        outcome.set_error(action, "paused", reason)
        outcome.end(action, "unknown", say, reason, say("script_unknown_tail", id=action.action_id))
    else:
        await _describe(context, action, progress)


async def _describe(context: CallContext, action: Action, progress: Progress) -> None:
    say = context.snapshot.say
    reason = progress.reason or ""
    if progress.state == "completed" and context.has_tool:
        await _conclude(context, progress)
    elif progress.state == "completed":
        action.status = "ok"
        action.summary = context.compose(say("done"))
    elif progress.state == "compensated":
        outcome.set_error(action, "compensated", reason)
        action.partly = progress.effect == "kept"
        left = say(f"task_left_{progress.effect}", steps=say("comma").join(progress.kept) or action.tool)
        outcome.end(action, "error", say, say("failed", tool=action.tool, why=reason), left)
    elif progress.state == "paused":
        action.risk = "write"
        action.escalated = True
        outcome.set_error(action, "paused", reason)
        paused = say("task_paused", tool=action.tool, why=reason)
        outcome.end(action, "unknown", say, paused, say("task_paused_tail", id=action.action_id), context.max_chars)
    elif progress.waits_on and (step := await context.runtime.records.action(progress.waits_on)):
        asked = f"{step.tool} {dumps(step.args)}"
        action.status = "pending"
        action.escalated = True
        # Doors prompt their user according to `gate`. This call takes one yes: at its own gate, or for its first step.
        is_first = not action.decision and all(
            mark.get("waits_on") in (None, step.action_id) for mark in action.timeline
        )
        action.gate = step.gate if is_first and not step.by_hand else "none"
        action.preview = step.preview if step.task_id or step.preview == asked else f"{step.preview} ({asked})"
        action.expires_at = time.time() + _NO_EXPIRY_S
        waits = say("task_waits", tool=action.tool, step=f"{step.tool} ({step.action_id}): {step.preview}")
        action.url = step.url
        notes = [*reasons_of(step, say), gate.with_link(context, say("task_waits_tail", id=action.action_id), step.url)]
        action.summary = context.compose(waits, notes)
        for reason in step.gate_reasons:  # for the doors that ask about this call
            if reason not in action.gate_reasons:
                action.mark(CHECK_STAGE, reason=reason)
    else:
        action.status = "running"
        action.summary = context.compose(say("running", id=action.action_id))
