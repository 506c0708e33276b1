"""Lets a schema take null wherever null is a value of its own: under `nullable: true`, and in a merge patch."""

from collections.abc import Collection
from typing import Any

_MAPS = {"properties", "patternProperties", "$defs", "definitions"}
_PARTS = {"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "then", "else"}


def with_nullable(schema: dict[str, Any]) -> dict[str, Any]:
    """With OpenAPI 3.0's `nullable` in each of its parts said as JSON Schema says it."""
    widened = dict(schema)
    for key in _PARTS & schema.keys():
        widened[key] = _widened(schema[key])
    for key in _MAPS & schema.keys():
        if isinstance(schema[key], dict):
            widened[key] = {name: _widened(each) for name, each in schema[key].items()}
    return widened


def _widened(part: Any) -> Any:
    if isinstance(part, list):
        return [_widened(each) for each in part]
    if not isinstance(part, dict):
        return part
    return _or_null(with_nullable(part)) if part.get("nullable") is True else with_nullable(part)


def as_merge_patch(schema: dict[str, Any], fields: Collection[str]) -> dict[str, Any]:
    """Null removes any of `fields` that is not required, and any such member of an object within them."""
    patch = _removable(schema)
    kept = {name: each for name, each in schema.get("properties", {}).items() if name not in fields}
    return {**patch, "properties": {**patch.get("properties", {}), **kept}} if kept else patch


def _removable(schema: Any) -> Any:
    """A list is replaced whole, so its items stay as they are."""
    if not isinstance(schema, dict):
        return schema
    patch = dict(schema)
    for key in {"allOf", "anyOf", "oneOf"} & schema.keys():
        patch[key] = [_removable(each) for each in schema[key]]
    for key in {"$defs", "definitions", "properties"} & schema.keys():
        patch[key] = {name: _removable(each) for name, each in schema[key].items()}
    for name in patch.get("properties", {}).keys() - set(schema.get("required", ())):
        patch["properties"][name] = _or_null(patch["properties"][name])
    if isinstance(schema.get("additionalProperties"), dict):
        patch["additionalProperties"] = _or_null(_removable(schema["additionalProperties"]))
    return patch


def _or_null(schema: Any) -> Any:
    if not isinstance(schema, dict) or {"type": "null"} in schema.get("anyOf", ()):
        return schema
    if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"}:
        outer = {key: schema[key] for key in ("description", "default", "x-aliases") if key in schema}
        return {**outer, "anyOf": [schema, {"type": "null"}]}
    widened = dict(schema)
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        widened["type"] = types if "null" in types else [*types, "null"]
    if None not in schema.get("enum", [None]):
        widened["enum"] = [*schema["enum"], None]
    return widened
