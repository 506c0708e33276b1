"""Ends an `unknown` write, or work that was done by hand, as a person says that it ended."""

from typing import Any

from agent_reach.arguments.secret_fields import conceal
from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, Conflict, Forbidden
from agent_reach.core.jsontext import encode, plain
from agent_reach.core.reply import Reply
from agent_reach.pipeline import endings, rights, run, verdicts
from agent_reach.pipeline.flight import Flight
from agent_reach.pipeline.pipeline import Pipeline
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
    if not rights.may_settle(person, action, roles):
        raise Forbidden("only the call's user or an approver may settle it")
    if was != ("pending" if action.by_hand else "unknown"):
        raise Conflict(f"this call is {action.status}, so there is nothing to settle")
    flight = resume(pipeline, action)
    say = pipeline.setup.say
    action.resolution = verdicts.signed(flight, person, note, applied=applied)
    by = action.resolution["by"]
    if applied:
        await _take_output(flight, output, say("settled_ok", by=by))
    else:
        endings.set_error(action, "not_applied", say("settled_error", by=by), retryable=True)
        endings.end(action, "error", say, say("settled_error", by=by), "", flight.max_chars)
    action.mark("resolution", applied, by=by)
    await verdicts.commit(flight, was)
    return pipeline.views.shown(person, action)


async def _take_output(flight: Flight, output: Any, remark: str) -> None:
    try:
        output = plain(output)
    except ValueError as error:
        raise BadRequest(f"output: {error}") from None
    action = flight.action
    if flight.has_tool:
        flight.notes.append(remark)
        reply = Reply(output, len(encode(output)), selected=True, unreadable=output is None)
        await run.conclude(flight, reply)
    else:  # the tool is gone, and its rules with it
        action.status = "ok"
        action.error = None
        action.summary = remark
        action.output = flight.secrets.scrub(conceal(output))
        action.raw = "output"
