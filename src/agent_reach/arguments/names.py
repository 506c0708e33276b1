"""The names that a tool's calls can carry, for checking those that its declaration refers to."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from agent_reach.arguments.schema import Schema, SchemaNode
from agent_reach.arguments.walk import is_open
from agent_reach.core.jsontext import plain
from agent_reach.core.mistakes import Mistake, closest
from agent_reach.core.names import fold
from agent_reach.core.tool import Tool

MAX_SCHEMA_DEPTH = 200
_COMPOSING = {"$ref", "allOf", "anyOf", "oneOf"}
_MAX_UNIONS = 4
#: Shorter names that differ by one letter are seldom the same word.
_MIN_MISTYPED = 5


class ArgumentNames:
    """The arguments that a tool's schema lists or that the gateway fills in, and whether it takes others."""

    def __init__(self, tool: Tool, root: SchemaNode | None = None, implied: Iterable[str] = ()) -> None:
        """`root` spares compiling the schema again. `implied` are its channel's, for a schema that lists none."""
        self._schema = tool.input_schema
        self._supplied = {*tool.bind, *filter(None, [tool.permission.scope_arg])}
        self._supplied.update(() if "properties" in self._schema else implied)
        self._given_root = root

    @cached_property
    def listed(self) -> set[str]:
        is_composed = self._schema.keys() & _COMPOSING
        declared = _members(self._root) if is_composed else self._schema.get("properties", ())
        return {*map(str, declared), *self._supplied}

    def mistake_in(self, key: str, path: tuple[str, ...]) -> Mistake | None:
        """For a key that reads an argument, or a member of one, which no call can have.

        A schema that takes unlisted names may get any, so there only another spelling of a listed name is a mistake.
        """
        if not path or path[0] in self._supplied:
            return None
        node = self._root
        for depth, name in enumerate(path):
            if not node.names(name):
                is_closed = _is_closed(node, is_top=not depth)
                if name in node.required and not is_closed:
                    return None
                listed = set(_members(node)) if depth else self.listed
                meant = min(node.meant_by(name, aliases_only=False), default=None) or misspelt(name, listed)
                if not (meant or is_closed):
                    return None
                meant = meant or closest(name, listed)
                whole = ".".join(path[: depth + 1])
                return Mistake((key,), "key_no_argument", {"name": whole}, meant and ".".join([*path[:depth], meant]))
            if name not in node.properties:
                return None
            node = node.properties[name]
        return None

    @cached_property
    def _root(self) -> SchemaNode:
        return self._given_root or Schema(plain(self._schema, MAX_SCHEMA_DEPTH)).root


def misspelt(name: str, listed: Iterable[str]) -> str | None:
    """The listed name that differs from this one only in style, or by one letter."""
    from rapidfuzz.distance import OSA

    for each in sorted(listed):
        may_be_mistyped = len(each) >= _MIN_MISTYPED and re.findall("[0-9]+", each) == re.findall("[0-9]+", name)
        if OSA.distance(fold(name), fold(each)) <= may_be_mistyped:
            return each
    return None


def _members(node: SchemaNode, unions: int = 0) -> Iterator[str]:
    yield from node.properties
    for branch in node.branches if unions < _MAX_UNIONS else ():
        yield from _members(branch, unions + 1)


def _is_closed(node: SchemaNode, *, is_top: bool) -> bool:
    """Only at the top does the gateway refuse a name that the schema merely leaves out."""
    return node.get("additionalProperties") is False or (is_top and not is_open(node))
