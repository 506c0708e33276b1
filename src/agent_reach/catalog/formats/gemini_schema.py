"""JSON Schema as the small part of OpenAPI that Gemini takes: no references, one type, and enums of text.

What cannot be said that way is asked for as text, which the repair turns back into the value.
"""

from typing import Any

from agent_reach.catalog.formats.schemas import merged
from agent_reach.core.jsontext import as_text

MAX_DEPTH = 8
#: References are written out in full, which could otherwise grow without bound.
MAX_NODES = 600
_KEPT = {
    "string": ("minLength", "maxLength", "pattern"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "array": ("minItems", "maxItems"),
}


def gemini_schema(root: dict[str, Any]) -> dict[str, Any]:
    """The deepest translation that stays within the bound."""
    for depth in range(MAX_DEPTH, 1, -1):
        try:
            return _SchemaConverter(root, depth, MAX_NODES).of(root, ())
        except OverflowError:
            continue
    return _SchemaConverter(root, 1, float("inf")).of(root, ())


class _SchemaConverter:
    """One attempt to convert a schema within a depth. It raises OverflowError past its budget of nodes."""

    def __init__(self, root: dict[str, Any], depth: int, budget: float) -> None:
        self._root = root
        self._depth = depth
        self._budget = budget

    def of(self, schema: Any, inside: tuple[int, ...]) -> dict[str, Any]:
        """`inside` are the schemas that are being written out around this one."""
        self._budget -= 1
        if self._budget < 0:
            raise OverflowError
        whole = merged(schema, self._root)
        too_deep = len(inside) >= self._depth + self._is_shallow(whole) or id(schema) in inside
        inside = (*inside, id(schema))
        options = _options(whole)
        nullable = any(merged(each, self._root).get("type") == "null" for each in options)
        options = [each for each in options if merged(each, self._root).get("type") != "null"]
        if options and not too_deep:
            translated = [self.of(each, inside) for each in options]
            result: dict[str, Any] = translated[0] if len(translated) == 1 else {"anyOf": translated}
        else:
            result = self._single(whole, inside, too_deep)
        if whole.get("description") and whole["description"] not in result.get("description", ""):
            result["description"] = f"{whole['description']} {result.get('description', '')}".strip()
        return {**result, "nullable": True} if nullable else result

    def _is_shallow(self, whole: dict[str, Any]) -> bool:
        return "properties" not in whole and "items" not in whole

    def _single(self, whole: dict[str, Any], inside: tuple[int, ...], too_deep: bool) -> dict[str, Any]:
        values = [whole["const"]] if "const" in whole else whole.get("enum")
        if values and (texts := [as_text(value) for value in values if value not in (None, "")]):
            return {"type": "string", "enum": texts}
        kind = whole.get("type") or ("object" if "properties" in whole else "array" if "items" in whole else "string")
        if kind == "object" and whole.get("properties") and not too_deep:
            properties = {name: self.of(each, inside) for name, each in whole["properties"].items()}
            required = [name for name in whole.get("required", ()) if name in properties]
            return {"type": kind, "properties": properties, **({"required": required} if required else {})}
        if kind not in ("string", "integer", "number", "boolean") and (kind != "array" or too_deep):
            return {"type": "string", "description": "(as JSON text)"}
        result = {"type": kind, **{key: whole[key] for key in _KEPT.get(kind, ()) if key in whole}}
        if kind == "array":
            result["items"] = self.of(whole.get("items"), inside)
        elif whole.get("format") == "date-time":
            result["format"] = "date-time"
        elif kind == "string" and "format" in whole:
            result["description"] = f"({whole['format']})"
        return result


def _options(whole: dict[str, Any]) -> list[Any]:
    """The alternatives of a union or of a list of types, each with what they have in common."""
    common = {key: value for key, value in whole.items() if key not in ("anyOf", "oneOf", "description")}
    if isinstance(whole.get("type"), list):
        return [{**whole, "type": kind, "description": ""} for kind in whole["type"]]
    branches = whole.get("anyOf") or whole.get("oneOf") or []
    return [{"allOf": [each, common]} for each in branches]
