"""Judges the tool calls that a model proposes for a case. None of them is made."""

from collections.abc import Sequence
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.base import ToolCall
from agent_reach.evaluation.cases import Case
from agent_reach.evaluation.scores import Choice
from agent_reach.pipeline.config_snapshot import ConfigSnapshot


def judge(snapshot: ConfigSnapshot, case: Case, calls: Sequence[ToolCall]) -> Choice:
    """Compares a model's calls with the case. Only one turn is asked for, so some of the case's tools are enough."""
    found = [(snapshot.registry.index.find(call.name), call) for call in calls]
    made = [(compiled, call) for compiled, call in found if not (compiled and compiled.builtin)]
    names = tuple(compiled.tool.name if compiled else call.name for compiled, call in made)
    right_tools = set(names) <= set(case.tools) and bool(names) == bool(case.tools)
    if case.args is None or not case.tools:
        return Choice(names, right_tools, None)
    first = [(compiled, call.args) for compiled, call in made if compiled and compiled.tool.name == case.tools[0]]
    same = any(
        _repaired(snapshot, compiled, args) == _repaired(snapshot, compiled, case.args) for compiled, args in first
    )
    return Choice(names, right_tools, same)


def _repaired(snapshot: ConfigSnapshot, compiled: CompiledTool, args: Any) -> Any:
    """The arguments as they would be sent. Those with errors equal nothing."""
    fixed = compiled.arguments.repair(args, snapshot.say, snapshot.now)
    return object() if fixed.errors else fixed.args
