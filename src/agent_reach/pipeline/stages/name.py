"""Which tool was meant, and whether the caller may call it."""

from dataclasses import replace
from functools import partial

from agent_reach.auth import rights
from agent_reach.catalog import fuzzy_names
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.call import Call
from agent_reach.core.text import cut, inline
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.context import CallContext, Stop


def unwrap(call: Call, snapshot: ConfigSnapshot) -> Call:
    """`reach_call` is only another way to name a tool. One that is malformed stays, to be refused like any call."""
    arguments = snapshot.registry.index.latest[call.tool].arguments
    fixed = arguments.repair(call.args, snapshot.say, snapshot.now)
    if fixed.errors or arguments.validate(fixed.args, snapshot.say):
        return call
    return replace(call, tool=fixed.args["tool"].replace("\0", " "), args=fixed.args.get("args"))


def resolve(context: CallContext) -> None:
    context.compiled = compiled = context.snapshot.registry.index.find(context.call.tool) or _guess(context)
    tool = compiled.tool
    action = context.action
    action.tool = tool.name
    action.version = tool.version
    action.risk = tool.risk
    action.approver_roles = tool.permission.approver_roles
    action.execution = compiled.execution_hash
    action.audited = tool.writes or tool.permission.audit_level == "high"
    action.pinned = "@" in context.call.tool


def permit(context: CallContext) -> None:
    refuse = rights.scope_refusal if context.call.reference else rights.refusal
    if why := refuse(context.call.caller, context.compiled, context.snapshot.say):
        raise denial(context, why)


def denial(context: CallContext, why: str) -> Stop:
    return Stop("denied", context.snapshot.say("denied", tool=context.action.tool, why=why), stage="permission")


def _guess(context: CallContext) -> CompiledTool:
    snapshot = context.snapshot
    name = context.call.tool
    say = snapshot.say
    index = snapshot.registry.index
    shown = cut(inline(context.action.tool), 80)
    allowed = partial(rights.may_call, context.call.caller)
    # What the configuration or a task names is never guessed at.
    compiled = (
        None
        if context.call.origin
        else fuzzy_names.guess(index, name, snapshot.settings.semantic_router.threshold, allowed)
    )
    if compiled:
        context.action.flags.append("guessed_name")
        context.notes.append(say("guessed", name=shown, tool=compiled.tool.name))
        return compiled
    clauses = [say("unknown_tool", name=shown)]
    if nearest := fuzzy_names.suggest(index, name, allowed):
        clauses.append(say("nearest", names=say("comma").join(nearest)))
    raise Stop("unknown_tool", say("and").join(clauses), stage="name")
