"""Validates a value in this process if that is sure to be quick, and otherwise in a worker process.

The library holds the GIL and cannot be interrupted, so a thread would not keep it from stalling other calls.
"""

from functools import cached_property, reduce
from typing import Any

import jsonschema_rs

from agent_reach.arguments.cost import QUICK_BACKTRACKS, Cost, Costs, may_backtrack
from agent_reach.arguments.engine import (
    GAVE_UP,
    Pointer,
    Violation,
    compile_schema,
    referring_to,
    registry_of,
    violations,
)
from agent_reach.core.budget import BUDGET, LoopBudget, NeedsThread, ThreadBudget
from agent_reach.core.jsontext import decode, encode
from agent_reach.core.packed import unpacked

#: The longest estimate for a validation in this process.
MAX_QUICK_NS = 25_000_000
#: What listing errors adds for each byte of a value and each subschema that applies. Each error also copies its rule.
_EXPLAINING_NS = 1500
_MAX_MEMBERS = 100


class CompiledDocument:
    """What the validators of one schema's parts share."""

    def __init__(self, document: dict[str, Any], costs: Costs) -> None:
        self.document = document
        self.costs = costs

    @cached_property
    def text(self) -> bytes:
        return encode(self.document)

    @cached_property
    def registry(self) -> jsonschema_rs.Registry:
        return registry_of(self.document)

    @cached_property
    def may_backtrack(self) -> bool:
        return may_backtrack(self.document)


class Validator:
    """Judges values by some parts of a schema. Under a budget, its methods may raise NeedsThread or TooCostly."""

    def __init__(self, shared: CompiledDocument, pointers: tuple[Pointer, ...]) -> None:
        self._shared = shared
        self._pointers = pointers
        self._unlimited = self._compile(None)

    def is_valid(self, value: Any) -> bool:
        budget = BUDGET.get()
        if budget is None:
            return _accepts(self._unlimited, value)
        budget.check()
        encoded = encode(value)
        if len(encoded) <= self._always_quick or self._nanoseconds(value, encoded) <= MAX_QUICK_NS:
            if _accepts(self._quick, value):
                return True
            if not self._shared.may_backtrack or _accepts(self._quick_negation, value):
                return False
        return bool(self._ask_worker(encoded, budget, explains=False))

    def violations(self, value: Any) -> list[Violation]:
        """The first of the rules that the value breaks."""
        budget = BUDGET.get()
        if budget is None:
            return violations(self._unlimited.iter_errors(value))
        budget.check()
        encoded = encode(value)
        listing = len(encoded) * (_EXPLAINING_NS * self._cost(None).parts + len(self._shared.text))
        is_quick = self._nanoseconds(value, encoded) + listing <= MAX_QUICK_NS
        if is_quick and (not self._shared.may_backtrack or _accepts(self._quick_negation, value)):
            found = violations(self._quick.iter_errors(decode(encoded)))
            if not any(each.rule == GAVE_UP for each in found):
                return found
        return list(self._ask_worker(encoded, budget, explains=True))

    def is_always_quick(self, size: int) -> bool:
        """Whether any value of this many bytes can be judged with no budget."""
        return size <= self._always_quick and not self._shared.may_backtrack

    def _ask_worker(self, encoded: bytes, budget: LoopBudget | ThreadBudget, *, explains: bool) -> Any:
        if isinstance(budget, LoopBudget):
            raise NeedsThread
        from agent_reach.arguments.worker_pool import WORKERS

        return WORKERS.judge(self._shared.text, self._pointers, encoded, budget, explains=explains)

    def _nanoseconds(self, value: Any, encoded: bytes) -> int:
        """An object is estimated by its members too, so that a pattern on one does not make a long text slow."""
        whole = self._cost(None).nanoseconds(encoded)
        if whole <= MAX_QUICK_NS or not isinstance(value, dict) or len(value) > _MAX_MEMBERS:
            return whole
        declared = self._shared.text
        return sum(
            self._cost(name if encode(name) in declared else "").nanoseconds(encode({name: item}))
            for name, item in value.items()
        )

    def _cost(self, member: str | None) -> Cost:
        return reduce(Cost.plus, (self._shared.costs.of(pointer, member) for pointer in self._pointers))

    @cached_property
    def _always_quick(self) -> int:
        """The bytes up to which any value is quick."""
        return MAX_QUICK_NS // max(self._cost(None).worst, 1)

    @cached_property
    def _quick(self) -> jsonschema_rs.Validator:
        """It gives up on a pattern early. A value that it accepts is valid, but one that it refuses may be too."""
        return self._compile(QUICK_BACKTRACKS) if self._shared.may_backtrack else self._unlimited

    @cached_property
    def _quick_negation(self) -> jsonschema_rs.Validator:
        """A value that it accepts is surely invalid."""
        return compile_schema({"not": referring_to(self._pointers)}, self._shared.registry, QUICK_BACKTRACKS)

    def _compile(self, backtrack_limit: int | None) -> jsonschema_rs.Validator:
        if self._pointers == ((),):
            return compile_schema(self._shared.document, None, backtrack_limit)
        return compile_schema(referring_to(self._pointers), self._shared.registry, backtrack_limit)


def _accepts(validator: jsonschema_rs.Validator, value: Any) -> bool:
    try:
        return validator.is_valid(value)
    except ValueError:  # it reads only real lists and dicts
        return validator.is_valid(unpacked(value))
