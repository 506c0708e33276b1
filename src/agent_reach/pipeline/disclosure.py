"""The two cases in which a viewer is shown a call's secrets."""

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agent_reach.auth import rights
from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.pipeline.resume import resume
from agent_reach.results.revealed import BLOB, Revealed, open_revealed
from agent_reach.results.sealing import NoKey

if TYPE_CHECKING:
    from agent_reach.pipeline.driver import Pipeline


async def result_for(
    pipeline: "Pipeline", viewer: Caller, action: Action, at_hand: Revealed | None = None
) -> Revealed | None:
    """The result with the fields that its tool reveals, if there are such and the viewer is its caller."""
    is_its_caller = viewer.is_owner or rights.is_its_user(viewer, action)
    if not (action.reveals and is_its_caller) or pipeline.views.is_withheld(viewer, action):
        return None
    with suppress(NoKey):
        if at_hand is None and (sealed := await pipeline.views.records.blob(action.action_id, BLOB)):
            return open_revealed(pipeline.sealer, bytes(sealed), action.action_id)
    return at_hand


def for_its_worker(pipeline: "Pipeline", viewer: Caller, action: Action) -> Action:
    """Whoever does a call's work by hand stands for the other system, and so gets the arguments whole."""
    is_to_do = action.by_hand and action.status == "pending" and action.sealed
    if not (is_to_do and action.args is not None and viewer.is_person_with(*pipeline.views.approver_roles(action))):
        return action
    context = resume(pipeline, action)
    bound = context.compiled.tool.bind if context.has_tool else {}
    return replace(action, args={**context.args, **{name: action.args.get(name) for name in bound}})
