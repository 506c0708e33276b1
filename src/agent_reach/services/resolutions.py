"""Ends an `unknown` write, or work that was done by hand, as a person says that it ended."""

from typing import Any

from agent_reach.arguments.secret_fields import conceal
from agent_reach.auth import rights
from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, Conflict, Forbidden
from agent_reach.core.jsontext import encode, plain
from agent_reach.core.reply import Reply
from agent_reach.pipeline import outcome, run, verdicts
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.driver import Pipeline
from agent_reach.pipeline.resume import resume


async def settle(
    pipeline: Pipeline, person: Caller, action_id: str, applied: bool, output: Any, note: str | None
) -> Action:
    action = await verdicts.find(pipeline, person, action_id)
    if action.task_id:
        raise Conflict(f"this call shows the task {action.task_id}: settle its step, then resume it")
    roles = pipeline.views.approver_roles(action)
    was = action.status
    if action.by_hand and not person.is_person_with(*roles):
        raise Forbidden(f"this work is for someone with the role {' or '.join(roles)}")
    if not rights.may_resolve(person, action, roles):
        raise Forbidden("only the call's user or an approver may settle it")
    if was != ("pending" if action.by_hand else "unknown"):
        raise Conflict(f"this call is {action.status}, so there is nothing to settle")
    context = resume(pipeline, action)
    say = pipeline.snapshot.say
    action.resolution = verdicts.signed(context, person, note, applied=applied)
    by = action.resolution["by"]
    if applied:
        await _take_output(context, output, say("settled_ok", by=by))
    else:
        outcome.set_error(action, "not_applied", say("settled_error", by=by), retryable=True)
        outcome.end(action, "error", say, say("settled_error", by=by), "", context.max_chars)
    action.mark("resolution", applied, by=by)
    await verdicts.commit(context, was)
    return pipeline.views.shown(person, action)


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
        action.summary = remark
        action.output = context.secrets.scrub(conceal(output))
        action.raw = "output"
