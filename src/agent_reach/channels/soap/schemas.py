"""An operation's arguments as JSON Schema."""

import re
from typing import Any

from agent_reach.channels.soap.service import SoapOperation
from agent_reach.channels.soap.soap_types import VARIANT, FieldGroup, SoapField, SoapType
from agent_reach.channels.soap.xml import local
from agent_reach.core.jsontext import dumps

#: A type up to this long is written out where it is used, which models follow better than a reference.
MAX_INLINE = 1200
MAX_NESTING = 12


def input_schema(operation: SoapOperation) -> dict[str, Any]:
    converter = _JsonSchemaConverter()
    schema = converter.object(
        operation.content, is_open=bool(operation.wrapper and operation.wrapper.soap_type.is_open)
    )
    definitions = converter.definitions()
    return {**schema, "$defs": definitions} if definitions else schema


class _JsonSchemaConverter:
    """Converts SOAP types to JSON Schema. Large and recursive ones go into `$defs`."""

    def __init__(self) -> None:
        self._done: dict[SoapType, dict[str, Any]] = {}
        self._names: dict[SoapType, str] = {}
        self._in_progress: list[SoapType] = []

    def object(self, content: FieldGroup, *, is_open: bool) -> dict[str, Any]:
        fields = {field.name: field for field in content.fields()}
        schema: dict[str, Any] = {"type": "object", "properties": {n: self._field(f) for n, f in fields.items()}}
        if required := [name for name, field in fields.items() if field.min_occurs and not field.nillable]:
            schema["required"] = required
        if choices := [f"Give only one of: {choice.branches()}." for choice in content.choices()]:
            schema["description"] = " ".join(choices)
        return {**schema, "additionalProperties": is_open}

    def definitions(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while waiting := [(soap_type, name) for soap_type, name in self._names.items() if name not in found]:
            found |= {name: self._converted(soap_type) for soap_type, name in waiting}
        return found

    def _field(self, field: SoapField) -> dict[str, Any]:
        schema = self._type(field.soap_type)
        if field.repeats:
            schema = {"type": "array", "items": schema}
            schema |= {key: n for key, n in (("minItems", field.min_occurs), ("maxItems", field.max_occurs)) if n}
        elif field.nillable:
            schema = _nullable(schema)
        description = " ".join(filter(None, (field.description, schema.get("description"))))
        return {**schema, "description": description} if description else schema

    def _type(self, soap_type: SoapType) -> dict[str, Any]:
        if not soap_type.is_object:
            return soap_type.scalar
        if soap_type not in self._in_progress and len(self._in_progress) < MAX_NESTING:
            schema = self._converted(soap_type)
            if soap_type not in self._names and len(dumps(schema)) <= MAX_INLINE:
                return schema
        if soap_type not in self._names:
            name = re.sub(r"\W+", "", local(soap_type.name or ""), flags=re.A) or "part"
            self._names[soap_type] = f"{name}_{len(self._names)}" if name in self._names.values() else name
        return {"$ref": f"#/$defs/{self._names[soap_type]}"}

    def _converted(self, soap_type: SoapType) -> dict[str, Any]:
        if soap_type not in self._done:
            self._in_progress.append(soap_type)
            if soap_type.item:
                self._done[soap_type] = {"type": "array", "items": self._type(soap_type.item)}
            elif soap_type.variants:
                self._done[soap_type] = {
                    "anyOf": [self._variant(name, each) for name, each in soap_type.variants.items()]
                }
            else:
                self._done[soap_type] = self.object(soap_type.content, is_open=soap_type.is_open)
            self._in_progress.pop()
        return self._done[soap_type]

    def _variant(self, name: str, soap_type: SoapType) -> dict[str, Any]:
        schema = self.object(soap_type.content, is_open=soap_type.is_open)
        properties = {VARIANT: {"type": "string", "enum": [name]}, **schema["properties"]}
        return {**schema, "properties": properties, "required": [VARIANT, *schema.get("required", ())]}


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    if "type" not in schema:
        return {"anyOf": [schema, {"type": "null"}]} if schema else schema
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return {**schema, "type": [*types, "null"], **({"enum": [*schema["enum"], None]} if "enum" in schema else {})}
