"""A tool's schema within a size. Each part that is left out gives the `reach_schema` call that fetches it.

An outline has no references, and refuses nothing that the whole schema accepts. It grows from the top: required
parts before optional ones, and names and types before long descriptions.
"""

import heapq
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

from agent_reach.arguments.subschemas import noted
from agent_reach.arguments.walk import leading_name
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.schemas import merged
from agent_reach.core.jsontext import dumps
from agent_reach.core.names import fold, spell_out
from agent_reach.core.text import cut

SCHEMA_TOOL = "reach_schema"
#: Characters of a description in a part's brief form. A shorter one is tried when the top level does not fit.
_BRIEF_TEXTS = (140, 60, 0)
#: Keywords that are longer than this together, such as a large `enum`, are left out of the brief form.
_BRIEF_KEYWORDS = 300
#: How far to look through arrays and nullable unions, which add no step to a path.
_MAX_WRAPPERS = 4
#: A long description is restored only after the parts that are this many times as far from the top are opened.
_TEXT_DELAY = 2.5
_MAPS = ("properties", "patternProperties")
_LISTS = ("anyOf", "prefixItems")
_SINGLES = ("items", "additionalProperties")
_NOT_KEPT = {*_MAPS, *_LISTS, "oneOf", "description", "$defs", "definitions", "$id", "$anchor", "$schema"}
_NOT_KEPT |= {"unevaluatedProperties", "unevaluatedItems", "discriminator"}


def size_of(value: Any) -> int:
    """Its bytes in the longest way in which JSON is usually written: with spaces, and in ASCII."""
    return len(json.dumps(value, default=str))


def schema_call(tool: CompiledTool, path: str = "", offset: int = 0) -> str:
    args = {"tool": tool.tool.name, "path": path, "offset": offset}
    return f"{SCHEMA_TOOL} {dumps({name: value for name, value in args.items() if value})}"


def more_of(tool: CompiledTool, path: str = "") -> str:
    """What ends a text that is cut, or stands for a part that is left out."""
    return tool.say("schema_more", call=schema_call(tool, path))


@dataclass(eq=False)
class SchemaPart:
    """One place in a tool's schema. It is shown in brief until it is opened."""

    tool: CompiledTool
    root: dict[str, Any]
    raw: Any
    path: str = ""
    parent: "SchemaPart | None" = None
    is_required: bool = False
    is_open: bool = False
    #: How much of its description is shown, if not all.
    text_chars: int | None = _BRIEF_TEXTS[0]
    #: The properties that are left out altogether.
    dropped: set[str] = field(default_factory=set)

    @cached_property
    def schema(self) -> dict[str, Any]:
        return merged(self.raw, self.root)

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """Those that hold no part and no reference."""
        schema = self.schema
        own = {key: each for key, each in schema.items() if key not in _NOT_KEPT}
        own = {key: each for key, each in own.items() if not (key in _SINGLES and isinstance(each, dict))}
        if any(isinstance(each, dict | list) and '"$ref"' in dumps(each) for each in own.values()):
            own = {key: each for key, each in own.items() if '"$ref"' not in dumps(each)}
            own = {key: each for key, each in own.items() if key not in ("if", "then", "else")}
        return own

    @cached_property
    def children(self) -> dict[tuple[str, Any], "SchemaPart"]:
        """By their keyword, and their name or index under it."""
        schema = self.schema
        found = {}
        for name, each in schema.get("properties", {}).items():
            found["properties", name] = self._child(each, name, name in schema.get("required", ()))
        for pattern, each in schema.get("patternProperties", {}).items():
            found["patternProperties", pattern] = self._child(each, pattern)
        for keyword, step in zip(_SINGLES, ("", "*"), strict=True):
            if isinstance(schema.get(keyword), dict):
                found[keyword, None] = self._child(schema[keyword], step)
        branches = schema.get("anyOf") or schema.get("oneOf") or []  # branches in brief may overlap, so never oneOf
        is_nullable = sum(each != {"type": "null"} for each in branches) == 1
        for index, each in enumerate(branches):
            found["anyOf", index] = self._child(each, "" if is_nullable else str(index))
        for index, each in enumerate(schema.get("prefixItems", ())):
            found["prefixItems", index] = self._child(each, str(index))
        return found

    def _child(self, raw: Any, step: str, is_required: bool = False) -> "SchemaPart":
        path = ".".join(filter(None, [self.path, step]))
        return SchemaPart(self.tool, self.root, raw, path, self, is_required)

    @cached_property
    def is_recursive(self) -> bool:
        reference = isinstance(self.raw, dict) and self.raw.get("$ref")
        outer = self.parent
        while outer and isinstance(self.raw, dict):
            if outer.raw is self.raw or (reference and outer.raw.get("$ref") == reference):
                return True
            outer = outer.parent
        return False

    @cached_property
    def is_simple(self) -> bool:
        """Whether its brief form has all its keywords."""
        if size_of(self.keywords) > _BRIEF_KEYWORDS:
            return False
        if self.is_recursive or len(self.children) > 2:
            return False
        return all(each.path == self.path and each.is_simple for each in self.children.values())

    def unwrapped(self, depth: int = _MAX_WRAPPERS) -> Iterator["SchemaPart"]:
        """Itself, and the parts that share its path: an array's items, and what a nullable union holds."""
        yield self
        for child in self.children.values():
            if depth and child.path == self.path:
                yield from child.unwrapped(depth - 1)

    def written(self, *, hints: bool = True) -> Any:
        """Without `hints`, a part in brief ends in an ellipsis alone."""
        if isinstance(self.raw, bool):
            return self.raw
        text = str(self.schema.get("description") or "")
        if self.text_chars is not None:
            # Its own name begins the text, and is all that explains a substitute.
            own_name = self.tool.stand_ins.get(self.path)
            text = cut(text, max(self.text_chars, len(own_name) + 1 if own_name else 0))
        if self.is_open or self.is_simple:
            written = self._with_children(hints)
        else:
            written = self._type_alone()
            text = f"{text} {more_of(self.tool, self.path)}".strip() if hints else text or "…"
        return {**written, "description": text} if text else written

    def _with_children(self, hints: bool) -> dict[str, Any]:
        written = dict(self.keywords)
        for (keyword, key), child in self.children.items():
            if keyword in _SINGLES:
                written[keyword] = child.written(hints=hints)
            elif keyword in _LISTS:
                written.setdefault(keyword, []).append(child.written(hints=hints))
            elif key not in self.dropped:
                written.setdefault(keyword, {})[key] = child.written(hints=hints)
        return written

    def _type_alone(self) -> dict[str, Any]:
        written: dict[str, Any] = {key: self.schema[key] for key in ("type", "required") if key in self.schema}
        if size_of(written) > _BRIEF_KEYWORDS:
            written.pop("required", None)
        if (items := self.children.get(("items", None))) and "prefixItems" not in self.schema:
            written["items"] = {key: items.schema[key] for key in ("type",) if key in items.schema}
        return written


def outline(tool: CompiledTool, schema: dict[str, Any], limit: int) -> dict[str, Any]:
    """`schema` is one object at the top, as `flat_schema` gives. The result's `size_of` is at most `limit`."""
    top = SchemaPart(tool, schema, schema, is_open=True)
    note = tool.say("schema_shortened", call=schema_call(tool))
    room = limit - size_of(note) - 80  # for the keys below, and a count
    hints = _fit_top_level(top, room)
    if hints and not top.dropped:
        _grow(top, room)
    elif not top.dropped:
        _grow_texts(top, room)
    written = {"type": "object", "properties": {}, **top.written(hints=hints)}
    if top.dropped:
        named = f" ({', '.join(name for name in schema['properties'] if name in top.dropped)})"
        names = named if size_of(written) + size_of(named) <= room else ""
        note = tool.say("more_arguments", count=len(top.dropped), names=names, call=schema_call(tool))
        written.pop("additionalProperties", None)
    return noted(written, note)


def part_outline(part: SchemaPart, limit: int) -> Any:
    """As much of a part as fits. Its own keywords and the names in it are always there, even beyond `limit`."""
    part.parent = None  # so that a part which holds itself can be opened once more
    for each in part.unwrapped():
        each.is_open = True
        each.text_chars = None
    _grow(part, limit)
    return part.written()


def find_part(tool: CompiledTool, schema: dict[str, Any], path: str) -> tuple[SchemaPart, str]:
    """Follows names joined by dots as far as they lead. Gives that part, and the rest of the path."""
    part = SchemaPart(tool, schema, schema)
    while path:
        steps = named_parts(part)
        name = leading_name(path, steps)
        if name is None:
            break
        part = steps[name]
        path = re.sub(r"^(?:\[\d*\])*\.?", "", path[len(name) :])
    return part, path


def named_parts(part: SchemaPart) -> dict[str, SchemaPart]:
    """The parts one step below, and the properties of its alternatives, each by its step."""
    below = [(key, child) for each in part.unwrapped() for key, child in each.children.items()]
    branches = [child for (keyword, _), child in below if keyword == "anyOf" and child.path != part.path]
    below += [
        (key, child) for branch in branches for each in branch.unwrapped() for key, child in each.children.items()
    ]
    named: dict[str, SchemaPart] = {}
    for (keyword, key), child in below:
        if keyword != "items" and child.path != part.path:
            named.setdefault("*" if key is None else str(key), child)
    return named


def _fit_top_level(top: SchemaPart, room: int) -> bool:
    """Shortens the top level until it fits, and drops arguments last. Returns whether there is room for hints."""
    top.keywords = {
        key: each for key, each in top.keywords.items() if key == "required" or size_of(each) <= _BRIEF_KEYWORDS
    }
    parts = [each for child in top.children.values() for each in child.unwrapped()]
    for hints in (True, False):
        for chars in _BRIEF_TEXTS:
            for each in (top, *parts):
                each.text_chars = chars
            if size_of(top.written(hints=hints)) <= room:
                return hints
    arguments = {key: child for (keyword, key), child in top.children.items() if keyword == "properties"}
    top.children = {("properties", name): child for name, child in arguments.items()}
    top.keywords = {key: top.keywords[key] for key in ("required",) if key in top.keywords}
    if size_of(top.keywords) > room // 2:
        top.keywords = {}
    room -= size_of(top.keywords)
    names_fit = size_of(list(arguments)) < room - 100  # then those that are dropped are at least named
    room -= size_of(list(arguments)) + 50 if names_fit else 0
    # A plain name, such as `state`, is asked for more often than `end_date_lte`.
    for name in sorted(arguments, key=lambda name: (not arguments[name].is_required, len(spell_out(name).split()))):
        cost = size_of({name: arguments[name].written(hints=False)}) - (size_of(name) if names_fit else 0)
        if cost <= room:
            room -= cost
        else:
            top.dropped.add(name)
    return False


def _grow_texts(top: SchemaPart, limit: int) -> None:
    """Gives what room is left to the arguments' descriptions, where there is none for hints."""
    room = limit - size_of(top.written(hints=False))
    for part in sorted(top.children.values(), key=lambda each: not each.is_required):
        before = size_of(part.written(hints=False))
        chars = part.text_chars
        part.text_chars = _BRIEF_TEXTS[0]
        cost = size_of(part.written(hints=False)) - before
        if cost <= room:
            room -= cost
        else:
            part.text_chars = chars


def _grow(top: SchemaPart, limit: int) -> None:
    """Opens parts and restores descriptions, those nearest the top first, while they fit."""
    room = limit - size_of(top.written())
    subject = fold(top.tool.tool.name)
    order = count()
    queue: list[tuple[float, int, SchemaPart, bool]] = []

    def offer(part: SchemaPart, distance: float) -> None:
        if part.text_chars is not None and len(str(part.schema.get("description") or "")) > part.text_chars:
            heapq.heappush(queue, (_TEXT_DELAY * distance, next(order), part, False))
        if part.is_open or part.is_simple:
            offer_children(part, distance)
        elif not part.is_recursive:
            heapq.heappush(queue, (distance, next(order), part, True))

    def offer_children(part: SchemaPart, distance: float) -> None:
        for child in part.children.values():
            is_subject = fold(child.path).removesuffix("s") in subject  # as `orders` is of `read_orders`
            step = 1 if child.is_required or is_subject else 2
            offer(child, distance if child.path == part.path else distance + step)

    offer(top, 0)
    while queue and room > 0:
        distance, _, part, is_opening = heapq.heappop(queue)
        before = size_of(part.written())
        was = (part.is_open, part.text_chars)
        if is_opening:
            part.is_open = True
        else:
            part.text_chars = None
        cost = size_of(part.written()) - before
        if cost > room:
            part.is_open, part.text_chars = was
            continue
        room -= cost
        if is_opening:
            offer_children(part, distance)
