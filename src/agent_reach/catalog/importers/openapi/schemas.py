"""A document's schemas as JSON Schema for a request."""

import re
from typing import Any

from agent_reach.arguments.secret_fields import is_marked
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.keywords import is_file, plain_keywords, secret_marks
from agent_reach.catalog.importers.openapi.operations import as_list
from agent_reach.core.jsontext import dumps, encode

#: A definition up to this long is written out where it is used, which models follow better than a reference.
MAX_INLINE = 1200
MAX_NESTING = 12
MAX_UNION_NESTING = 3
_UNIONS = ("oneOf", "anyOf")
_USES = re.compile(r'"\$ref":"#/\$defs/(\w+)"')


class SchemaConverter:
    """Converts a document's schemas to JSON Schema for requests.

    Each definition is converted once, however many tools use it.
    """

    def __init__(self, document: OpenApiDocument) -> None:
        self._document = document
        self._names: dict[str, str] = {}
        self._references: dict[str, str] = {}
        self._converted: dict[str, tuple[dict[str, Any], str]] = {}
        self._in_progress: list[str] = []

    def convert(self, raw: Any) -> dict[str, Any]:
        if not isinstance(raw, dict):
            return {}
        lone = raw["allOf"][0] if len(as_list(raw.get("allOf"))) == 1 and "properties" not in raw else raw
        if isinstance(lone, dict) and isinstance(lone.get("$ref"), str) and "properties" not in lone:
            schema = {**self._defined(lone["$ref"]), **secret_marks(lone), **plain_keywords(raw, self._document.warn)}
        else:
            raw = self.merged(raw)
            schema = {**plain_keywords(raw, self._document.warn), **self._children(raw)}
        return _nullable(schema) if True in (raw.get("nullable"), raw.get("x-nullable")) else schema

    def merged(self, raw: Any, inside: tuple[str, ...] = ()) -> dict[str, Any]:
        """The schema with its `$ref` and `allOf` merged in. `allOf` is read as inheritance, as authors mean it."""
        reference = raw.get("$ref") if isinstance(raw, dict) else None
        if isinstance(reference, str):
            if reference in inside:
                return {}
            inside = (*inside, reference)
        own = self._document.resolve(raw)
        whole = {key: value for key, value in own.items() if key != "allOf"}
        for part in (self.merged(each, inside) for each in as_list(own.get("allOf"))):
            children = [_mapping(each).get("$ref") for key in _UNIONS for each in as_list(part.get(key))]
            if "discriminator" in part or any(each in inside for each in children):
                # A parent's list of its children says nothing of this child.
                part = {key: value for key, value in part.items() if key not in (*_UNIONS, "discriminator")}
            mine = _mapping(whole.get("properties"))
            theirs = _mapping(part.get("properties"))
            required = [*as_list(part.get("required")), *as_list(whole.get("required"))]
            whole = {**part, **whole, "required": required}
            if theirs:
                both = {name: {"allOf": [mine[name], theirs[name]]} for name in mine.keys() & theirs.keys()}
                whole["properties"] = {**theirs, **mine, **both}
        return whole

    def branches(self, raw: dict[str, Any]) -> list[dict[str, Any]]:
        """The alternatives of a merged schema, except null."""
        merged = (self.merged(each) for keyword in _UNIONS for each in as_list(raw.get(keyword)))
        return [each for each in merged if each.get("type", "") not in ("null", None)]

    def without_null(self, raw: Any) -> dict[str, Any]:
        """The merged schema. A union of one thing and null, as 3.1 writes `nullable`, is that thing."""
        raw = self.merged(raw)
        branches = self.branches(raw)
        return self._joined(raw, branches[0]) if len(branches) == 1 else raw

    def objects(self, raw: dict[str, Any], depth: int = 0) -> list[dict[str, Any]]:
        """Each kind of object that a merged schema allows."""
        if depth < MAX_UNION_NESTING and (branches := self.branches(raw)):
            return [found for each in branches for found in self.objects(self._joined(raw, each), depth + 1)]
        return [raw] if "object" in str(raw.get("type", "object")).lower() and "items" not in raw else []

    def holds_files(self, raw: Any) -> bool:
        raw = self.merged(raw)
        return any(
            is_file(each) or is_file(self.without_null(each.get("items"))) for each in (raw, *self.branches(raw))
        )

    def holds_secrets(self, schema: dict[str, Any]) -> bool:
        """Whether a converted schema marks a secret anywhere inside it."""
        return is_marked(encode([schema, self.definitions(schema)]))

    def _joined(self, union: dict[str, Any], branch: dict[str, Any]) -> dict[str, Any]:
        shared = {key: value for key, value in union.items() if key not in _UNIONS}
        return self.merged({**branch, "allOf": [shared]})

    def writable(self, raw: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The properties of a merged object that a request may hold, and the names of the required ones."""
        declared = _mapping(raw.get("properties"))
        resolved = {name: self.merged(each) for name, each in declared.items()}
        hidden = {name for name, each in resolved.items() if each.get("readOnly") is True}
        flagged = [name for name, each in declared.items() if isinstance(each, dict) and each.get("required") is True]
        required = dict.fromkeys(
            name for name in map(str, [*as_list(raw.get("required")), *flagged]) if name not in hidden
        )
        return {name: each for name, each in declared.items() if name not in hidden}, list(required)

    def definitions(self, schema: dict[str, Any]) -> dict[str, Any]:
        """The `$defs` that this schema uses, directly or indirectly."""
        found: dict[str, Any] = {}
        wanted = _USES.findall(dumps(schema))
        for name in wanted:
            if name not in found:
                found[name], text = self._conversion(self._references[name])
                wanted += _USES.findall(text)
        return found

    def _children(self, raw: dict[str, Any]) -> dict[str, Any]:
        schema: dict[str, Any] = {}
        properties, required = self.writable(raw)
        if properties:
            schema["properties"] = {name: self.convert(each) for name, each in properties.items()}
        if required:
            schema["required"] = required
        extra = raw.get("additionalProperties")
        if isinstance(extra, bool | dict):
            schema["additionalProperties"] = self.convert(extra) if isinstance(extra, dict) else extra
        if patterns := _mapping(raw.get("patternProperties")):
            schema["patternProperties"] = {pattern: self.convert(each) for pattern, each in patterns.items()}
        if raw.get("type") == "array" and as_list(raw.get("enum")):  # which can only be meant of the items
            schema["items"] = self.convert({"enum": raw["enum"], **self.merged(raw.get("items"))})
        elif isinstance(raw.get("items"), dict):
            schema["items"] = self.convert(raw["items"])
        if tuple_items := as_list(raw.get("prefixItems") or raw.get("items")):
            schema["prefixItems"] = list(map(self.convert, tuple_items))
        # A oneOf whose branches overlap would refuse right calls, and real ones often do.
        if branches := [each for keyword in _UNIONS for each in as_list(raw.get(keyword))]:
            schema["anyOf"] = list(map(self.convert, branches))
        return schema

    def _defined(self, reference: str) -> dict[str, Any]:
        if reference not in self._in_progress and len(self._in_progress) < MAX_NESTING:
            schema, text = self._conversion(reference)
            if len(text) <= MAX_INLINE and reference not in self._names:
                return schema
        if reference not in self._names:
            base = re.sub(r"[^A-Za-z0-9]+", "_", reference.rpartition("/")[2]).strip("_")[:60] or "part"
            name = base if base not in self._references else f"{base}_{len(self._names)}"
            self._names[reference] = name
            self._references[name] = reference
        return {"$ref": f"#/$defs/{self._names[reference]}"}

    def _conversion(self, reference: str) -> tuple[dict[str, Any], str]:
        if reference not in self._converted:
            self._in_progress.append(reference)
            try:
                schema = self.convert(self.merged({"$ref": reference}))
            finally:
                self._in_progress.pop()
            self._converted[reference] = schema, dumps(schema)
        return self._converted[reference]


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    if schema.keys() & {"$ref", "anyOf", "const"}:
        return {"anyOf": [schema, {"type": "null"}]}
    widened = dict(schema)
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        widened["type"] = list(dict.fromkeys([*types, "null"]))
    if None not in schema.get("enum", [None]):
        widened["enum"] = [*schema["enum"], None]
    return widened
