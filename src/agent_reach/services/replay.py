"""Puts a trace's calls to today's configuration, and tells what would differ. It sends and records nothing."""

import asyncio
from contextlib import suppress
from typing import Any

from agent_reach.core.action import Action
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller
from agent_reach.core.errors import NotFound
from agent_reach.core.jsontext import decode
from agent_reach.core.reply import Reply
from agent_reach.pipeline import admit, run
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.driver import Pipeline
from agent_reach.pipeline.resume import GONE, resume
from agent_reach.pipeline.stages import arguments, gate, name

#: The checks that need neither the store nor another system. No later one is run again.
_EARLY = ("name", "permission", "arguments")


async def replay(pipeline: Pipeline, viewer: Caller, trace_id: str) -> dict[str, Any]:
    """`{trace_id, calls: [{action_id, tool, status, changes: [{what, then, now}]}]}`."""
    calls = []
    for action in (await pipeline.views.trace_parts(viewer, trace_id))[0]:
        if not pipeline.views.is_withheld(viewer, action):
            then = _facts(action)
            now = await _again(pipeline, viewer, action)
            changes = [{"what": key, "then": then[key], "now": now[key]} for key in now if now[key] != then[key]]
            calls.append(
                {"action_id": action.action_id, "tool": action.tool, "status": action.status, "changes": changes}
            )
    return {"trace_id": trace_id, "calls": calls}


def _facts(action: Action) -> dict[str, Any]:
    first = action.timeline[0] if action.timeline else {"ok": True}
    was_refused = not first["ok"] and first["stage"] in _EARLY
    return {
        "admission": f"{action.status}: {(action.error or {}).get('message')}" if was_refused else "admitted",
        "tool": f"{action.tool}@{action.version}" if action.version else None,
        "risk": action.risk,
        "args": action.args,
        "gate": action.gate,
        "execution": action.execution and action.execution[:8],
        "summary": action.summary,
    }


async def _again(pipeline: Pipeline, viewer: Caller, old: Action) -> dict[str, Any]:
    """The facts that can be compared."""
    caller = resume(pipeline, old).call.caller
    asked = f"{old.tool}@{old.version}" if old.pinned else old.tool
    call = Call(asked, _as_asked(old), caller, origin=old.origin, reference=old.reference)
    new = pipeline.new_action(call)
    new.action_id = old.action_id
    new.flags = [flag for flag in old.flags if flag == "guessed_name"]
    context = CallContext(pipeline, pipeline.snapshot, call, new)
    try:
        if caller is GONE:
            raise name.denial(context, context.snapshot.say("why_gone"))
        admit.identify(context)
    except Stop as stop:
        pipeline.stop(context, stop)
        return (
            {}
            if (old.garbled or old.masked_args) and stop.stage == "arguments"
            else {"admission": _facts(new)["admission"]}
        )
    if old.garbled:
        return {}
    tool = context.compiled.tool
    keys = ["admission", "tool", "risk", "args"]
    new.gate = gate.gate_of(context)
    new.execution = context.compiled.execution_hash
    reached_gate = old.sent or old.escalated or _facts(old)["admission"] != "admitted"
    # The cap, and what `exists` found, are not known again. A workflow's call shows the gate of a step.
    may_be_raised = old.gate == "approve" and (old.reference or old.risk == "dangerous")
    is_uncertain = may_be_raised or old.task_id or (tool.approve_when and tool.exists)
    if reached_gate and not is_uncertain:
        keys.append("gate")
    if old.execution:
        keys.append("execution")
    had_more = old.resolution or old.artifacts or old.annotated or {*old.flags} - {"truncated"}
    if old.status == "ok" and not (had_more or any(each.alias for each in tool.exists)):
        keys += await _summarise(pipeline, viewer, context, old)
    return {key: _facts(new)[key] for key in keys}


def _as_asked(action: Action) -> Any:
    """Without what the gateway filled in."""
    if not isinstance(action.args, dict):
        return action.args
    filled = {each["path"] for each in action.repairs if each.get("kind") == "default"}
    overridden = {each["path"]: each["from"] for each in action.repairs if each.get("kind") == "bound"}
    return {key: value for key, value in action.args.items() if key not in filled} | overridden


async def _summarise(pipeline: Pipeline, viewer: Caller, context: CallContext, old: Action) -> list[str]:
    """From the reply on record, for as long as that is kept. A source's own sentence is not part of it."""
    with suppress(NotFound):
        if context.compiled.keys.channel and not context.compiled.builtin:
            raw = await pipeline.views.raw(viewer, old.action_id, reveal=False)
            context.action.repairs = old.repairs
            context.notes = arguments.choices(context)
            await run.conclude(context, Reply(await asyncio.to_thread(decode, raw), len(raw), response=old.response))
            return ["summary"]
    return []
