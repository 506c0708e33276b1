"""Ends an `unknown` write, or work that was done by hand, as a person says that it ended."""

from typing import Any

from agent_reach.arguments.secret_fields import conceal
from agent_reach.auth import rights
from agent_reach.core.action import Action
from agent_reach.core.call import MAX_REASON, check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, Conflict, Forbidden
from agent_reach.core.jsontext import encode, plain
from agent_reach.core.reply import Reply
from agent_reach.pipeline import outcome, record, run
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services import sign_off
from agent_reach.services.records import CallRecords
from agent_reach.store import transitions


class Resolutions:
    """Records a person's finding on whether an `unknown` write, or work done by hand, took effect."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._records = CallRecords(runtime)

    async def resolve(
        self, person: Caller, action_id: str, applied: bool, output: Any = None, note: str | None = None
    ) -> Action:
        """Makes the call `ok` or `error`. Of several resolutions, the first counts."""
        check_label("note", note, MAX_REASON)
        if not isinstance(applied, bool):
            raise BadRequest("applied must be true or false")
        with sign_off.auditing_refusal(self._runtime, person, action_id):
            action = await sign_off.find(self._runtime, person, action_id)
            self._check_resolvable(person, action)
        context = resume(self._runtime, action)
        say = context.snapshot.say
        action.resolution = sign_off.signed(context, person, note, applied=applied)
        by = action.resolution["by"]
        if applied:
            await _take_output(context, output, say("resolved_ok", by=by))
        else:
            outcome.set_error(action, "not_applied", say("resolved_error", by=by), retryable=True)
            outcome.end(action, "error", say, say("resolved_error", by=by), "", context.max_chars)
        action.mark("resolution", applied, by=by)
        await record.commit_decision(context, transitions.COMPLETE_BY_HAND if action.by_hand else transitions.RESOLVE)
        return self._records.shown(person, action)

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
        if action.status != ("pending" if action.by_hand else "unknown"):
            raise Conflict(f"this call is {action.status}, so there is nothing to resolve")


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
