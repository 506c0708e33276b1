"""Guesses which of a tool's arguments choose a page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.names import spell_out
from agent_reach.core.tool import Tool

Path = tuple[str, ...]
_KINDS = {
    "page": r"(?:current |cur )?page(?: ?(?:no|num|number|index))?|current|p|页码|当前页",
    "offset": r"(?:page )?offset|skip|start(?: at| index| row)?|first result|from|偏移量?",
    "size": r"(?:page ?)?(?:size|limit)|per ?page|max (?:results|items|keys|records)|count|top|first|rows|每页条数",
    "cursor": r"(?:next |start |page |after )?cursor|(?:next |starting )?(?:page|next|continuation|pagination) ?token"
    r"|continu(?:e|ation)|marker|(?:page )?after|scroll id|page info|skip ?token|next|游标",
    "after_id": r"starting after|(?:after|since|last) id",
}
_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _KINDS.items()]
_GROUPS = re.compile(r"pag(?:e|ing|ination|er)(?: info| request| params?)?|body|query|params|request|分页")


@dataclass(slots=True)
class PagingArguments:
    """The arguments of one tool that choose a page. An argument may be a member of another."""

    #: The argument of each kind: `page`, `offset`, `size`, `cursor` and `after_id`.
    by_kind: dict[str, Path] = field(default_factory=dict)
    #: Every argument, by the name that it has in a request.
    by_wire_name: dict[str, Path] = field(default_factory=dict)
    nodes: dict[Path, SchemaNode] = field(default_factory=dict)

    @property
    def can_turn(self) -> bool:
        return bool(self.by_kind.keys() - {"size"})

    @property
    def first_page(self) -> int:
        node = self.nodes.get(self.by_kind.get("page", ()))
        return 0 if node and node.get("default", node.get("minimum")) == 0 else 1

    def number(self, kind: str, args: dict[str, Any]) -> int | None:
        value = given(args, self.by_kind[kind]) if kind in self.by_kind else None
        return int(str(value)) if re.fullmatch("[0-9]{1,18}", str(value)) else None

    def typed(self, path: Path, value: Any) -> Any:
        """The value as the argument takes it: a number, or text."""
        types = self.nodes[path].types
        if "string" in types:
            return str(value)
        return int(value) if re.fullmatch("[1-9][0-9]{0,17}|0", str(value)) else value


def paging_arguments(tool: Tool, root: SchemaNode) -> PagingArguments:
    found = PagingArguments()
    placements = (tool.execution or {}).get("parameters")
    for path, node in _arguments(root, ()):
        if path[0] in tool.bind:
            continue
        placement = placements.get(path[0]) if isinstance(placements, dict) and len(path) == 1 else None
        wire_name = str(placement.get("name") or path[-1]) if isinstance(placement, dict) else path[-1]
        found.nodes[path] = node
        found.by_wire_name.setdefault(wire_name if len(path) == 1 else f"{path[0]}[{path[1]}]", path)
        kind = kind_of(wire_name) or (kind_of(" ".join(path)) if len(path) > 1 else None)
        if kind and _fits(kind, wire_name, node):
            found.by_kind.setdefault(kind, path)
    return found


def kind_of(name: str) -> str | None:
    words = spell_out(name[:100])
    return next((kind for kind, pattern in _PATTERNS if pattern.fullmatch(words)), None)


def given(args: Any, path: Path) -> Any:
    for step in path:
        args = args.get(step) if isinstance(args, dict) else None
    return args


def _arguments(node: SchemaNode, above: Path) -> Iterator[tuple[Path, SchemaNode]]:
    for name, each in node.properties.items():
        if not above and each.properties and _GROUPS.fullmatch(spell_out(name)):
            yield from _arguments(each, (name,))
        else:
            yield (*above, name), each


def _fits(kind: str, name: str, node: SchemaNode) -> bool:
    """`start`, `from` and `after` are as often dates, and `count` or `p` anything."""
    types = {*node.types, *(each for branch in node.branches for each in branch.types)}
    if node.get("format") in ("date", "date-time") or types & {"boolean", "object", "array"}:
        return False
    is_vague = name.lower() in ("start", "from", "p", "current", "count", "first", "rows", "top")
    return bool(types & {"integer", "number"}) or not is_vague
