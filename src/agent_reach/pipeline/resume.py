"""Takes a stored action up again."""

from typing import TYPE_CHECKING

from agent_reach.core.action import Action
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller, ExternalUser
from agent_reach.core.errors import Forbidden
from agent_reach.pipeline import secret_arguments
from agent_reach.pipeline.context import CallContext

if TYPE_CHECKING:
    from agent_reach.pipeline.driver import Pipeline

#: Stands for a caller whom the configuration no longer allows. It holds no role.
GONE = Caller(ExternalUser.model_construct(name=""))


def resume(pipeline: "Pipeline", action: Action) -> CallContext:
    """The flight has no entry if its tool is gone."""
    snapshot = pipeline.snapshot
    try:
        caller = snapshot.directory.caller(action.user, action.agent)
    except Forbidden:
        caller = GONE
    call = Call(action.tool, action.args, caller, action.session, origin=action.origin, reference=action.reference)
    context = CallContext(pipeline, snapshot, call, action, args=action.args, stored=action.status)
    if compiled := snapshot.registry.index.find(action.answered_by or f"{action.tool}@{action.version}"):
        context.compiled = compiled
    secret_arguments.unseal(context)
    return context
