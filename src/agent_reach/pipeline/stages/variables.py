"""Refuses a call whose credential or address is a `${NAME:?}` that has no value yet."""

from collections.abc import Iterator

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.context import CallContext, Delegate, Stop


def check(context: CallContext) -> None:
    if why := refusal(context):
        raise Stop("error", why, stage="variables", code="variable_unset")


def refusal(context: CallContext) -> str | None:
    """A clause that names what is lacked by the tool, by a look-up before it, or by a step of its workflow."""
    snapshot = context.snapshot
    if not snapshot.config.variables.unset:
        return None
    names = dict.fromkeys(_unset(snapshot, context.compiled, set()))
    return snapshot.say("variable_unset", names=snapshot.say("comma").join(names)) if names else None


def _unset(snapshot: ConfigSnapshot, compiled: CompiledTool, seen: set[str]) -> Iterator[str]:
    yield from compiled.unset
    if credential := snapshot.builder.context.credentials.get(getattr(compiled.keys, "credential", None) or ""):
        yield from credential.unset
    steps = compiled.sender.needed_tools() if isinstance(compiled.sender, Delegate) else []
    for name in (*(each.tool for each in compiled.tool.exists), *steps):
        if name not in seen and (needed := snapshot.registry.index.find(name)):
            seen.add(name)
            yield from _unset(snapshot, needed, seen)
