"""The validation library as the gateway sets it up, and its errors as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import islice
from typing import Any
from urllib.parse import quote

import jsonschema_rs

from agent_reach.core.jsontext import MAX_DIGITS, encode_sorted

Pointer = tuple[str | int, ...]
MAX_ERRORS = 50
#: The rule of a violation where a pattern backtracked too much to give a verdict.
GAVE_UP = "pattern_too_costly"
_ROOT = "urn:agent-reach:schema"
_ALL_DIGITS = Context(prec=MAX_DIGITS)


@dataclass(frozen=True, slots=True)
class Violation:
    """One rule that a value breaks."""

    rule: str
    path: Pointer
    #: What the rule asks for. A union has its branches' violations in `context`.
    facts: dict[str, Any]


class UniqueItems:
    """`uniqueItems` in linear time. The library compares each pair of numbers that round to the same float."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        self._is_required = value is True

    def validate(self, instance: Any) -> None:
        if self._is_required and isinstance(instance, list | tuple):
            # As text, since a caller can choose integers that have the same hash.
            distinct = {encode_sorted(_comparable(item)) for item in instance}
            if len(distinct) < len(instance):
                raise ValueError("an item is repeated")


def _comparable(value: Any) -> Any:
    """A copy in which equal numbers are written alike."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    if isinstance(value, float | Decimal):
        exact = Decimal(str(value))
        return int(exact) if exact == exact.to_integral_value() else exact.normalize(_ALL_DIGITS)
    return value


def registry_of(document: dict[str, Any]) -> jsonschema_rs.Registry:
    return jsonschema_rs.Registry([(_ROOT, document)])


def referring_to(pointers: Iterable[Pointer]) -> dict[str, Any]:
    """A schema that holds where all these parts of a registry's document do."""
    steps = ["".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in each) for each in pointers]
    return {"allOf": [{"$ref": f"{_ROOT}#{quote(each)}"} for each in steps]}


def compile_schema(
    document: dict[str, Any], registry: jsonschema_rs.Registry | None = None, backtrack_limit: int | None = None
) -> jsonschema_rs.Validator:
    """Past the limit on backtracking a value is invalid, also under `not`."""
    return jsonschema_rs.validator_for(
        document,
        validate_formats=True,
        offline=True,
        registry=registry,
        keywords={"uniqueItems": UniqueItems},
        pattern_options=jsonschema_rs.FancyRegexOptions(backtrack_limit) if backtrack_limit else None,
    )


def violations(errors: Iterable[jsonschema_rs.ValidationError]) -> list[Violation]:
    """The first MAX_ERRORS."""
    found = []
    for error in islice(errors, MAX_ERRORS):
        facts = error.kind.as_dict()
        if "context" in facts:
            facts["context"] = [violations(branch) for branch in facts["context"]]
        if "error" in facts:  # of `propertyNames`, whose own error could not leave a worker
            facts["error"] = str(facts["error"])
        gave_up = isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded)
        found.append(Violation(GAVE_UP if gave_up else error.kind.name, tuple(error.instance_path), facts))
    return found
