"""Which writes are the same: those with equal arguments, or with an equal `duplicate.key`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agent_reach.core.action import Action
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import evened, fingerprint, written_out
from agent_reach.core.tool import Tool


def unbound(tool: Tool, args: dict[str, Any], whole: Callable[[Any], Any] = int) -> Any:
    """Bound arguments follow from the rest, or hold the action id, which is never the same twice."""
    return evened({name: value for name, value in args.items() if name not in tool.bind}, whole)


def key_of(tool: Tool, scope: dict[str, Any]) -> Any:
    """None if the tool has no key, or the key gives nothing for this call."""
    with suppress(ExpressionError):
        if tool.duplicate.key and (key := tool.duplicate.key.render(scope)) not in (None, ""):
            return evened(key)
    return None


def hashes(tool: Tool, action: Action, args: dict[str, Any], key: Any) -> tuple[str, str]:
    """Of the request, and of what its duplicates share with it. Both are stored, so neither may change its form."""
    origin = None if action.is_by_script else action.origin  # or a script would be a way round an open write
    who = (action.user, action.agent, origin)
    request = fingerprint(who, tool.name, unbound(tool, args, written_out))
    return request, request if key is None else fingerprint(who, tool.name, "key", key)
