"""From a tool's schema to the fields of a form, and from what was typed back to arguments."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any

from agent_reach.arguments.schema import Schema, SchemaNode
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.jsontext import as_text, decode, dumps
from agent_reach.doors.console.problems import BadField
from agent_reach.doors.console.rendering import ConsoleTranslator

_TEXT = Schema({"type": "string"}).root
#: The field for the arguments that have none of their own.
OTHERS = "others"


@dataclass(frozen=True, slots=True)
class FormField:
    """One input of the form that calls a tool, made from one argument's schema."""

    name: str
    #: text, date, date-time, integer, number, boolean, choice or json.
    kind: str
    title: str
    about: str
    is_required: bool
    default: str
    #: From each value, as JSON, to its label.
    choices: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"arg.{self.name}"


def fields_of(compiled: CompiledTool, words: ConsoleTranslator) -> list[FormField]:
    """A field for each argument that a model would be asked for. Bound arguments have none."""
    root = compiled.arguments.root
    shown = compiled.shown_schema
    nodes = dict.fromkeys(shown["properties"], _TEXT) | root.properties
    required = {*root.required, *shown.get("required", ())} - {compiled.tool.permission.scope_arg}
    return [
        _field(name, node, name in required, words) for name, node in nodes.items() if name not in compiled.tool.bind
    ]


def takes_others(compiled: CompiledTool) -> bool:
    """Whether there may be arguments that have no field."""
    root = compiled.arguments.root
    return root.get("properties") is None or bool(root.branches or root.get("additionalProperties"))


def arguments_of(
    fields: list[FormField], form: Mapping[str, str], zone: tzinfo | None, words: ConsoleTranslator
) -> dict[str, Any]:
    """The arguments that the form holds. Empty fields are left out, and the pipeline validates the rest.

    Raises BadField.
    """
    args = _json(OTHERS, words("other_arguments"), form.get(OTHERS, "").strip() or "{}", words)
    if not isinstance(args, dict):
        raise BadField(OTHERS, words("not_object", name=words("other_arguments")))
    for each in fields:
        typed = form.get(each.key, "")
        if typed.strip():
            args[each.name] = _value(each, typed, zone, words)
    return args


def _field(name: str, node: SchemaNode, is_required: bool, words: ConsoleTranslator) -> FormField:
    real = [branch for branch in node.branches if branch.types != ("null",)]
    node = real[0] if len(real) == 1 else node  # as an optional value is often written
    types = [each for each in node.types if each != "null"]
    kind = types[0] if len(types) == 1 else "json"
    choices = {}
    if node.options:
        kind = "choice"
        choices = {dumps(value): _label(node, value) for value in node.options}
    elif kind == "boolean":
        choices = {"true": words("yes"), "false": words("no")}
    elif kind == "string":
        kind = node.get("format") if node.get("format") in ("date", "date-time") else "text"
    elif kind in ("object", "array"):
        kind = "json"
    default = "" if node.get("default") is None else as_text(node.get("default"))
    return FormField(name, kind, node.get("title", name), node.get("description", ""), is_required, default, choices)


def _label(node: SchemaNode, value: Any) -> str:
    labels = node.get("x-labels")
    label = labels.get(as_text(value)) if isinstance(labels, dict) else None
    if not label:
        return as_text(value)
    text = label[0] if isinstance(label, list) else label
    return f"{text} ({as_text(value)})"


def _value(each: FormField, typed: str, zone: tzinfo | None, words: ConsoleTranslator) -> Any:
    if each.kind == "json" and typed.lstrip().startswith(("{", "[")):
        return _json(each.key, each.title, typed, words)
    with suppress(ValueError):
        if each.kind == "date-time":  # the browser's field has no zone
            moment = datetime.fromisoformat(typed)
            return moment.replace(tzinfo=moment.tzinfo or zone).isoformat()
        if each.kind not in ("text", "date"):
            return decode(typed)
    return typed


def _json(key: str, label: str, typed: str, words: ConsoleTranslator) -> Any:
    try:
        return decode(typed)
    except ValueError:
        raise BadField(key, words("field_not_json", name=label)) from None
