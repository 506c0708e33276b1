"""A tool's schema within what model APIs accept. Arguments are still validated against the whole of it."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.names import portable_argument

_UNIONS = ("anyOf", "oneOf")
_NOT_AT_THE_TOP = {*_UNIONS, "allOf", "$ref", "not", "enum", "const", "if", "then", "else"}
_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_CHILDREN = ("items", "additionalProperties", "not", "prefixItems", "allOf", *_UNIONS)


def flat_schema(compiled: CompiledTool) -> dict[str, Any]:
    """One plain object at the top, where OpenAI and Anthropic refuse a union, `allOf` or `$ref`."""
    schema = compiled.shown_schema
    tool = compiled.tool
    if not _NOT_AT_THE_TOP & schema.keys():
        return schema
    whole = merged(schema, schema)
    branches = [merged(each, schema) for keyword in _UNIONS for each in whole.get(keyword, ())]
    properties = dict(whole["properties"])
    for name in dict.fromkeys(name for branch in branches for name in branch.get("properties", ())):
        options = [branch["properties"][name] for branch in branches if name in branch.get("properties", ())]
        distinct = [each for place, each in enumerate(options) if each not in options[:place]]
        properties.setdefault(name, distinct[0] if len(distinct) == 1 else {"anyOf": distinct})
    always = [name for name in properties if branches and all(name in each.get("required", ()) for each in branches)]
    optional = {*tool.bind, tool.permission.scope_arg}
    return {
        **{key: value for key, value in whole.items() if key not in _NOT_AT_THE_TOP},
        "properties": {name: each for name, each in properties.items() if name not in tool.bind},
        "required": [name for name in dict.fromkeys([*whole.get("required", ()), *always]) if name not in optional],
    }


def vendor_schema(compiled: CompiledTool) -> dict[str, Any]:
    return dict(_plain(flat_schema(compiled)))


def with_argument_names(schema: dict[str, Any], allowed: re.Pattern[str]) -> dict[str, Any]:
    """Renames the arguments that a vendor would refuse. The repair knows the new names as aliases."""

    def rename(name: str) -> str:
        return name if allowed.fullmatch(name) else portable_argument(name)

    properties = {}
    for name, each in schema["properties"].items():
        new_name = rename(name)
        if new_name != name and isinstance(each, dict):
            each = {**each, "description": f"{name}. {each.get('description', '')}".strip()}
        properties[new_name] = each
    renamed = {**schema, "properties": properties}
    return {**renamed, "required": list(map(rename, schema["required"]))} if "required" in schema else renamed


def merged(schema: Any, root: dict[str, Any]) -> dict[str, Any]:
    """The schema with its own `$ref` and `allOf` worked in. The nearer part wins where two disagree."""
    whole: dict[str, Any] = {}
    for part in _parts(schema, root, set()):
        for key, value in part.items():
            if key == "properties":
                known = whole.setdefault(key, {})
                for name, each in value.items():
                    both = isinstance(each, dict) and isinstance(known.get(name), dict)
                    known[name] = {**each, **known[name]} if both else known.get(name, each)
            elif key == "required":
                whole[key] = list(dict.fromkeys([*whole.get(key, ()), *value]))
            elif key not in ("$ref", "allOf"):
                whole.setdefault(key, value)
    return whole


def _parts(schema: Any, root: dict[str, Any], seen: set[int]) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict) and id(schema) not in seen:
        seen.add(id(schema))
        yield schema
        for part in [_target(schema.get("$ref"), root), *schema.get("allOf", ())]:
            yield from _parts(part, root, seen)


def _target(reference: Any, root: dict[str, Any]) -> Any:
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    part: Any = root
    try:
        for step in unquote(reference).split("/")[1:]:
            part = part[int(step) if isinstance(part, list) else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, ValueError, TypeError):
        return None
    return part


def _plain(schema: Any) -> Any:
    """Without our own keywords, whose labels go into the description, and with `items` on every array."""
    if isinstance(schema, list):
        return list(map(_plain, schema))
    if not isinstance(schema, dict):
        return schema
    plain = {key: value for key, value in schema.items() if not key.startswith("x-") and key != "$schema"}
    for key in plain.keys() & _MAPS:
        plain[key] = {name: _plain(each) for name, each in plain[key].items()}
    for key in plain.keys() & _CHILDREN:
        plain[key] = _plain(plain[key])
    if "array" in plain.get("type", ()):
        plain.setdefault("items", {})
    labels = schema.get("x-labels")
    if isinstance(labels, dict):
        meanings = (
            f"{value}={'/'.join(map(str, each)) if isinstance(each, list) else each}" for value, each in labels.items()
        )
        plain["description"] = f"{plain.get('description', '')} ({', '.join(meanings)})".strip()
    return plain
