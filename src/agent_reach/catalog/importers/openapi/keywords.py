"""The keywords of one schema that hold no other schema, mended into JSON Schema 2020-12."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from agent_reach.arguments.schema import TYPES, Schema
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import as_text

FILE_HINT = "A file's text, or its bytes as a data: URL."
MAX_DESCRIPTION = 600
_OTHER_TYPES = {
    **dict.fromkeys(["int", "long", "int32", "int64"], "integer"),
    **dict.fromkeys(["float", "double", "decimal"], "number"),
    **dict.fromkeys(["file", "text", "str", "date", "datetime", "date-time"], "string"),
    "bool": "boolean",
    "list": "array",
}
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
#: Documents use the other formats too loosely to hold a call to them.
_FORMATS = ("date", "date-time", "email", "uuid")


def is_file(raw: dict[str, Any]) -> bool:
    return (
        raw.get("type") == "file"
        or "binary" in (raw.get("format"), raw.get("contentEncoding"))
        or ("contentMediaType" in raw and "contentEncoding" not in raw)
    )


def plain_keywords(raw: dict[str, Any], warn: Callable[[str], None]) -> dict[str, Any]:
    """A `default` is only told of, since the other system applies its own."""
    schema: dict[str, Any] = {}
    if types := _types(raw):
        schema["type"] = types[0] if len(types) == 1 else types
    notes = [str(raw.get("description") or "").strip()[:MAX_DESCRIPTION], FILE_HINT * is_file(raw)]
    if description := " ".join(filter(None, notes)):
        schema["description"] = description
    if isinstance(raw.get("enum"), list) and raw["enum"] and types != ["array"]:
        schema["enum"] = [as_text(each) if types == ["string"] and each is not None else each for each in raw["enum"]]
    schema |= {key: raw[key] for key in ("const", "x-aliases", "x-labels") if key in raw}
    schema |= {key: raw[key] for key in _COUNTS if type(raw.get(key)) is int and raw[key] >= 0}
    schema |= _bounds(raw)
    if raw.get("format") in _FORMATS:
        schema["format"] = raw["format"]
    if raw.get("uniqueItems") is True:
        schema["uniqueItems"] = True
    if isinstance(pattern := raw.get("pattern"), str):
        if usable := _usable(pattern):
            schema["pattern"] = usable
        else:
            warn(f"the pattern {pattern} is not valid, so it is not checked")
    return schema


def _types(raw: dict[str, Any]) -> list[str]:
    given = raw["type"] if isinstance(raw.get("type"), list) else [raw["type"]] if raw.get("type") else []
    names = ("null" if each is None else str(each).lower() for each in given)
    return list(dict.fromkeys(name for each in names if (name := _OTHER_TYPES.get(each, each)) in TYPES))


def _bounds(raw: dict[str, Any]) -> dict[str, Any]:
    keys = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
    bounds = {
        key: raw[key] for key in keys if type(raw.get(key)) in (int, float) and (key != "multipleOf" or raw[key] > 0)
    }
    for inclusive, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if raw.get(exclusive) is True and inclusive in bounds:
            bounds[exclusive] = bounds.pop(inclusive)
    return bounds


@lru_cache(maxsize=1024)
def _usable(pattern: str) -> str | None:
    if pattern.startswith("/^") and pattern.endswith("/"):  # as JavaScript writes one
        pattern = pattern[1:-1]
    try:
        Schema({"pattern": pattern})
    except ConfigError:
        return None
    return pattern
