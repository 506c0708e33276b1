"""From an HTTP tool's declaration to the editor's fields, and back.

Only a field that was changed is written, into a copy of the declaration. All that the form cannot show stays as it was.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from agent_reach.core.jsontext import as_text, decode
from agent_reach.doors.console.lists import join_list, split_list
from agent_reach.doors.console.problems import BadField
from agent_reach.doors.console.rendering import ConsoleTranslator

Form = Mapping[str, str]
#: Each field, and the mapping that holds the key of that name.
_PLACES = {
    **dict.fromkeys(("name", "version", "description", "examples", "risk", "gate", "preview", "timeout"), None),
    **dict.fromkeys(("method", "endpoint", "credential"), "execution"),
    **dict.fromkeys(("required_roles", "approver_roles"), "permission"),
}
_SEVERAL_LINES = ("description", "examples")
#: The cell of an argument's row that shows each keyword of its schema, and the word for each cell.
_CELL_OF = {"type": "type", "format": "type", "description": "about", "enum": "choices"}
_CELL_WORDS = {"name": "edit_name", "type": "type", "about": "meaning", "choices": "choices", "required": "required"}
TYPES: dict[str, dict[str, str]] = {
    "text": {"type": "string"},
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "date-time": {"type": "string", "format": "date-time"},
    "array": {"type": "array"},
    "object": {"type": "object"},
}
BLANK: dict[str, Any] = {"execution": {"channel": "http"}, "input_schema": {"type": "object", "properties": {}}}


def form_of(declared: dict[str, Any]) -> dict[str, str]:
    """An argument's fields are numbered: `name.0`, `type.0` and so on. `was.0` lets it be renamed."""
    form = {
        name: _text(name, ((declared.get(place) or {}) if place else declared).get(name))
        for name, place in _PLACES.items()
    }
    schema = declared.get("input_schema") or {}
    for row, (name, each) in enumerate(schema.get("properties", {}).items()):
        cells = {"was": name, "name": name, "required": "yes" * (name in schema.get("required", ())), **_cells(each)}
        form |= {f"{cell}.{row}": value for cell, value in cells.items()}
    return form


def rows_in(form: Form) -> int:
    return sum(name.startswith("name.") for name in form)


def field_at(path: tuple[str, ...], form: Form, words: ConsoleTranslator) -> tuple[str | None, str]:
    """The field that shows a key of the declaration, and its label. A key with no field is called by its path."""
    match path:
        case ("input_schema", "properties", name):
            return _cell_of(name, "name", form), words("argument_named", name=name)
        case ("input_schema", "properties", name, keyword, *_) if keyword in _CELL_OF:
            return _cell_of(name, _CELL_OF[keyword], form), _cell_label(name, _CELL_OF[keyword], words)
        case ("input_schema", "properties", name, "items", "enum"):
            return _cell_of(name, "choices", form), _cell_label(name, "choices", words)
        case ("input_schema", "required", name):
            return _cell_of(name, "required", form), _cell_label(name, "required", words)
    for field, place in _PLACES.items():
        own = (place, field) if place else (field,)
        if path[: len(own)] == own:
            return field, words(f"edit_{field}")
    return None, ".".join(path)


def with_changes(declared: dict[str, Any], form: Form, words: ConsoleTranslator) -> dict[str, Any]:
    """Raises BadField."""
    changed = deepcopy(declared)
    before = form_of(declared)
    for name, place in _PLACES.items():
        if (typed := form.get(name, "").strip()) != before[name]:
            holder = changed
            if place:
                holder = changed.get(place) or {}
                changed[place] = holder
            _put(holder, name, _value(name, typed, words))
    schema = changed.get("input_schema") or {"type": "object"}
    properties, required = _arguments(schema, form, words)
    if properties != schema.get("properties", {}) or set(required) != set(schema.get("required", ())):
        changed["input_schema"] = {**schema, "properties": properties, "required": required}
    return changed


def _cell_of(argument: str, cell: str, form: Form) -> str | None:
    rows = (row for row in range(rows_in(form)) if form.get(f"name.{row}", "").strip() == argument)
    return next((f"{cell}.{row}" for row in rows), None)


def _cell_label(argument: str, cell: str, words: ConsoleTranslator) -> str:
    return words("cell_of", label=words(_CELL_WORDS[cell]), name=argument)


def _arguments(schema: dict[str, Any], form: Form, words: ConsoleTranslator) -> tuple[dict[str, Any], list[str]]:
    known = schema.get("properties", {})
    properties = {}
    required = [name for name in schema.get("required", ()) if name not in known]
    for row in range(rows_in(form)):
        cells = {cell: form.get(f"{cell}.{row}", "").strip() for cell in _CELL_WORDS}
        if name := cells["name"]:
            if name in properties:
                raise BadField(f"name.{row}", words("argument_twice", name=name))
            choices = _list(f"choices.{row}", _cell_label(name, "choices", words), cells["choices"], words)
            properties[name] = _argument(known.get(form.get(f"was.{row}"), {}), cells, choices)
            required += [name] * bool(cells["required"] and name not in required)
        elif not form.get(f"was.{row}") and (cells["about"] or cells["choices"]):
            raise BadField(f"name.{row}", words("name_missing"))
    return properties, required


def _argument(declared: Any, cells: Form, choices: list[str]) -> Any:
    before = _cells(declared)
    if all(cells[cell] == value for cell, value in before.items()):
        return declared
    each = deepcopy(declared) if isinstance(declared, dict) else {}
    is_retyped = cells["type"] != before["type"] and cells["type"] in TYPES
    if is_retyped:
        each = {key: value for key, value in each.items() if key not in ("format", "items", "enum")}
        each |= TYPES[cells["type"]]
    if cells["about"] != before["about"]:
        _put(each, "description", cells["about"])
    if is_retyped or cells["choices"] != before["choices"]:
        if choices and each.get("type") == "array" and "enum" not in each:
            each.setdefault("items", dict(TYPES["text"]))
        _allow(_holder_of_choices(each), choices)
    return each


def _holder_of_choices(each: dict[str, Any]) -> dict[str, Any]:
    """A list's allowed values are those of its items."""
    items = each.get("items")
    return items if isinstance(items, dict) and "enum" not in each else each


def _allow(holder: dict[str, Any], choices: list[str]) -> None:
    """A value that was there keeps its type. A new one is text wherever text is taken."""
    kept = {_one_line(as_text(value)): value for value in holder.get("enum", ())}
    types = holder.get("type", "string")
    read = str if "string" in (types if isinstance(types, list) else [types]) else _literal
    _put(holder, "enum", [kept.get(choice, read(choice)) for choice in dict.fromkeys(choices)])


def _cells(each: Any) -> dict[str, str]:
    each = each if isinstance(each, dict) else {}
    fitting = [kind for kind, keys in TYPES.items() if all(each.get(key) == value for key, value in keys.items())]
    about = _text("about", each.get("description"))
    choices = _text("choices", _holder_of_choices(each).get("enum"))
    return {"type": fitting[-1] if fitting else "", "about": about, "choices": choices}


def _text(name: str, value: Any) -> str:
    """A field's text, as a browser will send it back if nobody edits it."""
    if value is None:
        return ""
    items = [as_text(each) for each in (value if isinstance(value, list) else [value])]
    if name in _SEVERAL_LINES:
        return re.sub(r"\r\n?", "\n", "\n".join(items)).strip()
    if name == "choices" or name.endswith("_roles"):
        return join_list([_one_line(each) for each in items])
    return _one_line(as_text(value)).strip()


def _one_line(text: str) -> str:
    return re.sub(r"\r\n?|\n", " ", text)


def _value(name: str, typed: str, words: ConsoleTranslator) -> Any:
    if name == "examples":
        return [line.strip() for line in typed.splitlines() if line.strip()]
    if name.endswith("_roles"):
        return _list(name, words(f"edit_{name}"), typed, words)
    return _literal(typed) if name == "timeout" else typed


def _list(field: str, label: str, typed: str, words: ConsoleTranslator) -> list[str]:
    try:
        return split_list(typed)
    except ValueError:
        raise BadField(field, words("labelled", label=label, text=words("open_quote"))) from None


def _literal(typed: str) -> Any:
    with suppress(ValueError):
        return decode(typed)
    return typed


def _put(holder: dict[str, Any], key: str, value: Any) -> None:
    if value in ("", []):
        holder.pop(key, None)
    else:
        holder[key] = value
