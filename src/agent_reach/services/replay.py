"""Checks a trace's calls against the current configuration, and reports what would differ.

Nothing is sent or recorded.
"""

import asyncio
from contextlib import suppress
from typing import Any

from agent_reach.core.action import CHECK_STAGE, Action
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller
from agent_reach.core.errors import NotFound
from agent_reach.core.jsontext import decode
from agent_reach.core.reply import Reply
from agent_reach.pipeline import admit, driver, outcome, run
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.stages import arguments
from agent_reach.services.records import CallRecords

#: The stages of the timeline at which a replay can refuse a call, besides a user's check.
_REPLAYED = ("name", "permission", "arguments")


async def replay(runtime: Runtime, viewer: Caller, trace_id: str) -> dict[str, Any]:
    """`{trace_id, calls: [{action_id, tool, status, changes: [{what, then, now}]}]}`."""
    records = CallRecords(runtime)
    recorded, _ = await records.trace_parts(viewer, trace_id)
    calls = []
    for action in recorded:
        if not records.is_withheld(viewer, action):
            then = _facts(action)
            now = await _replay_call(runtime, viewer, action)
            changes = [{"what": key, "then": then[key], "now": now[key]} for key in now if now[key] != then[key]]
            calls.append(
                {"action_id": action.action_id, "tool": action.tool, "status": action.status, "changes": changes}
            )
    return {"trace_id": trace_id, "calls": calls}


def _facts(action: Action) -> dict[str, Any]:
    failed = [mark["stage"] for mark in action.timeline if not mark["ok"]]
    was_refused_at_once = bool(failed) and action.timeline[0]["stage"] in _REPLAYED
    was_refused = was_refused_at_once or CHECK_STAGE in failed
    return {
        "admission": f"{action.status}: {(action.error or {}).get('message')}" if was_refused else "admitted",
        "tool": f"{action.tool}@{action.version}" if action.version else None,
        "risk": action.risk,
        "args": action.args,
        "gate": action.gate,
        "execution": action.execution and action.execution[:8],
        "summary": action.summary,
    }


async def _replay_call(runtime: Runtime, viewer: Caller, old: Action) -> dict[str, Any]:
    """Those facts of the call under the current configuration that can be compared with the record."""
    caller = resume(runtime, old).call.caller
    asked = f"{old.tool}@{old.version}" if old.pinned else old.tool
    call = Call(asked, _as_asked(old), caller, old.session, old.trace_id, origin=old.origin, reference=old.reference)
    new = driver.new_action(runtime, call)
    new.action_id = old.action_id
    new.flags = [flag for flag in old.flags if flag == "guessed_name"]
    context = CallContext(runtime, runtime.snapshot, call, new, phase="replay")
    try:
        await admit.admit(context)
    except Stop as stop:
        if (old.garbled or old.masked_args) and stop.stage == "arguments":
            return {}  # the record does not hold the arguments as they were given
        if stop.stage == CHECK_STAGE and (old.masked_args or _has_look_ups(context)):
            return {}  # a user's check saw values that are not on record
        outcome.stop(context, stop)
        return {"admission": _facts(new)["admission"]}
    if old.garbled:
        return {}
    tool = context.compiled.tool
    keys = ["admission", "tool", "risk", "args"]
    reached_gate = old.sent or old.escalated or _facts(old)["admission"] != "admitted"
    # The cap, and what `exists` found, are not known again. A workflow's call shows the gate of a step.
    may_be_raised = old.gate == "approve" and (old.reference or old.risk == "dangerous")
    is_uncertain = may_be_raised or old.task_id or ((tool.approve_when or runtime.checks) and tool.exists)
    if reached_gate and not is_uncertain:
        keys.append("gate")
    if old.execution:
        keys.append("execution")
    had_more = old.resolution or old.artifacts or old.annotated or {*old.flags} - {"truncated"}
    if old.status == "ok" and not (had_more or _has_look_ups(context)):
        keys += await _summarise(runtime, viewer, context, old)
    now = _facts(new)
    return {key: now[key] for key in keys}


def _has_look_ups(context: CallContext) -> bool:
    return any(each.alias for each in context.compiled.tool.exists)


def _as_asked(action: Action) -> Any:
    """The arguments as the caller gave them, without defaults and bound values."""
    if not isinstance(action.args, dict):
        return action.args
    filled = {each["path"] for each in action.repairs if each.get("kind") == "default"}
    overridden = {each["path"]: each["from"] for each in action.repairs if each.get("kind") == "bound"}
    return {key: value for key, value in action.args.items() if key not in filled} | overridden


async def _summarise(runtime: Runtime, viewer: Caller, context: CallContext, old: Action) -> list[str]:
    """Summarises the stored reply again, if it is still kept. A summary that the source wrote is not reproduced."""
    with suppress(NotFound):
        if context.compiled.keys.channel and not context.compiled.builtin:
            raw = await CallRecords(runtime).raw(viewer, old.action_id, reveal=False)
            context.action.repairs = old.repairs
            context.notes = arguments.choices(context)
            await run.conclude(context, Reply(await asyncio.to_thread(decode, raw), len(raw), response=old.response))
            return ["summary"]
    return []
