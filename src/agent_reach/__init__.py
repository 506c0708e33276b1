"""Agent-Reach: the gateway between an LLM agent and the systems it acts on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent_reach.agent.outcome import Chat, ChatEvent
    from agent_reach.arguments.repair import Repaired, repair_arguments
    from agent_reach.catalog.search.found import Found, Hit
    from agent_reach.connectors.base import Credential, ReachConnector, Req, Result
    from agent_reach.core.action import Action
    from agent_reach.core.errors import (
        BadRequest,
        ConfigError,
        Conflict,
        Forbidden,
        NotFound,
        ReachError,
        StoreUnavailable,
    )
    from agent_reach.core.task import Task
    from agent_reach.reach import Reach
    from agent_reach.services.dispatch import Dispatched

__all__ = [
    "Action",
    "BadRequest",
    "Chat",
    "ChatEvent",
    "ConfigError",
    "Conflict",
    "Credential",
    "Dispatched",
    "Forbidden",
    "Found",
    "Hit",
    "NotFound",
    "Reach",
    "ReachConnector",
    "ReachError",
    "Repaired",
    "Req",
    "Result",
    "StoreUnavailable",
    "Task",
    "repair_arguments",
]

# Each name is imported when it is first used, so that the command line starts at once.
_HOMES = {
    "Action": "core.action",
    "Chat": "agent.outcome",
    "ChatEvent": "agent.outcome",
    "Credential": "connectors.base",
    "Dispatched": "services.dispatch",
    "Found": "catalog.search.found",
    "Hit": "catalog.search.found",
    "Reach": "reach",
    "ReachConnector": "connectors.base",
    "Repaired": "arguments.repair",
    "Req": "connectors.base",
    "Result": "connectors.base",
    "Task": "core.task",
    "repair_arguments": "arguments.repair",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'core.errors')}"), name)
