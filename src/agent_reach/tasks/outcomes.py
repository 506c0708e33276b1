"""Turns a call into the outcome that a flow sees. That is stored in the task's history, so no secret is in clear."""

from typing import Any

from agent_reach.auth import rights
from agent_reach.core.action import Action
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import decode, dumps
from agent_reach.core.secret_names import MASK
from agent_reach.core.task import TaskSpec
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.references import arguments_for
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.secret_results import FOR_ITS_TASK
from agent_reach.pipeline.stages import arguments
from agent_reach.results import response
from agent_reach.results.placeholders import with_masks_as_lost
from agent_reach.services.records import CallRecords
from agent_reach.store.tasks import StoredTask
from agent_reach.tasks import needs
from agent_reach.tasks.computing import Workers
from agent_reach.tasks.turns import Outcome
from agent_reach.tasks.workflow import Workflow

#: The blob of a nested workflow's call that holds its task's `Progress.writes`.
WRITES = "writes"


async def outcome_of(runtime: Runtime, spec: TaskSpec, action: Action, fresh_blobs: dict[str, bytes]) -> Outcome:
    """`fresh_blobs` are those of a call that has just ended. They may be missing from the store if its disk is full."""
    output = await _output_of(runtime, action, fresh_blobs)
    context = resume(runtime, action)
    sender = context.compiled.sender if context.has_tool else None
    wrote = action.status == "ok" and action.risk != "read"
    return {
        "status": action.status,
        "action_id": action.action_id,
        "summary": CallRecords(runtime).shown(context.call.caller, action).summary,
        "output": output,
        "caveats": _caveats(context) if action.status == "ok" else [],
        "partial": "partial" in action.flags,
        "retryable": bool(action.error and action.error["retryable"]),
        "retry_after": action.retry_after,
        "repeatable": bool(sender and (context.compiled.tool.idempotent or sender.repeatable)),
        "settled_by_hand": action.is_resolved_by_hand,
        "resolved": action.resolution is not None,
        "noted": any(mark.get("note") for mark in action.marks),
        "approved": _was_approved(action),
        "will_nudge": action.escalated or action.task_id is not None,
        "task_id": action.task_id,
        "wrote": wrote,
        "partly": action.partly,
        "nested": await _nested_writes(context, spec) if wrote and action.task_id else None,
        "undo": _compensation_call(context, spec, output) if wrote else None,
    }


def _caveats(context: CallContext) -> list[str]:
    """What the call's summary says beside its data, which the task's output would otherwise lose."""
    action = context.action
    say = context.snapshot.say
    caveats = [
        say(key) for flag, key in (("accepted", "only_accepted"), ("partial", "partial")) if flag in action.flags
    ]
    if action.response and ("partial" in action.flags or action.output is None):
        caveats += response.remarks(action.response, say, is_partial="partial" in action.flags)
        caveats += response.next_page(action.response, say)
    return [*caveats, *(arguments.choices(context) if context.has_tool else ()), *action.warnings]


def _compensation_call(context: CallContext, spec: TaskSpec, output: Any) -> dict[str, Any] | None:
    action = context.action
    reference = context.compiled.tool.compensation if context.has_tool else None
    if reference is None:
        return None
    wanted = needs.of_compensation(action, context.snapshot.registry.index) if action.resolution else []
    if names := needs.lacking(wanted, output):
        lacks = context.snapshot.say("comma").join(names)
        return {"tool": reference.tool, "args": {}, "needs_approver": False, "lacks": lacks}
    context.args = context.runtime.placeholders.in_place_of_masks(action.args, context.args, lambda _: "secret")
    context.args = with_masks_as_lost(context.args)
    try:
        args = arguments_for(context, reference, {"output": output}, output if isinstance(output, dict) else {})
    except ExpressionError:
        return None
    return {"tool": reference.tool, "args": args, "needs_approver": not _is_covered(context, spec, reference.tool)}


async def _nested_writes(context: CallContext, spec: TaskSpec) -> list[dict[str, Any]] | None:
    """The writes of a workflow that was called as a step. Whether their undoing needs a yes is this task's to say."""
    content = await context.runtime.records.blob(context.action.action_id, WRITES)
    writes: list[dict[str, Any]] | None = decode(content) if content else None
    for outcome in (write["outcome"] for write in writes or ()):
        if undo := outcome["undo"]:
            undo["needs_approver"] = not (outcome["approved"] or _is_covered(context, spec, undo["tool"]))
    return writes


def _is_covered(context: CallContext, spec: TaskSpec, tool: str) -> bool:
    """Whether a compensation needs no approver.

    In posted steps it usually does, or a step that is sure to fail would be a way round its own gate and roles.
    """
    compiled = context.snapshot.registry.index.find(tool)
    is_free = (
        compiled
        and rights.may_call(context.call.caller, compiled)
        and compiled.tool.gate == "none"
        and not any(each.tool.approve_when for each in compiled.ruling)
    )
    return bool(spec.workflow or _was_approved(context.action) or is_free)


async def lacking_fields(
    runtime: Runtime, workers: Workers, stored: StoredTask, step: str, call: Action, also: str = ""
) -> list[str]:
    """What the steps that have not started, and the step `also`, need from this call's output and do not find."""
    to_come = {each["id"] for each in stored.progress.steps if each["status"] == "waiting"} | {also}
    index = runtime.snapshot.registry.index
    wanted = await workers.inspect(
        stored.spec,
        lambda: needs.of_later_steps(Workflow.parse(stored.spec.definition), step, index, to_come),
    )
    return needs.lacking(wanted, await _output_of(runtime, call, {}))


async def _output_of(runtime: Runtime, action: Action, fresh_blobs: dict[str, bytes]) -> Any:
    """The call's output, with a placeholder for each value that is masked in the record."""
    records = runtime.records
    blobs = [FOR_ITS_TASK] if action.large or MASK in dumps(action.output) else []
    blobs += ["output", "raw"] if action.large else []
    for name in blobs:
        if content := fresh_blobs.get(name) or await records.blob(action.action_id, name):
            return with_masks_as_lost(decode(content))
    return with_masks_as_lost(action.output)


def _was_approved(action: Action) -> bool:
    return bool(action.decision and action.decision["approve"])
