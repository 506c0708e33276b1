"""Judges the tool calls that a model proposes for a case. None of them is made."""

from collections.abc import Sequence
from typing import Any

from agent_reach.catalog.entry import Entry
from agent_reach.catalog.formats.base import ToolCall
from agent_reach.evaluation.cases import Case
from agent_reach.evaluation.scores import Choice
from agent_reach.pipeline.setup import Setup


def judge(setup: Setup, case: Case, calls: Sequence[ToolCall]) -> Choice:
    """Only one turn is asked for, so beginning with some of a case's tools is right."""
    found = [(setup.registry.index.find(call.name), call) for call in calls]
    made = [(entry, call) for entry, call in found if not (entry and entry.builtin)]
    names = tuple(entry.tool.name if entry else call.name for entry, call in made)
    right_tools = set(names) <= set(case.tools) and bool(names) == bool(case.tools)
    if case.args is None or not case.tools:
        return Choice(names, right_tools, None)
    first = [(entry, call.args) for entry, call in made if entry and entry.tool.name == case.tools[0]]
    same = any(_repaired(setup, entry, args) == _repaired(setup, entry, case.args) for entry, args in first)
    return Choice(names, right_tools, same)


def _repaired(setup: Setup, entry: Entry, args: Any) -> Any:
    """What would be sent counts, not how it was spelled."""
    fixed = entry.arguments.mend(args, setup.say, setup.now)
    return object() if fixed.errors else fixed.args
