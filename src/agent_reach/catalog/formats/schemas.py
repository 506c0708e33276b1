"""A tool's schema within what model APIs accept. Arguments are still validated against the whole of it."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from agent_reach.arguments import plain_text
from agent_reach.arguments.stand_ins import LISTABLE
from agent_reach.arguments.subschemas import noted, rewritten
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.portable import portable_keywords
from agent_reach.core.jsontext import distinct, dumps, pointer_key
from agent_reach.core.messages import Translator
from agent_reach.core.names import portable_argument

_UNIONS = ("anyOf", "oneOf")
_NOT_AT_THE_TOP = {*_UNIONS, "allOf", "$ref", "not", "enum", "const", "if", "then", "else"}
#: A reference to a part that the listing moves or renames.
_MOVED = re.compile(r"#.*/(?:items/\d|prefixItems|additionalItems|patternProperties)|#/properties/[^/]*[^\w/]", re.A)
_REFERENCE = re.compile(r'"\$ref":"([^"]*)"')
_FOLDERS = ("$defs", "definitions")
_DEFINITION = re.compile(r'"\$ref":"#/(\$defs|definitions)/([^/"]+)')
_MAX_EXAMPLES = 3
_LISTED = WeakKeyDictionary[CompiledTool, dict[str, Any]]()


def listed_schema(compiled: CompiledTool) -> dict[str, Any]:
    """What any format starts from, since an MCP client passes it on to a model API as it is."""
    if compiled not in _LISTED:
        flat = flat_schema(compiled)
        is_moved = any(map(_MOVED.match, _REFERENCE.findall(dumps(flat))))
        whole = rewritten(flat, partial(_with_target, root=flat)) if is_moved else flat
        if compiled.arguments.takes_base64:
            whole = rewritten(whole, partial(plain_text.with_note, say=compiled.say))
        _LISTED[compiled] = with_argument_names(portable_keywords(whole, compiled.say), LISTABLE)
    return _LISTED[compiled]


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
        options = distinct([branch["properties"][name] for branch in branches if name in branch.get("properties", ())])
        properties.setdefault(name, options[0] if len(options) == 1 else {"anyOf": options})
    always = [name for name in properties if branches and all(name in each.get("required", ()) for each in branches)]
    optional = {*tool.bind, tool.permission.scope_arg}
    flat = {
        **{key: value for key, value in whole.items() if key not in _NOT_AT_THE_TOP},
        "properties": {name: each for name, each in properties.items() if name not in tool.bind},
        "required": [name for name in dict.fromkeys([*whole.get("required", ()), *always]) if name not in optional],
    }
    return _without_unused_definitions(flat)


def _without_unused_definitions(schema: dict[str, Any]) -> dict[str, Any]:
    """One that was merged into the top would be listed twice, and with its bound arguments."""
    if re.search(r'"\$(?:id|anchor|dynamicAnchor)":', dumps(schema)):  # a reference may then be no pointer
        return schema
    kept = {key: value for key, value in schema.items() if key not in _FOLDERS}
    texts = [dumps(kept)]
    for text in texts:
        for folder, step in _DEFINITION.findall(text):
            name = pointer_key(unquote(step))
            if name in schema.get(folder, ()) and name not in kept.setdefault(folder, {}):
                kept[folder][name] = schema[folder][name]
                texts.append(dumps(kept[folder][name]))
    return kept


def vendor_schema(compiled: CompiledTool) -> dict[str, Any]:
    return dict(rewritten(listed_schema(compiled), partial(_plain, say=compiled.say)))


def with_argument_names(schema: dict[str, Any], allowed: re.Pattern[str]) -> dict[str, Any]:
    """Renames the arguments that a vendor would refuse. The repair gives them their own names back."""

    def rename(name: str) -> str:
        return name if allowed.fullmatch(name) else portable_argument(name)

    properties = {}
    for name, each in schema["properties"].items():
        new_name = rename(name)
        if new_name != name:
            each = {**each, "description": f"{name}. {each.get('description', '')}".strip()}
        properties[new_name] = each
    renamed = {**schema, "properties": properties}
    if "required" in schema:
        renamed["required"] = list(map(rename, schema["required"]))
    for keyword in {"dependentRequired", "dependentSchemas", "dependencies"} & schema.keys():
        renamed[keyword] = {
            rename(name): list(map(rename, needs)) if isinstance(needs, list) else needs
            for name, needs in schema[keyword].items()
        }
    return renamed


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
            part = part[int(step) if isinstance(part, list) else pointer_key(step)]
    except (LookupError, ValueError, TypeError):
        return None
    return part


def _with_target(schema: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """Writes out a reference that would lead nowhere. Any such reference within its target takes any value."""
    if not _has_moved(schema):
        return schema
    target = _target(schema.pop("$ref"), root)
    inner = rewritten(target, lambda each: {} if _has_moved(each) else each)
    return {**inner, **schema} if isinstance(inner, dict) else schema


def _has_moved(schema: dict[str, Any]) -> bool:
    return _MOVED.match(str(schema.get("$ref"))) is not None


def _plain(schema: dict[str, Any], say: Translator) -> dict[str, Any]:
    """Without our own keywords. Labels and examples go into the description, which every API shows its model."""
    plain = {key: value for key, value in schema.items() if not key.startswith("x-") and key != "$schema"}
    labels = schema.get("x-labels")
    if isinstance(labels, dict):
        meanings = (
            f"{value}={'/'.join(map(str, each)) if isinstance(each, list) else each}" for value, each in labels.items()
        )
        plain = noted(plain, f"({', '.join(meanings)})")
    examples = [plain.pop("example")] if "example" in plain else []
    if isinstance(more := plain.pop("examples", None), list):
        examples += more
    values = say("or").join(map(dumps, examples[:_MAX_EXAMPLES]))
    return noted(plain, say("note_example", values=values)) if examples else plain
