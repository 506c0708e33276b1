"""Guesses which of a tool's arguments choose a page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.names import spell_out
from agent_reach.core.tool import Tool

Path = tuple[str, ...]
_KINDS = {
    "page": r"(?:current |cur )?page(?: ?(?:no|num|number|index))?|current|p|页码|当前页",
    "offset": r"(?:page )?offset|skip|start(?: at| index| row)?|first result|from|偏移量?",
    "size": r"(?:page ?)?(?:size|limit)|(?:\w+ )?per ?page|page ?len(?:gth)?|max(?: (?:results|items|keys|records))?"
    r"|count|top|take|first|rows|每页条数",
    "cursor": r"(?:next |start |page |after )?cursor|(?:next |starting )?(?:page|next|continuation|pagination) ?token"
    r"|continu(?:e|ation)|marker|(?:page )?after|scroll id|page info|skip ?token|next|游标",
    "after_id": r"starting after|(?:after|since|last) id",
    "before_id": r"ending before|before id",
}
_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _KINDS.items()]
_GROUPS = re.compile(r"pag(?:e|ing|ination|er)(?: info| request| params?)?|body|query|params|request|分页")
_NUMBER = re.compile("[0-9]{1,18}")
_FROM_ZERO = re.compile(
    r"\b(?:zero|0)[- ](?:based|indexed)|(?:start|begin)\w* (?:at|from|with) (?:0|zero)\b|first page is 0|从 ?0 ?开始",
    re.I,
)


@dataclass
class PagingArguments:
    """The arguments of one tool that choose a page. An argument may be a member of another."""

    #: The argument of each kind: `page`, `offset`, `size`, `cursor`, `after_id` and `before_id`.
    by_kind: dict[str, Path] = field(default_factory=dict)
    #: Every argument, by the name that it has in a request.
    by_wire_name: dict[str, Path] = field(default_factory=dict)
    nodes: dict[Path, SchemaNode] = field(default_factory=dict)

    @cached_property
    def can_turn(self) -> bool:
        return bool(self.by_kind.keys() - {"size"})

    @cached_property
    def first_page(self) -> int:
        node = self.nodes.get(self.by_kind.get("page", ()))
        start = self._start_of("page")
        is_said = start is None and node and _FROM_ZERO.search(str(node.get("description", "")))
        return 0 if start == 0 or is_said else 1

    @cached_property
    def first_offset(self) -> int:
        return 1 if self._start_of("offset") == 1 else 0

    @cached_property
    def needs_cursor(self) -> bool:
        """Whether only a reply can give what turns a page. `after` and `marker` may take the id of a row instead."""
        return self.by_kind.keys() - {"size"} == {"cursor"} and self.by_kind["cursor"][-1] not in ("after", "marker")

    def given(self, kind: str, args: dict[str, Any]) -> Any:
        return given(args, self.by_kind[kind]) if kind in self.by_kind else None

    def size(self, args: dict[str, Any]) -> int | None:
        """The rows that a page was asked to have."""
        default = self.nodes[self.by_kind["size"]].get("default") if "size" in self.by_kind else None
        return self.number("size", args) or (default if isinstance(default, int) and default > 0 else None)

    def number(self, kind: str, args: dict[str, Any]) -> int | None:
        value = self.given(kind, args)
        return int(str(value)) if value is not None and _NUMBER.fullmatch(str(value)) else None

    def typed(self, path: Path, value: Any) -> Any:
        """The value as the argument takes it: a number, or text."""
        types = self.nodes[path].types
        if "string" in types:
            return str(value)
        return int(value) if re.fullmatch("[1-9][0-9]{0,17}|0", str(value)) else value

    def _start_of(self, kind: str) -> Any:
        node = self.nodes.get(self.by_kind.get(kind, ()))
        return node.get("default", node.get("minimum")) if node else None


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
        if wire_name == "first" and "max" in root.properties:  # the first row, and not the first so many
            kind = "offset"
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
    is_vague = name.lower() in ("start", "from", "p", "current", "count", "first", "rows", "top", "take", "max")
    return bool(types & {"integer", "number"}) or not is_vague
