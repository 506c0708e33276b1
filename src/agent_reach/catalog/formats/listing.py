"""Keeps what is listed of one tool within a size, in any format. Calls are still validated against all of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.outline import SCHEMA_TOOL, more_of, outline, size_of
from agent_reach.catalog.formats.schemas import flat_schema
from agent_reach.core.text import cut

MAX_LISTED = 20_000
#: A tool's name, and the keys of a format.
_FRAME = 600

Render = Callable[[CompiledTool], dict[str, Any]]


def bounded(compiled: CompiledTool, render: Render, limit: int = MAX_LISTED) -> dict[str, Any]:
    """The tool as `render` writes it, shortened if that is over `limit` bytes."""
    key = (render, limit)
    description = compiled.shown_description  # which a channel may refresh
    known = compiled.listings.get(key)
    if known is None or known[0] != description:
        is_far_over = size_of(flat_schema(compiled)) > 2 * limit  # which saves writing it all out
        listed = None if is_far_over else render(compiled)
        if listed is not None and size_of(listed) <= limit:
            compiled.listings[key] = (description, None)
            return listed
        known = (description, _shortened(compiled, render, limit))
        compiled.listings[key] = known
    return render(known[1] or compiled)


def without_idle_builtins(compiled_tools: list[CompiledTool]) -> list[CompiledTool]:
    """`reach_schema` is listed only beside a tool that may be shortened."""
    if any(compiled.is_long and not compiled.builtin for compiled in compiled_tools):
        return compiled_tools
    return [compiled for compiled in compiled_tools if compiled.tool.name != SCHEMA_TOOL]


def _shortened(compiled: CompiledTool, render: Render, limit: int) -> CompiledTool:
    """A format may add to a schema, so the result is measured in that format."""
    schema = flat_schema(compiled)
    description = _within(compiled.shown_description, max(limit // 4, limit - _FRAME - size_of(schema)), compiled)
    shorter = replace(compiled, shortened=(description, compiled.shown_schema))
    if description != compiled.shown_description and size_of(render(shorter)) <= limit:
        return shorter
    room = limit - _FRAME - size_of(description)
    while True:
        shorter = replace(compiled, shortened=(description, outline(compiled, schema, room)))
        size = size_of(render(shorter))
        if size <= limit or room < _FRAME:
            return shorter
        room = int(room * min(0.95, limit / size))


def _within(description: str, limit: int, compiled: CompiledTool) -> str:
    if size_of(description) <= limit:
        return description
    hint = f" {more_of(compiled)}"
    while size_of(description + hint) > limit and description:
        description = cut(description, int(len(description) * min(0.95, limit / size_of(description + hint))))
    return description + hint
