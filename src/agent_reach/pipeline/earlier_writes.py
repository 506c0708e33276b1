"""Finds the earlier writes that whoever decides a call must know of: one that may have happened, or the same one."""

import time
from typing import Any

from msgspec.structs import replace

from agent_reach.auth.visibility import may_see
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.action import Action, timestamp
from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import dumps
from agent_reach.core.templates import arguments_read
from agent_reach.core.tool import Tool
from agent_reach.pipeline import sameness
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.records import Records
from agent_reach.store.retention import DAY

MAX_UNKNOWN = 50
MAX_DONE = 10
#: How many of the writes that look alike in the store are compared in full.
MAX_COMPARED = 2000
MAX_PIECES = 8
AT_ONCE = 50


async def attach(runtime: Runtime, viewer: Caller, actions: list[Action]) -> list[Action]:
    """Fills in `earlier_writes` for the pending ones. An agent is told only of its own."""
    found = await _find(runtime, [action for action in actions if action.status == "pending"])
    index = runtime.snapshot.registry.index
    filled = []
    for action in actions:
        earlier = found.get(action.action_id, ())
        listed = [_describe(each) for each in earlier if not viewer.is_program or may_see(index, viewer, each)]
        filled.append(replace(action, earlier_writes=listed) if listed else action)
    return filled


async def _find(runtime: Runtime, waiting: list[Action]) -> dict[str, list[Action]]:
    """By the id of each waiting call. A yes to a workflow's call goes to its step, so that step's count too."""
    records = runtime.records
    groups: dict[tuple[str | None, CompiledTool], list[Action]] = {}
    for action in waiting:
        compiled = runtime.snapshot.registry.index.tool_of(action)
        if compiled and compiled.tool.writes:
            groups.setdefault((action.user, compiled), []).append(action)
    found: dict[str, list[Action]] = {}
    for (_, compiled), group in groups.items():
        found |= await _of_one_tool(records, group, compiled.tool, runtime.snapshot.settings.approvals.expire_s)
    for action in waiting:
        if action.waits_on and (step := await records.action(action.waits_on)):
            of_step = await _find(runtime, [step])
            found.setdefault(action.action_id, []).extend(of_step.get(step.action_id, ()))
    return found


async def _of_one_tool(records: Records, waiting: list[Action], tool: Tool, expire_s: float) -> dict[str, list[Action]]:
    """For each of one user's calls of a tool: their `unknown` writes of it, then the same write in the last day."""
    user = waiting[0].user
    unknown = await records.unknown_writes(user, tool.name, MAX_UNKNOWN)
    since = time.time() - DAY
    made_since = since - expire_s  # a write may have waited for its yes
    found = {}
    for start in range(0, len(waiting), AT_ONCE):
        some = waiting[start : start + AT_ONCE]
        likes = [_pieces(action, tool) for action in some]
        compared: list[tuple[Action, Any, list[Action]]] = [(each, _identity(each, tool), []) for each in some]
        async for done in records.done_writes(user, tool.name, made_since, since, likes, MAX_COMPARED):
            its_identity = _identity(done, tool)
            for _, identity, same in compared:
                if its_identity == identity and len(same) < MAX_DONE:
                    same.append(replace(done, args=None, repairs=[]))  # which may be large, and are not shown
        for action, _, same in compared:
            found[action.action_id] = [each for each in [*unknown, *same] if each.external == action.external]
    return found


def _describe(earlier: Action) -> dict[str, Any]:
    """An entry of `earlier_writes`."""
    facts = {"action_id": earlier.action_id, "tool": earlier.tool, "status": earlier.status, "agent": earlier.agent}
    return {**facts, "at": timestamp(earlier.updated_at)}


def _identity(action: Action, tool: Tool) -> Any:
    key = sameness.key_of(tool, {"args": action.args, "user": {"name": action.user}})
    return sameness.unbound(tool, action.args) if key is None else [key]


def _has_one_spelling(value: Any) -> bool:
    """A very large number may be stored with an exponent."""
    return len(value) < 200 if isinstance(value, str) else isinstance(value, int) and abs(value) < 10**15


def _pieces(action: Action, tool: Tool) -> list[str]:
    """Text that the record of the same write must hold, by which the store narrows its search."""
    names = None if isinstance(_identity(action, tool), dict) else arguments_read([tool.duplicate.key])
    args = {name: each for name, each in sameness.unbound(tool, action.args).items() if names is None or name in names}
    simple = [(name, each) for name, each in args.items() if _has_one_spelling(each)]
    return [dumps({name: each})[1:-1] for name, each in simple[:MAX_PIECES]]
