"""Refuses a call whose credential or address is a `${NAME:?}` that has no value yet."""

from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.needs import unset_variables


def check(context: CallContext) -> None:
    if why := refusal(context):
        raise Stop("error", why, stage="variables", code="variable_unset")


def refusal(context: CallContext) -> str | None:
    """A clause that names what is lacked by the tool, by a look-up before it, or by a step of its workflow."""
    snapshot = context.snapshot
    names = unset_variables(snapshot, context.compiled)
    return snapshot.say("variable_unset", names=snapshot.say("comma").join(names)) if names else None
