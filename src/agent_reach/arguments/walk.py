"""The one schema-directed walk that repairs a value."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from agent_reach.arguments import plain_text
from agent_reach.arguments.formats import reformat, region_of
from agent_reach.arguments.readings import READERS, enum_matches, is_null_word, may_be_one_or_many, names_option
from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.budget import check_budget
from agent_reach.core.jsontext import MAX_DEPTH, dumps

Path = tuple[str | int, ...]
MAX_EXACT_FLOAT = 2**53
#: A repair costs up to a thousand times what validation does, and other calls wait meanwhile.
MAX_REPAIRS = 20_000
#: Defaults, and whole numbers such as 5.0, cost little. But each is a record, which is stored with the call.
MAX_SMALL_REPAIRS = 100_000


class TooManyRepairs(Exception):
    """One set of arguments needs too many repairs. Its argument is the limit."""


def show_path(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def is_within(path: str, name: str) -> bool:
    """Whether a shown path is that name, or leads into it."""
    return path == name or path.startswith((f"{name}.", f"{name}["))


def leading_name(path: str, names: Iterable[str]) -> str | None:
    """The one of these names that a shown path leads into. A name may hold dots, so the longest wins."""
    return max((name for name in names if is_within(path, name)), key=len, default=None)


def repair_record(path: Path, before: Any, after: Any, kind: str | None = None) -> dict[str, Any]:
    """An item of `repairs`. A change of value has no `kind`; the others are `name`, `default` and `dropped`."""
    record = {"path": show_path(path), "from": before, "to": after}
    return {**record, "kind": kind} if kind else record


@dataclass(slots=True)
class RepairedValue:
    """A value after repair, with the repairs that were made in it and the problems that were found."""

    value: Any
    repairs: list[dict[str, Any]] = field(default_factory=list)
    #: What validation will not see: a sentence's key, the place, and what else the sentence names.
    problems: list[tuple[str, Path, str]] = field(default_factory=list)

    def take(self, part: "RepairedValue") -> Any:
        self.repairs += part.repairs
        self.problems += part.problems
        return part.value


class RepairWalk:
    """One pass of repair over one set of arguments, which it never changes in place."""

    def __init__(self, now: Callable[[], datetime]) -> None:
        self._now = now
        self._repairs_left = MAX_REPAIRS
        self._small_repairs_left = MAX_SMALL_REPAIRS
        # Without this, unions inside recursive schemas would cost exponential time.
        self._unions: dict[tuple[SchemaNode, Path, str], RepairedValue] = {}

    def repair(self, node: SchemaNode, value: Any, path: Path = ()) -> RepairedValue:
        """The value as the schema wants it, if it has exactly one valid reading. Otherwise, the best attempt."""
        check_budget()
        if len(path) > MAX_DEPTH:
            return RepairedValue(value)
        if node.branches:
            key = (node, path, dumps(value))
            if key not in self._unions:
                self._unions[key] = self._union(node, value, path)
            return self._unions[key]
        if isinstance(value, dict) and ("object" in node.types or not node.types):
            return self._object(node, value, path)
        if isinstance(value, list) and ("array" in node.types or not node.types):
            return self._array(node, value, path)
        if isinstance(value, str) and (formatted := self._formatted(node, value, path)):
            return formatted
        if not node.accepts(value):
            return self._reread(node, value, path)
        if type(value) in (float, Decimal) and "integer" in node.types:
            if type(value) is float and abs(value) >= MAX_EXACT_FLOAT:
                return RepairedValue(value, problems=[("inexact", path, "")])
            self._count_small_repair()
            return RepairedValue(int(value), [repair_record(path, value, int(value))])
        return RepairedValue(value)

    def _count_repair(self) -> None:
        self._repairs_left -= 1
        if self._repairs_left < 0:
            raise TooManyRepairs(MAX_REPAIRS)

    def _count_small_repair(self) -> None:
        self._small_repairs_left -= 1
        if self._small_repairs_left < 0:
            raise TooManyRepairs(MAX_SMALL_REPAIRS)

    def _formatted(self, node: SchemaNode, text: str, path: Path) -> RepairedValue | None:
        """The validator takes any text for a phone, so a phone is judged here. The same holds for base64."""
        if node.get("contentEncoding") == "base64" and (base64 := plain_text.encoded(text)) is not None:
            self._count_repair()
            return RepairedValue(base64, [repair_record(path, text, base64)])
        phone = node.get("format") == "phone" and "string" in (node.types or ("string",))
        if not phone and node.accepts(text):
            return None
        proper = reformat(node, text, self._now)
        if proper != text and (proper or phone):  # other failures are counted when they are read again
            self._count_repair()
        if proper is not None:
            if proper != text and node.accepts(proper):
                return RepairedValue(proper, [repair_record(path, text, proper)])
            return None
        if phone and is_null_word(text) and node.accepts(None):
            return RepairedValue(None, [repair_record(path, text, None)])
        if phone and node.accepts(text):
            return RepairedValue(text, problems=[("bad_phone", path, region_of(node))])
        return None

    def _reread(self, node: SchemaNode, value: Any, path: Path) -> RepairedValue:
        self._count_repair()
        if _has_two_readings(node, value):
            return RepairedValue(value)
        if is_null_word(value) and node.accepts(None):
            return RepairedValue(None, [repair_record(path, value, None)])
        if options := enum_matches(node, value):
            return _choose(
                node, value, [RepairedValue(option, [repair_record(path, value, option)]) for option in options]
            )
        tried = []
        for readings in self._readings(node, value):
            repaired = [self._reading(node, value, reading, path) for reading in readings]
            tried += [each for each in repaired if node.accepts(each.value)][:1] or repaired[:1]
        return _choose(node, value, tried)

    def _readings(self, node: SchemaNode, value: Any) -> Iterator[Iterator[Any]]:
        """For each type that the node allows, what the value could mean."""
        numeric_enum = not node.types and any(type(option) in (int, float, Decimal) for option in node.options or ())
        for name in ("number",) if numeric_enum else node.types:
            if name in READERS:
                yield READERS[name](value, node)

    def _reading(self, node: SchemaNode, value: Any, reading: Any, path: Path) -> RepairedValue:
        inner = self.repair(node, reading, path) if isinstance(reading, dict | list | str) else RepairedValue(reading)
        return RepairedValue(inner.value, [repair_record(path, value, inner.value)], inner.problems)

    def _union(self, node: SchemaNode, value: Any, path: Path) -> RepairedValue:
        # At the top, a name that no branch lists is a mistake even though the schema accepts it.
        if node.accepts(value) and (path or is_open(node) or all(map(node.names, value))):
            repaired = self._fitting(node, value, path)
            return repaired if node.accepts(repaired.value) else RepairedValue(value)
        if _has_two_readings(node, value):
            return RepairedValue(value)
        if is_null_word(value) and node.accepts(None):
            return RepairedValue(None, [repair_record(path, value, None)])
        tried = [self.repair(branch, value, path) for branch in node.branches]
        return _choose(node, value, [each for each in tried if each.repairs])

    def _fitting(self, node: SchemaNode, value: Any, path: Path) -> RepairedValue:
        """For a value that the validator accepts, which may only seem to fit: any text passes for a phone."""
        fitting = [self.repair(branch, value, path) for branch in node.branches if branch.accepts(value)]
        sound = [each for each in fitting if not each.problems]
        if sound or not fitting:
            return sound[0] if len(sound) == 1 else RepairedValue(value)
        others = ((branch, self.repair(branch, value, path)) for branch in node.branches)
        sound = [each for branch, each in others if not each.problems and branch.accepts(each.value)]
        return sound[0] if len(sound) == 1 else fitting[0]

    def _array(self, node: SchemaNode, items: list[Any], path: Path) -> RepairedValue:
        repaired = RepairedValue([])
        for index, item in enumerate(items):
            child = node.item(index)
            repaired.value.append(repaired.take(self.repair(child, item, (*path, index))) if child else item)
        return repaired

    def _object(self, node: SchemaNode, given: dict[str, Any], path: Path) -> RepairedValue:
        repaired = RepairedValue({})
        for name, item in self._renamed(node, given, path, repaired).items():
            child = node.member(name)
            if child and name not in node.required and _means_absent(child, item, name in node.properties):
                repaired.repairs.append(repair_record((*path, name), item, None, "dropped"))
            else:
                repaired.value[name] = repaired.take(self.repair(child, item, (*path, name))) if child else item
        missing = {name: value for name, value in node.defaults.items() if name not in repaired.value}
        for name, default in missing.items():
            # A default goes through the walk as well, so that a second repair finds nothing to do.
            filled = {
                **repaired.value,
                name: self.repair(node.properties[name], deepcopy(default), (*path, name)).value,
            }
            if node.accepts(filled) or not node.accepts(repaired.value):
                self._count_small_repair()
                repaired.value = filled
                repaired.repairs.append(repair_record((*path, name), None, filled[name], "default"))
        return repaired

    def _renamed(self, node: SchemaNode, given: dict[str, Any], path: Path, repaired: RepairedValue) -> dict[str, Any]:
        """An extra key of a valid object may be meant as it is, so only a declared alias renames it."""
        if all(name in node.properties for name in given):
            return given
        extras_allowed = bool(path) or is_open(node)
        aliases_only = extras_allowed and node.accepts(given)
        renamed: dict[str, Any] = {}
        for name, item in given.items():
            check_budget()
            meant = () if node.names(name) else node.meant_by(name, aliases_only)
            proper = next(iter(meant)) if len(meant) == 1 else name
            if proper != name:
                other = given.get(proper, renamed.get(proper, item))
                if other is not item and (other != item or dumps(other) != dumps(item)):
                    repaired.problems.append(("given_twice", (*path, proper), name))
                    continue
                repaired.repairs.append(repair_record((*path, proper), name, proper, "name"))
            renamed[proper] = item
        return renamed


def is_open(node: SchemaNode) -> bool:
    """Whether the top of a schema takes names that it does not list."""
    if node.get("additionalProperties", False) is not False:
        return True
    return node.get("properties") is None and (not node.branches or any(map(is_open, node.branches)))


def _means_absent(node: SchemaNode, value: Any, is_declared: bool) -> bool:
    """Whether it is null or empty text that the schema does not take, which models write for "no value"."""
    if value is None:
        return not node.accepts(None)
    is_blank = is_declared and isinstance(value, str) and not value.strip()
    return is_blank and (node.get("format") == "phone" or not (node.accepts(value) or names_option(node, value)))


def _has_two_readings(node: SchemaNode, value: Any) -> bool:
    """Whether a value is ambiguous across types: "None" as null or an option, "100,200" as one or two."""
    return may_be_one_or_many(node, value) or (is_null_word(value) and node.accepts(None) and names_option(node, value))


def _choose(node: SchemaNode, value: Any, tried: list[RepairedValue]) -> RepairedValue:
    """The one valid reading. With none, the only attempt is kept, since its errors are the more exact."""
    valid = {dumps(each.value): each for each in reversed(tried) if node.accepts(each.value)}
    # "5" is 5 rather than [5], where both are allowed.
    unwrapped = [each for each in valid.values() if isinstance(value, list) or not _is_lone_item(each.value)]
    best = unwrapped or list(valid.values()) or tried
    return best[0] if len(best) == 1 else RepairedValue(value)


def _is_lone_item(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1
