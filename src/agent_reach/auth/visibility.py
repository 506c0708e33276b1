"""How much of a stored call a viewer may see, by the current tools and roles."""

from typing import Any

from msgspec.structs import replace

from agent_reach.auth import rights
from agent_reach.catalog.registry import Index
from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.core.messages import Translator


def approver_roles(index: Index, action: Action) -> tuple[str, ...]:
    """The tool's current approver roles, or those stored with the call if the tool is gone."""
    compiled = None if action.task_id else index.tool_of(action)
    return compiled.tool.permission.approver_roles if compiled else action.approver_roles


def may_see(index: Index, viewer: Caller, action: Action) -> bool:
    if viewer.agent:
        return viewer.agent.name == action.agent and rights.is_its_user(viewer, action)
    roles = (*approver_roles(index, action), *action.approver_roles) if action.escalated else ()
    return viewer.is_person_with("admin", *roles) or rights.is_its_user(viewer, action)


def is_withheld(index: Index, viewer: Caller, action: Action) -> bool:
    """Whether the call's result is hidden from the viewer.

    A call made through a reference ran on the configuration's authority, so its result is only for those who could call
    its tool.
    """
    if not action.reference or viewer.is_owner:
        return False
    if action.escalated and action.is_open and rights.may_resolve(viewer, action, approver_roles(index, action)):
        return False  # whoever decides must see the request, and it has no result yet
    compiled = index.tool_of(action)
    return compiled is None or not rights.may_call(viewer, compiled)


def shown(index: Index, viewer: Caller, action: Action, say: Translator) -> Action:
    """The action without the snapshots and results that the viewer could not have asked for."""
    if action.snapshot_tool and not viewer.is_owner:
        read = index.find(action.snapshot_tool)
        if read is None or not rights.may_call(viewer, read):
            action = replace(action, snapshots=None)
    if not is_withheld(index, viewer, action):
        return action
    note = say("withheld", tool=action.tool)
    error: Any = action.error and {**action.error, "message": note}
    return replace(
        action, summary=note, error=error, output=None, args=None, repairs=[], warnings=[], artifacts=[], response=None
    )
