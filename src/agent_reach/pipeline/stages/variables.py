"""Refuses a call whose credential or address is a `${NAME:?}` that has no value yet."""

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.pipeline.context import CallContext, Stop


def check(context: CallContext) -> None:
    if why := refusal(context):
        raise Stop("error", why, stage="variables", code="variable_unset")


def refusal(context: CallContext) -> str | None:
    """A clause that names what the tool, or a look-up that must come before it, lacks."""
    snapshot = context.snapshot
    if not snapshot.config.variables.unset:
        return None
    look_ups = [snapshot.registry.index.find(each.tool) for each in context.compiled.tool.exists]
    names = [name for each in (context.compiled, *look_ups) if each for name in _unset(context, each)]
    if not names:
        return None
    return snapshot.say("variable_unset", names=snapshot.say("comma").join(dict.fromkeys(names)))


def _unset(context: CallContext, compiled: CompiledTool) -> tuple[str, ...]:
    credential = context.snapshot.builder.context.credentials.get(getattr(compiled.keys, "credential", None) or "")
    return compiled.unset + (credential.unset if credential else ())
