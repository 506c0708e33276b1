"""An operation's arguments as JSON Schema."""

import re
from typing import Any

from agent_reach.channels.soap.service import SoapOperation
from agent_reach.channels.soap.shapes import VARIANT, Group, Shape, SoapField
from agent_reach.channels.soap.xml import local
from agent_reach.core.jsontext import dumps

#: A type up to this long is written out where it is used, which models follow better than a reference.
MAX_INLINE = 1200
MAX_NESTING = 12


def input_schema(operation: SoapOperation) -> dict[str, Any]:
    converter = _Converter()
    schema = converter.object(operation.content, is_open=bool(operation.wrapper and operation.wrapper.shape.is_open))
    definitions = converter.definitions()
    return {**schema, "$defs": definitions} if definitions else schema


class _Converter:
    """Converts SOAP types to JSON Schema. Large and recursive ones go into `$defs`."""

    def __init__(self) -> None:
        self._done: dict[Shape, dict[str, Any]] = {}
        self._names: dict[Shape, str] = {}
        self._under_way: list[Shape] = []

    def object(self, content: Group, *, is_open: bool) -> dict[str, Any]:
        fields = {field.name: field for field in content.fields()}
        schema: dict[str, Any] = {"type": "object", "properties": {n: self._field(f) for n, f in fields.items()}}
        if required := [name for name, field in fields.items() if field.least and not field.nillable]:
            schema["required"] = required
        if choices := [f"Give only one of: {choice.branches()}." for choice in content.choices()]:
            schema["description"] = " ".join(choices)
        return {**schema, "additionalProperties": is_open}

    def definitions(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while waiting := [(shape, name) for shape, name in self._names.items() if name not in found]:
            found |= {name: self._converted(shape) for shape, name in waiting}
        return found

    def _field(self, field: SoapField) -> dict[str, Any]:
        schema = self._shape(field.shape)
        if field.repeats:
            schema = {"type": "array", "items": schema}
            schema |= {key: n for key, n in (("minItems", field.least), ("maxItems", field.most)) if n}
        elif field.nillable:
            schema = _nullable(schema)
        description = " ".join(filter(None, (field.description, schema.get("description"))))
        return {**schema, "description": description} if description else schema

    def _shape(self, shape: Shape) -> dict[str, Any]:
        if not shape.is_object:
            return shape.scalar
        if shape not in self._under_way and len(self._under_way) < MAX_NESTING:
            schema = self._converted(shape)
            if shape not in self._names and len(dumps(schema)) <= MAX_INLINE:
                return schema
        if shape not in self._names:
            name = re.sub(r"\W+", "", local(shape.name or ""), flags=re.A) or "part"
            self._names[shape] = f"{name}_{len(self._names)}" if name in self._names.values() else name
        return {"$ref": f"#/$defs/{self._names[shape]}"}

    def _converted(self, shape: Shape) -> dict[str, Any]:
        if shape not in self._done:
            self._under_way.append(shape)
            if shape.item:
                self._done[shape] = {"type": "array", "items": self._shape(shape.item)}
            elif shape.variants:
                self._done[shape] = {"anyOf": [self._variant(name, each) for name, each in shape.variants.items()]}
            else:
                self._done[shape] = self.object(shape.content, is_open=shape.is_open)
            self._under_way.pop()
        return self._done[shape]

    def _variant(self, name: str, shape: Shape) -> dict[str, Any]:
        schema = self.object(shape.content, is_open=shape.is_open)
        properties = {VARIANT: {"type": "string", "enum": [name]}, **schema["properties"]}
        return {**schema, "properties": properties, "required": [VARIANT, *schema.get("required", ())]}


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    if "type" not in schema:
        return {"anyOf": [schema, {"type": "null"}]} if schema else schema
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return {**schema, "type": [*types, "null"], **({"enum": [*schema["enum"], None]} if "enum" in schema else {})}
