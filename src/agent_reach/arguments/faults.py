"""Where a value breaks its schema.

The validator explains a failed union by explaining each of its branches, which in a recursive schema costs exponential
time and memory, and it lists every error before it gives the first. So in a deep or long value the parts at fault are
found first, and only those are explained.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from agent_reach.arguments.engine import MAX_ERRORS, Violation
from agent_reach.arguments.schema import Schema, SchemaNode
from agent_reach.arguments.walk import Path
from agent_reach.core.jsontext import encode

_EXPLAINED_WHOLE = 4
_LONG = 16 << 10
#: An error, with the place from which its own path counts; or None, with the place of a missing member.
Fault = tuple[Violation | None, Path]


def faults(schema: Schema, value: Any) -> Iterator[Fault]:
    return _faults(schema.root, value, (), schema.may_recur_in_unions)


def _faults(node: SchemaNode, value: Any, path: Path, may_recur: bool) -> Iterator[Fault]:
    wrong = []
    is_long = isinstance(value, dict | list) and len(encode(value)) > _LONG
    if is_long or (may_recur and _is_deeper(value, _EXPLAINED_WHOLE)):
        while node.branches and not any(branch.accepts(value) for branch in node.branches):
            node = min(node.branches, key=lambda branch: _distance(branch, value))
        wrong = _wrong_members(node, value)
    if not wrong:
        yield from ((error, path) for error in node.validator.violations(value))
        return
    yield from ((None, (*path, name)) for name in _missing(node, value))
    for step, child in wrong:
        yield from _faults(child, value[step], (*path, step), may_recur)


def _distance(branch: SchemaNode, value: Any) -> tuple[bool, int]:
    """How badly a value fits a union's branch. The nearest branch is taken to be the one that was meant."""
    fits = not branch.types or ("object" if isinstance(value, dict) else "array") in branch.types
    return not fits, len(_wrong_members(branch, value)) + len(_missing(branch, value))


def _wrong_members(node: SchemaNode, value: Any) -> list[tuple[str | int, SchemaNode]]:
    steps = value if isinstance(value, dict) else range(len(value))
    children = ((step, node.member(step) if isinstance(step, str) else node.item(step)) for step in steps)
    wrong = ((step, child) for step, child in children if child and not child.accepts(value[step]))
    return list(islice(wrong, MAX_ERRORS))


def _missing(node: SchemaNode, value: Any) -> list[str]:
    return sorted(node.required - value.keys()) if isinstance(value, dict) else []


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return not levels or any(_is_deeper(v, levels - 1) for v in (value.values() if isinstance(value, dict) else value))
