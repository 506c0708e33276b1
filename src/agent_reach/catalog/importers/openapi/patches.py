"""The body of a PATCH, whose media type must agree with its shape."""

from typing import Any

from agent_reach.arguments.subschemas import noted
from agent_reach.catalog.importers.openapi.media_types import bare
from agent_reach.core.messages import Translator

_NOTES = {
    "application/merge-patch+json": "note_merge_patch",
    "application/strategic-merge-patch+json": "note_strategic_patch",
}


def json_patch(say: Translator) -> dict[str, Any]:
    """The schema of RFC 6902."""
    operation = {
        "op": {"type": "string", "enum": ["add", "remove", "replace", "move", "copy", "test"]},
        "path": {"type": "string", "description": say("note_patch_path")},
        "value": {"description": say("note_patch_value")},
        "from": {"type": "string", "description": say("note_patch_from")},
    }
    items = {"type": "object", "properties": operation, "required": ["op", "path"]}
    return {"type": "array", "description": say("note_json_patch"), "items": items}


def means_operations(schema: dict[str, Any]) -> bool:
    """Whether an object, or no schema, that is given for a JSON Patch can only stand for a list of operations.

    One that has a resource's own fields is left alone, since some servers take plain JSON under that media type.
    """
    names = {name.lower() for name in schema.get("properties") or ()}
    says_nothing = not schema.keys() & {"type", "items", "anyOf", "oneOf"}
    is_object = schema.get("type") == "object" or bool(names) or says_nothing
    return is_object and (not names or {"op", "path"} <= names or "operations" in names)


def explained(schema: dict[str, Any], media_type: str, say: Translator) -> dict[str, Any]:
    """Says what a merge patch does to a list, which is where a model loses data."""
    note = _NOTES.get(bare(media_type))
    return noted(schema, say(note)) if note else schema


def either(partial: dict[str, Any], operations: dict[str, Any]) -> dict[str, Any]:
    """A part of the resource, or a JSON Patch. Only an operation without its list is repaired into the latter."""
    items = operations.get("items") or {}
    required = list(dict.fromkeys([*items.get("required", ()), "op"]))
    as_list = {**operations, "items": {**items, "required": required}}
    return {"anyOf": [{"type": "object", **partial, "not": {"required": ["op", "path"]}}, as_list]}


def content_type_by_shape(argument: str, for_list: str, for_object: str) -> str:
    return f"{{{{ type(args.{argument}) == 'array' && '{bare(for_list)}' || '{bare(for_object)}' }}}}"
