"""Estimates the longest that the validator may take over a value. It holds the GIL for all that time.

The costs are nanoseconds for each byte of the value's JSON, measured on the slowest values found for each keyword.
"""

import re
from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple, Protocol

from agent_reach.arguments.engine import Pointer
from agent_reach.arguments.subschemas import HOLDERS, MAPS

#: The steps of backtracking for which the cost of a pattern holds.
QUICK_BACKTRACKS = 2000
_IN_PLACE = {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
#: Lookaround, an atomic group, a possessive quantifier or a backreference.
_BACKTRACKS = re.compile(r"\(\?(?:<?[=!]|[>(]|P[=>])|[*+?}]\+|\\[1-9kKGg]")
_COUNTED = re.compile(r"(\)?)\{(?:[0-9]*,)?([0-9]{1,9}),?\}")
#: A number that the validator may compare as a fraction of big integers.
_WIDE_NUMBER = re.compile(rb"[0-9](?:[0-9.]{15}|[eE])")


class Document(Protocol):
    """A schema whose parts can be looked up."""

    def at(self, pointer: Pointer) -> Any: ...

    def follow(self, reference: str) -> Pointer | None: ...


class Cost(NamedTuple):
    """Nanoseconds a byte: for any value, and for one without wide numbers."""

    worst: int = 0
    usual: int = 0
    #: How many subschemas may apply to one byte.
    parts: int = 0

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.worst + other.worst, self.usual + other.usual, self.parts + other.parts)

    def nanoseconds(self, encoded: bytes) -> int:
        return len(encoded) * (self.worst if _WIDE_NUMBER.search(encoded) else self.usual)


#: For a reference that is not followed, or a chain of them too long to follow.
_UNKNOWN = Cost(10_000, 10_000, 100)
_MAX_CHAIN = 100


class Costs:
    """The costs of one schema's parts."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._known: dict[tuple[Pointer, str | None], Cost] = {}

    def of(self, pointer: Pointer, member: str | None = None, above: tuple[Pointer, ...] = ()) -> Cost:
        """With `member`, the cost for just that member of an object."""
        if (pointer, member) not in self._known:
            if pointer in above:  # the validator remembers its verdicts in a recursive schema
                return Cost()
            if len(above) > _MAX_CHAIN:
                return _UNKNOWN
            self._known[pointer, member] = self._work_out(pointer, member, (*above, pointer))
        return self._known[pointer, member]

    def _work_out(self, pointer: Pointer, member: str | None, above: tuple[Pointer, ...]) -> Cost:
        part = self._document.at(pointer)
        if not isinstance(part, dict):
            return Cost()
        cost = _own_cost(part)
        for reference in (part[key] for key in _REFERENCES if isinstance(part.get(key), str)):
            target = self._document.follow(reference)
            cost = cost.plus(_UNKNOWN if target is None else self.of(target, member, above))
        properties = [Cost()]
        for keyword, *steps in _subschemas(part):
            place = (*pointer, keyword, *steps)
            if keyword != "properties":
                cost = cost.plus(self.of(place, member if keyword in _IN_PLACE else None, above))
            elif member in (None, *steps):
                properties.append(self.of(place, None, above))
        return cost.plus(Cost(*map(max, zip(*properties, strict=True))))  # a byte is in one property only


def may_backtrack(part: Any) -> bool:
    """Whether a pattern anywhere in this schema needs the engine that backtracks."""
    if isinstance(part, list):
        return any(map(may_backtrack, part))
    if not isinstance(part, dict):
        return False
    return any(map(_BACKTRACKS.search, _patterns(part))) or any(map(may_backtrack, part.values()))


def _subschemas(part: dict[str, Any]) -> Iterator[Pointer]:
    for keyword, value in part.items():
        if keyword in HOLDERS:
            yield from ((keyword, at) for at in range(len(value))) if isinstance(value, list) else [(keyword,)]
        elif keyword in MAPS and keyword not in ("$defs", "definitions") and isinstance(value, dict):
            yield from ((keyword, name) for name in value)


def _patterns(part: dict[str, Any]) -> list[str]:
    of_names = part.get("patternProperties")
    patterns = [part.get("pattern"), *(of_names if isinstance(of_names, dict) else ())]
    return [each for each in patterns if isinstance(each, str)]


def _own_cost(part: dict[str, Any]) -> Cost:
    usual = 4 + sum(map(_pattern_cost, _patterns(part)))
    if "format" in part or "contentMediaType" in part:
        usual += 100
    if "multipleOf" in part:
        usual += 1000
    enum = part.get("enum")
    options = [*(enum if isinstance(enum, list) else ()), *([part["const"]] if "const" in part else ())]
    compared = sum(not isinstance(option, str | bool | None) for option in options)
    bounds = sum(key in part for key in _BOUNDS)
    usual += 10 * (compared + bounds)
    return Cost(usual + 1000 * (compared + bounds) + 5000 * ("multipleOf" in part), usual, 1)


def _pattern_cost(pattern: str) -> int:
    """An automaton's time grows with its states, and a counted repetition multiplies those."""
    counts = [(bool(of_group), int(count)) for of_group, count in _COUNTED.findall(pattern)]
    states = len(pattern) + sum(count for of_group, count in counts if not of_group)
    states *= prod(count or 1 for of_group, count in counts if of_group)
    return 10 * states + (5 * QUICK_BACKTRACKS if _BACKTRACKS.search(pattern) else 0)
