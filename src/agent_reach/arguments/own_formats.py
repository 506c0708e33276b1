"""Reconciles a `format` with a type, a pattern or an example that is at odds with it.

No text is both RFC 3339 and `2026-01-05 09:30:00`, so a tool that demands both could never be called.
"""

import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any

from agent_reach.arguments.dates import layouts
from agent_reach.arguments.schema import Schema
from agent_reach.arguments.subschemas import noted, rewritten
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import encode

#: Its day cannot be taken for a month.
_MOMENT = datetime(2026, 11, 25, 10, 30, tzinfo=timezone(timedelta(hours=8)))
_UUID = "3f2a91c0-5b7d-4e8a-9c1d-2e3f4a5b6c7d"
_RFC_3339 = {"date": r"\d{4}-\d\d-\d\d", "date-time": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)"}


def with_own_formats(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema with each of its formats reconciled, or the same object if it has none that could need it."""
    text = encode(schema)
    may_differ = b'"format"' in text and (b'"pattern"' in text or b'"int-or-string"' in text)
    return dict(rewritten(schema, _reconciled)) if may_differ else schema


def _reconciled(schema: dict[str, Any]) -> dict[str, Any]:
    """A pattern wins over the format that it contradicts. One that only narrows its format is checked with it."""
    name = schema.get("format")
    if name == "int-or-string" and schema.get("type") == "string":
        return {**_without_format(schema), "type": ["integer", "string"]}
    pattern = schema.get("pattern")
    if not (isinstance(name, str) and isinstance(pattern, str)) or layouts.KEYWORD in schema:
        return schema
    try:
        matches = _rule("pattern", pattern)
    except ConfigError:  # which compiling the whole schema reports, with its place
        return schema
    if name in layouts.STANDARD:
        return _with_layout(schema, name, matches)
    if name == "uuid":
        is_at_odds = not (matches(_UUID) or matches(_UUID.upper()))
    else:
        is_at_odds = name == "email" and "@" not in pattern and not matches("li@example.com")
    return _without_format(schema) if is_at_odds else schema


def reconciled_with_examples(schema: dict[str, Any]) -> dict[str, Any]:
    """For an imported schema. Its example may be right or careless, so both it and the format are taken."""
    name = schema.get("format")
    if "pattern" in schema or name not in (*_RFC_3339, "uuid", "email"):
        return _reconciled(schema)
    example = next(iter(schema.get("examples", ())), None)
    if not isinstance(example, str) or _rule("format", name)(example):
        return schema
    if name not in _RFC_3339:
        return _without_format(schema)
    fitting = [each for each in layouts.OTHER[name] if re.fullmatch(layouts.pattern_of(each), example)]
    if not fitting:
        return {key: value for key, value in schema.items() if key != "examples"}
    pattern = f"^(?:{'|'.join([*map(layouts.pattern_of, fitting), _RFC_3339[name]])})$"
    return _laid_out({**_without_format(schema), "pattern": pattern}, fitting)


def _with_layout(schema: dict[str, Any], name: str, matches: Callable[[Any], bool]) -> dict[str, Any]:
    def fitting(candidates: tuple[str, ...]) -> list[str]:
        return [each for each in candidates if matches(layouts.written(_MOMENT, each))]

    if standard := fitting(layouts.STANDARD[name]):
        return schema if standard[0] == layouts.STANDARD[name][0] else {**schema, layouts.KEYWORD: standard[0]}
    kinds = [name] if name == "time" else [name, "date-time", "date"]
    found = next(filter(None, (fitting((*layouts.STANDARD[each], *layouts.OTHER[each])) for each in kinds)), [])
    shown = [each for each in schema.get("examples", ()) if isinstance(each, str)]
    confirmed = [each for each in found if any(re.fullmatch(layouts.pattern_of(each), text) for text in shown)]
    if not found and re.match(r"\^\(?(?:\?:)?\d", schema["pattern"]):  # it only asks for other years than the sample's
        return schema
    return _laid_out(_without_format(schema), confirmed or found)


def _laid_out(schema: dict[str, Any], candidates: list[str]) -> dict[str, Any]:
    """No layout is chosen where the day and the month could be either way round."""
    if not candidates or {"%d", "%m"} <= {each[:2] for each in candidates}:
        return schema
    return noted({**schema, layouts.KEYWORD: candidates[0]}, f"({layouts.in_words(candidates[0])})")


def _without_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key != "format"}


@lru_cache(maxsize=256)
def _rule(keyword: str, value: str) -> Callable[[Any], bool]:
    return Schema({keyword: value}).validator.is_valid
