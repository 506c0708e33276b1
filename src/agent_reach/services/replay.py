"""Checks a trace's calls against the current configuration, and reports what would differ and what it cannot judge.

Nothing is sent or recorded.
"""

import asyncio
from dataclasses import dataclass
from typing import Any

from agent_reach.core.action import CHECK_STAGE, Action
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller
from agent_reach.core.errors import NotFound
from agent_reach.core.jsontext import decode
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Reply
from agent_reach.pipeline import admit, driver, outcome, run
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.stages import arguments
from agent_reach.services.records import CallRecords
from agent_reach.services.replay_words import ADMITTED, told_coverage, told_difference
from agent_reach.store.records import MAX_TRACE

#: The stages of the timeline at which a replay can refuse a call, besides a user's check.
_REPLAYED = ("name", "permission", "arguments")


@dataclass(frozen=True, slots=True)
class Judgement:
    """One call under the current configuration."""

    #: The facts that can be compared with the record.
    now: dict[str, Any]
    #: Those that cannot, each with the reason's name.
    unjudged: dict[str, str]


async def replay(runtime: Runtime, viewer: Caller, trace_id: str, say: Translator | None = None) -> dict[str, Any]:
    """`{trace_id, calls, withheld, notes}`, as docs/operate/operations.md describes it."""
    say = say or runtime.snapshot.say
    records = CallRecords(runtime)
    calls: list[dict[str, Any]] = []
    withheld = 0
    cursor = None
    while (left := MAX_TRACE - len(calls) - withheld) > 0:
        page = await records.trace(viewer, trace_id, cursor)
        recorded = page.calls[:left]
        shown = [action for action in recorded if not records.is_withheld(viewer, action)]
        calls += [_report(action, await _judge(runtime, viewer, action), say) for action in shown]
        withheld += len(recorded) - len(shown)
        cursor = page.next
        if cursor is None:
            break
    notes = [*([say("replay_withheld", n=withheld)] if withheld else []), say("replay_never")]
    return {"trace_id": trace_id, "calls": calls, "withheld": withheld, "notes": notes}


def _report(action: Action, judgement: Judgement, say: Translator) -> dict[str, Any]:
    then = _facts(action)
    same = [fact for fact, now in judgement.now.items() if now == then[fact]]
    changes = [
        {"what": fact, "then": then[fact], "now": now, "text": told_difference(fact, then[fact], now, say)}
        for fact, now in judgement.now.items()
        if fact not in same
    ]
    return {
        "action_id": action.action_id,
        "tool": action.tool,
        "status": action.status,
        "args": action.args,
        "verdict": "differs" if changes else "partly" if judgement.unjudged else "same",
        "changes": changes,
        "judged": list(judgement.now),
        "unjudged": [{"what": fact, "why": say(f"replay_why_{why}")} for fact, why in judgement.unjudged.items()],
        "notes": told_coverage(same, judgement.unjudged, say),
    }


def _facts(action: Action) -> dict[str, Any]:
    was_refused = _was_refused_by_replayed_check(action) or _was_refused_by_other_check(action)
    return {
        "admission": f"{action.status}: {(action.error or {}).get('message')}" if was_refused else ADMITTED,
        "tool": f"{action.tool}@{action.version}" if action.version else None,
        "risk": action.risk,
        "args": action.args,
        "gate": action.gate,
        "execution": action.execution and action.execution[:8],
        "summary": action.summary,
    }


def _was_refused_by_replayed_check(action: Action) -> bool:
    failed = [mark["stage"] for mark in action.timeline if not mark["ok"]]
    was_refused_at_once = bool(failed) and action.timeline[0]["stage"] in _REPLAYED
    return (was_refused_at_once and (action.error or {}).get("code") != "cut_off") or CHECK_STAGE in failed


def _was_refused_by_other_check(action: Action) -> bool:
    was_refused = action.status in ("param_error", "denied") and not (action.sent or action.escalated)
    return was_refused and not _was_refused_by_replayed_check(action)


async def _judge(runtime: Runtime, viewer: Caller, old: Action) -> Judgement:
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
        if (old.garbled or old.masked_args) and stop.stage in ("arguments", CHECK_STAGE):
            unjudged = _all_but_the_tool("arguments")
        elif stop.stage == CHECK_STAGE and _has_look_ups(context):
            unjudged = _all_but_the_tool("look_up")
        else:
            outcome.stop(context, stop)
            return Judgement({"admission": _facts(new)["admission"]}, {})
    else:
        unjudged = _all_but_the_tool("arguments") if old.garbled else await _unjudged(viewer, context, old)
    # A call that found no tool has neither on record.
    unjudged |= {fact: "not_reached" for fact in ("risk", "execution") if _facts(old)[fact] is None}
    return Judgement({fact: now for fact, now in _facts(new).items() if fact not in unjudged}, unjudged)


def _all_but_the_tool(why: str) -> dict[str, str]:
    return dict.fromkeys(("admission", "args", "gate", "summary"), why)


async def _unjudged(viewer: Caller, context: CallContext, old: Action) -> dict[str, str]:
    """For a call that is admitted now."""
    were_read = isinstance(old.args, dict) and not any(mark["stage"] in ("name", "permission") for mark in old.timeline)
    reasons = {
        "admission": _why_not_admission(context, old),
        "args": None if were_read else "not_reached",
        "gate": _why_not_gate(context, old),
        "summary": _why_not_summary(context, old) or await _summarise(viewer, context, old),
    }
    return {fact: why for fact, why in reasons.items() if why}


def _why_not_admission(context: CallContext, old: Action) -> str | None:
    """One that a replayed check refused, and no longer does, has changed whatever the later checks would say."""
    tool = context.compiled.tool
    if _was_refused_by_replayed_check(old):
        return None
    if _was_refused_by_other_check(old):
        return "stopped"
    return "look_up" if tool.exists else "session" if tool.after or tool.grounded else None


def _why_not_gate(context: CallContext, old: Action) -> str | None:
    tool = context.compiled.tool
    if not (old.sent or old.escalated or old.status == "ok"):
        return "not_reached"
    if old.task_id or (old.gate == "approve" and (old.reference or old.risk == "dangerous")):
        return "raised"
    return "look_up" if (tool.approve_when or context.runtime.checks) and tool.exists else None


def _why_not_summary(context: CallContext, old: Action) -> str | None:
    if old.status != "ok":
        return "no_result"
    had_more = old.resolution or old.artifacts or old.annotated or {*old.flags} - {"truncated"}
    if had_more or context.compiled.builtin or not context.compiled.keys.channel:
        return "not_ours"
    return "look_up" if _has_look_ups(context) else None


def _has_look_ups(context: CallContext) -> bool:
    return any(each.alias for each in context.compiled.tool.exists)


def _as_asked(action: Action) -> Any:
    """The arguments as the caller gave them, without defaults and bound values."""
    if not isinstance(action.args, dict):
        return action.args
    filled = {each["path"] for each in action.repairs if each.get("kind") == "default"}
    overridden = {each["path"]: each["from"] for each in action.repairs if each.get("kind") == "bound"}
    return {key: value for key, value in action.args.items() if key not in filled} | overridden


async def _summarise(viewer: Caller, context: CallContext, old: Action) -> str | None:
    """Summarises the stored reply again, into the context's action. Gives the reason if it cannot."""
    try:
        raw = await CallRecords(context.runtime).raw(viewer, old.action_id, reveal=False)
    except NotFound:
        return "reply_gone"
    context.action.repairs = old.repairs
    context.notes = arguments.choices(context)
    await run.conclude(context, Reply(await asyncio.to_thread(decode, raw), len(raw), response=old.response))
    return None
