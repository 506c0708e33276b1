"""Puts an output schema's `x-labels` beside the values that they explain."""

from functools import partial
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.jsontext import as_text
from agent_reach.core.packed import PackedList


def labelled(node: SchemaNode | None, value: Any) -> Any:
    """A copy for reading, in which `2` has become `2 (shipped)`."""
    if node is None:
        return value
    if node.branches:
        node = next((branch for branch in node.branches if branch.accepts(value)), node)
    if type(value) is PackedList:
        return value.changed(partial(_labelled_items, node))
    if isinstance(value, dict):
        return {key: labelled(node.member(key), item) for key, item in value.items()}
    if isinstance(value, list):
        return _labelled_items(node, value, 0)
    labels = node.labels and node.labels.get(as_text(value))
    return f"{as_text(value)} ({labels[0]})" if labels else value


def _labelled_items(node: SchemaNode, items: list[Any], start: int) -> list[Any]:
    return [labelled(node.item(index), item) for index, item in enumerate(items, start)]
