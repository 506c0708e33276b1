"""Repairs the keywords of one schema into JSON Schema 2020-12. Keywords that hold subschemas are not handled here."""

import math
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

from agent_reach.arguments.schema import TYPES, Schema
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import as_text, decode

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
#: Documents use the other formats too loosely for them to be enforced.
_FORMATS = ("date", "date-time", "email", "uuid")


def is_file(raw: dict[str, Any]) -> bool:
    return (
        raw.get("type") == "file"
        or "binary" in (raw.get("format"), raw.get("contentEncoding"))
        or ("contentMediaType" in raw and "contentEncoding" not in raw)
    )


def secret_marks(raw: dict[str, Any]) -> dict[str, Any]:
    """The keywords by which the gateway knows to mask an argument."""
    marks: dict[str, Any] = {"format": "password"} if raw.get("format") == "password" else {}
    return {**marks, "writeOnly": True} if raw.get("writeOnly") in (True, "true") else marks


def plain_keywords(raw: dict[str, Any], warn: Callable[[str], None]) -> dict[str, Any]:
    """The keywords that hold no subschema. `default` is left out, since the other system applies its own."""
    schema: dict[str, Any] = {}
    if types := _types(raw):
        schema["type"] = types[0] if len(types) == 1 else types
    notes = [str(raw.get("description") or "").strip()[:MAX_DESCRIPTION], FILE_HINT if is_file(raw) else ""]
    if description := " ".join(filter(None, notes)):
        schema["description"] = description
    if isinstance(raw.get("enum"), list) and raw["enum"] and types != ["array"]:
        schema["enum"] = [_as_declared(each, types) for each in raw["enum"]]
    schema |= {key: raw[key] for key in ("const", "x-aliases", "x-labels") if key in raw}
    schema |= {key: int(count) for key in _COUNTS if (count := _number(raw.get(key))) is not None and count >= 0}
    schema |= _bounds(raw)
    if raw.get("format") in _FORMATS:
        schema["format"] = raw["format"]
    schema |= secret_marks(raw)
    if raw.get("uniqueItems") is True:
        schema["uniqueItems"] = True
    pattern = raw.get("pattern")
    if isinstance(pattern, str):
        if usable := _usable(pattern):
            schema["pattern"] = usable
        else:
            warn(f"the pattern {pattern} is not valid, so it is not checked")
    return schema


def _types(raw: dict[str, Any]) -> list[str]:
    given = raw["type"] if isinstance(raw.get("type"), list) else [raw["type"]] if raw.get("type") else []
    names = ("null" if each is None else str(each).lower() for each in given)
    standard = (_OTHER_TYPES.get(name, name) for name in names)
    return list(dict.fromkeys(name for name in standard if name in TYPES))


def _as_declared(value: Any, types: list[str]) -> Any:
    """Converts an enum value to the declared type: generators quote numbers, and YAML unquotes text."""
    if types == ["string"] and value is not None:
        return as_text(value)
    return _unquoted(value) if types and "string" not in types else value


def _unquoted(value: Any) -> Any:
    with suppress(ValueError):
        return decode(value.encode()) if isinstance(value, str) else value
    return value


def _number(value: Any) -> float | Decimal | None:
    value = _unquoted(value)
    return value if type(value) in (int, Decimal) or (type(value) is float and math.isfinite(value)) else None


def _bounds(raw: dict[str, Any]) -> dict[str, Any]:
    keys = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
    numbers = {key: _number(raw.get(key)) for key in keys}
    bounds = {key: each for key, each in numbers.items() if each is not None and (key != "multipleOf" or each > 0)}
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
