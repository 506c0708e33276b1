"""Repairs the keywords of one schema into JSON Schema 2020-12. Keywords that hold subschemas are not handled here."""

import math
import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

from agent_reach.arguments.schema import TYPES, Schema
from agent_reach.arguments.subschemas import OWN_DEFAULT
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import as_text, decode

MAX_DESCRIPTION = 600
_BASE64 = re.compile(r"base-?64[ -]?(?:encod|编码)|encoded (?:in|as|with|using) base-?64", re.I)
_NOT_ALWAYS = re.compile(r"\b(?:may|can|if|or|not|unless|whether|url|uri)\b|可以|如果|或|是否", re.I)
_OTHER_TYPES = {
    **dict.fromkeys(["int", "long", "int32", "int64"], "integer"),
    **dict.fromkeys(["float", "double", "decimal"], "number"),
    **dict.fromkeys(["file", "text", "str", "date", "datetime", "date-time"], "string"),
    "bool": "boolean",
    "list": "array",
}
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
#: Documents use the other formats too loosely for them to be enforced.
_FORMATS = ("date", "date-time", "email", "uuid")
#: The validator would read one as a set of its letters.
_POSIX_CLASSES = {
    "alpha": "A-Za-z",
    "alnum": "A-Za-z0-9",
    "digit": "0-9",
    "xdigit": "0-9A-Fa-f",
    "lower": "a-z",
    "upper": "A-Z",
    "word": r"\w",
    "space": r"\s",
    "blank": r" \t",
    "graph": "!-~",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
}


def is_file(raw: dict[str, Any]) -> bool:
    return (
        raw.get("type") == "file"
        or "binary" in (raw.get("format"), raw.get("contentEncoding"))
        or ("contentMediaType" in raw and "contentEncoding" not in raw)
    )


def takes_base64(raw: dict[str, Any]) -> bool:
    """Whether a keyword says so, or the first words of the description do without a condition."""
    if raw.get("format") in ("byte", "base64") or raw.get("contentEncoding") == "base64":
        return True
    about = str(raw.get("description") or "")[:200]
    return "64" in about and bool(_BASE64.search(about)) and not _NOT_ALWAYS.search(about)


def secret_marks(raw: dict[str, Any]) -> dict[str, Any]:
    """The keywords by which the gateway knows to mask an argument."""
    marks: dict[str, Any] = {"format": "password"} if raw.get("format") == "password" else {}
    return {**marks, "writeOnly": True} if raw.get("writeOnly") in (True, "true") else marks


def plain_keywords(raw: dict[str, Any], document: OpenApiDocument) -> dict[str, Any]:
    """The keywords that hold no subschema. A `default` is only shown, since the other system applies it."""
    schema: dict[str, Any] = {}
    if types := _types(raw):
        schema["type"] = types[0] if len(types) == 1 else types
    notes = [
        str(raw.get("description") or "").strip()[:MAX_DESCRIPTION],
        document.say("note_file") if is_file(raw) else "",
    ]
    if description := " ".join(filter(None, notes)):
        schema["description"] = description
    if isinstance(raw.get("enum"), list) and raw["enum"] and types != ["array"]:
        schema["enum"] = [as_declared(each, types) for each in raw["enum"]]
    schema |= {key: raw[key] for key in ("const", "x-aliases", "x-labels") if key in raw}
    if not raw.keys().isdisjoint(_COUNTS + _BOUNDS):
        schema |= {key: int(count) for key, count in _numbers(raw, _COUNTS).items() if count >= 0}
        schema |= _bounds(raw)
    if raw.get("format") in _FORMATS:
        schema["format"] = raw["format"]
    if "string" in types and takes_base64(raw):
        schema["contentEncoding"] = "base64"
    if raw.get("default") not in (None, "", [], {}) and not secret_marks(raw):
        schema[OWN_DEFAULT] = as_declared(raw["default"], types) if len(types) == 1 else raw["default"]
    schema |= secret_marks(raw)
    if raw.get("uniqueItems") is True and (not types or "array" in types):
        schema["uniqueItems"] = True
    pattern = raw.get("pattern")
    if isinstance(pattern, str):
        if usable := _usable(pattern):
            schema["pattern"] = usable
        else:
            document.warn(f"the pattern {pattern} is not valid, so it is not checked")
    return schema


def _types(raw: dict[str, Any]) -> list[str]:
    if raw.get("format") == "int-or-string" or raw.get("x-kubernetes-int-or-string") is True:
        return ["integer", "string", *(["null"] if "null" in str(raw.get("type")) else [])]
    if raw.get("type") in TYPES:
        return [raw["type"]]
    given = raw["type"] if isinstance(raw.get("type"), list) else [raw["type"]] if raw.get("type") else []
    names = ("null" if each is None else str(each).lower() for each in given)
    standard = (_OTHER_TYPES.get(name, name) for name in names)
    return list(dict.fromkeys(name for name in standard if name in TYPES))


def as_declared(value: Any, types: list[str]) -> Any:
    """Converts an enum's value or an example to the declared type: generators quote numbers, and YAML unquotes text."""
    if types == ["string"] and value is not None:
        return as_text(value)
    return _unquoted(value) if types and "string" not in types else value


def _unquoted(value: Any) -> Any:
    with suppress(ValueError):
        return decode(value.encode()) if isinstance(value, str) else value
    return value


def _numbers(raw: dict[str, Any], keys: tuple[str, ...]) -> dict[str, float | Decimal]:
    """Those of the keywords that hold a number."""
    values = {key: _unquoted(raw[key]) for key in keys if key in raw}
    return {
        key: value
        for key, value in values.items()
        if type(value) in (int, Decimal) or (type(value) is float and math.isfinite(value))
    }


def _bounds(raw: dict[str, Any]) -> dict[str, Any]:
    bounds = {key: each for key, each in _numbers(raw, _BOUNDS).items() if key != "multipleOf" or each > 0}
    for inclusive, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if raw.get(exclusive) is True and inclusive in bounds:
            bounds[exclusive] = bounds.pop(inclusive)
    return bounds


@lru_cache(maxsize=1024)
def _usable(pattern: str) -> str | None:
    if pattern.startswith("/^") and pattern.endswith("/"):  # as JavaScript writes one
        pattern = pattern[1:-1]
    pattern = re.sub(r"\[:(\w+):\]", lambda found: _POSIX_CLASSES.get(found[1], found[0]), pattern)
    # Java's and Python's ways to write the end, and a hyphen after a class.
    respelt = re.sub(r"(\\[wds])-(?!\])", r"\1\\-", re.sub(r"\\Z$", "$", pattern))
    for each in (pattern, respelt):
        with suppress(ConfigError):
            Schema({"pattern": each})
            return each
    return None
