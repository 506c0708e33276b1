"""Tries other tools when this one's system is at fault."""

import time
from copy import copy
from dataclasses import replace

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.reply import BadArgument, Failure, Refused, Reply, Unanswered
from agent_reach.core.tool import RISKS
from agent_reach.pipeline import admit
from agent_reach.pipeline.context import CallContext, Send, Stop
from agent_reach.pipeline.stages import breaker
from agent_reach.pipeline.stages.routing import Router


def guard(compiled: CompiledTool, proceed: Send, send_directly: Send) -> Send:
    """`send_directly` sends through whichever tool the context has, without that tool's cache or fallbacks."""
    tool = compiled.tool
    if not tool.fallback:
        return proceed
    declared = list(dict.fromkeys(["", *tool.fallback]))  # the empty name is the tool itself
    router = Router(declared) if tool.routing == "adaptive" and not tool.writes else None

    async def send(context: CallContext) -> Reply:
        failures: dict[str, Failure] = {}
        for candidate in router.order() if router else declared:
            began = time.monotonic()
            try:
                reply = await (_send_through(context, candidate, send_directly) if candidate else proceed(context))
            except Failure as failure:
                at_fault = _is_the_systems_fault(failure, tool.writes)
                if router and (at_fault or (candidate and not failure.busy)):
                    router.record(candidate, False, 0)
                may_have_acted = isinstance(failure, Unanswered) or (failure.partly and tool.writes)
                if not (at_fault or (candidate and not may_have_acted)):
                    raise
                failures[candidate] = failure
                continue
            if reply:
                if router:
                    router.record(candidate, True, time.monotonic() - began)
                return reply
        raise failures[""]

    return send


def _is_the_systems_fault(failure: Failure, writes: bool) -> bool:
    if failure.partly and writes:
        return False
    if isinstance(failure, Unanswered):
        return not writes  # no fallback follows a write that may have happened
    return failure.code in (breaker.OPEN, "tls") or (failure.transient and not failure.busy)


async def _send_through(context: CallContext, candidate: str, send_directly: Send) -> Reply | None:
    """Sends the call through another tool's guards, or gives None if that tool may not take it."""
    trial = await _admitted(context, candidate)
    if trial is None:
        return None
    action = context.action
    original = copy(context)
    action.mark("fallback", tool=trial.compiled.tool.name)
    action.answered_by = trial.compiled.tool.full_name
    _switch_tool(context, trial)
    context.secrets = trial.secrets
    action.audited = action.audited or trial.compiled.tool.permission.audit_level == "high"
    try:
        reply = await send_directly(context)
    except (Failure, BadArgument) as failure:
        if isinstance(failure, Unanswered) and trial.compiled.tool.writes:
            raise  # the doubt is this tool's, and so is the `verify` that may resolve it
        _switch_tool(context, original)
        action.answered_by = None
        if isinstance(failure, BadArgument):
            return None
        if isinstance(failure, Unanswered):  # a read that stood in for a write has changed nothing
            raise Refused(failure.code, failure.message, transient=True) from None
        raise
    action.flags.append("degraded")
    context.notes.append(context.snapshot.say("degraded", fallback=trial.compiled.tool.name, tool=action.tool))
    return reply


def _switch_tool(context: CallContext, to: CallContext) -> None:
    context.compiled = to.compiled
    context.args = to.args
    context.found = to.found
    context.found_masked = to.found_masked


async def _admitted(context: CallContext, candidate: str) -> CallContext | None:
    """The call as the other tool would admit it, if that needs no more than this call has been given."""
    tool = context.compiled.tool
    other = context.snapshot.registry.index.find(candidate)
    if other is None or other.sender is None or RISKS.index(other.tool.risk) > RISKS.index(tool.risk):
        return None
    args = {
        key: value for key, value in context.args.items() if key not in tool.bind or other.arguments.root.names(key)
    }
    trial = CallContext(context.runtime, context.snapshot, replace(context.call, args=args), context.action.copy())
    trial.phase = "fallback"
    trial.compiled = other
    trial.failed_tool = tool
    trial.secrets = context.secrets
    trial.found = dict(context.found)
    trial.found_masked = dict(context.found_masked)
    try:
        await admit.admit(trial)
    except Stop:
        return None
    return trial
