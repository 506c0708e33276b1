"""An operation's request body as the arguments of its tool."""

import re
from typing import Any

from agent_reach.catalog.importers.openapi import patches
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.draft import ToolDraft
from agent_reach.catalog.importers.openapi.examples import examples_in
from agent_reach.catalog.importers.openapi.keywords import is_file, secret_marks
from agent_reach.catalog.importers.openapi.media_types import FORM, MULTIPART, bare, is_json_patch
from agent_reach.catalog.importers.openapi.operations import OpenApiOperation, style_of
from agent_reach.catalog.importers.openapi.request_body import RequestBody, body_of
from agent_reach.catalog.importers.openapi.schemas import SchemaConverter
from agent_reach.web.encoding import names_json

_FILE_TYPE = re.compile(r"image/|audio/|video/|application/(octet-stream|pdf|zip)")


class BodyDeclarer:
    """Adds an operation's body to a draft: an object as its fields, and anything else as the argument `body`."""

    def __init__(self, document: OpenApiDocument, schemas: SchemaConverter) -> None:
        self._document = document
        self._say = document.say
        self._schemas = schemas

    def add(self, operation: OpenApiOperation, draft: ToolDraft, enforced: set[str]) -> None:
        """`enforced` are the arguments that the gateway binds or checks, and that no parameter is."""
        body = body_of(self._document, self._schemas, operation)
        if body is None:
            return
        media = body.media
        kind = {FORM: "form", MULTIPART: "multipart"}.get(bare(body.media_type), "json")
        raw = self._schemas.without_null(media.get("schema"))
        if kind == "form" and raw.get("type") == "string":  # the caller writes the form, and it goes as text
            kind = "json"
        draft.execution |= {"body_type": kind, "send_body": "always" if body.required else "if_any", "files": []}
        if kind == "json" and body.media_type != "application/json":
            draft.execution["headers"]["Content-Type"] = body.media_type
        shapes = self._schemas.objects(raw)
        if body.is_whole:
            self._add_data(draft, body)
        elif kind == "json" and not names_json(body.media_type):
            self._add_text(draft, body, raw)
        elif operation.method == "PATCH" and is_json_patch(body.media_type) and patches.means_operations(raw):
            self._add_whole(draft, body, patches.json_patch(self._say))
        elif raw.get("properties") and not any("properties" in each for each in self._schemas.branches(raw)):
            family = self._schemas.family(media.get("schema"))
            names = self._add_fields(draft, family.schema if family else raw, media, body.required)
            if family and (rules := family.rules(self._schemas.convert, names)):
                draft.schema["allOf"] = rules
        elif shapes and enforced and "body" not in enforced:
            self._add_shapes(draft, shapes, media)
        else:
            if kind == "multipart":
                draft.execution["files"] = [name for each in shapes for name in self._files(each, media)]
            self._add_data(draft, body)

    def _add_data(self, draft: ToolDraft, body: RequestBody) -> None:
        examples = list(examples_in(self._document, body.media))
        schema = self._schemas.field("body", body.media.get("schema"), examples)
        schema = patches.explained(schema, body.media_type, self._say)
        if body.json_patch is None:
            self._add_whole(draft, body, schema)
            return
        operations = self._schemas.convert(body.json_patch.media.get("schema")) or patches.json_patch(self._say)
        name = self._add_whole(draft, body, patches.either(schema, operations))
        content_type = patches.content_type_by_shape(name, body.json_patch.media_type, body.media_type)
        draft.execution["headers"]["Content-Type"] = content_type

    def _add_text(self, draft: ToolDraft, body: RequestBody, raw: dict[str, Any]) -> None:
        """A body that is not JSON or a form. YAML may be given as an object too, since JSON is YAML."""
        is_bytes = is_file(raw) or not re.search("^text/|json|xml|yaml|urlencoded", body.media_type)
        is_object = "yaml" in body.media_type and raw.get("type") == "object"
        notes = [self._say("note_body", media_type=body.media_type), *([self._say("note_file")] if is_bytes else [])]
        schema = {
            "type": ["string", "object"] if is_object else "string",
            "description": " ".join(notes),
            **secret_marks(raw),
        }
        texts = [each for holder in (body.media, raw) for each in examples_in(self._document, holder)]
        examples = [] if is_bytes else [each for each in texts if isinstance(each, str)]
        draft.execution["files"] = ["body"] if is_bytes else []
        self._add_whole(draft, body, self._schemas.field("body", schema, examples))

    def _add_whole(self, draft: ToolDraft, body: RequestBody, schema: dict[str, Any]) -> str:
        name = draft.add("body", "body", schema, body.required, {})
        draft.execution["parameters"].pop(name, None)
        draft.execution |= {"body": f"{{{{ args.{name} }}}}", "send_body": None}
        return name

    def _add_fields(
        self, draft: ToolDraft, raw: dict[str, Any], media: dict[str, Any], required: bool
    ) -> dict[str, str]:
        """Gives the argument for each property."""
        properties, needed = self._schemas.writable(raw)
        encodings = self._document.resolve(media.get("encoding"))
        kind = draft.execution["body_type"]
        wholes = [each for holder in (media, raw) for each in examples_in(self._document, holder)]
        names = {}
        for name in dict.fromkeys([*properties, *needed]):
            style = media.get("styles", {}).get(name) or style_of(self._document.resolve(encodings.get(name)))
            examples = [each[name] for each in wholes if isinstance(each, dict) and name in each]
            # What marks the body marks each of its fields.
            schema = self._schemas.field(name, properties.get(name), examples, secret_marks(raw))
            if style.get("style") == "json" and (
                schema.get("type") == "string" or self._schemas.holds_files(properties.get(name))
            ):
                style = {}  # the text is the JSON already
            if name in needed and not required:  # few models heed `dependentRequired`
                about = f"{self._say('note_needed_in_body')} {schema.get('description', '')}"
                schema = {**schema, "description": about.strip()}
            names[name] = draft.add("body", name, schema, required and name in needed, style if kind != "json" else {})
        if kind == "multipart":
            draft.execution["files"] = self._files(raw, media)
        if needed and not required:  # the body may be left out, but not sent in part
            draft.schema["dependentRequired"] = {
                each: others
                for each in names.values()
                if (others := [names[name] for name in needed if names[name] != each])
            }
        if (extra := raw.get("additionalProperties")) not in (None, False):
            draft.schema["additionalProperties"] = self._schemas.convert(extra) or True
        return names

    def _add_shapes(self, draft: ToolDraft, shapes: list[dict[str, Any]], media: dict[str, Any]) -> None:
        """Adds the fields of every object that the body may be. The arguments must together fit one of them."""
        writable = [self._schemas.writable(each) for each in shapes]
        choices: dict[str, list[Any]] = {}
        for properties, needed in writable:
            for name in dict.fromkeys([*properties, *needed]):
                if properties.get(name, {}) not in choices.setdefault(name, []):
                    choices[name].append(properties.get(name, {}))
        fields = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in choices.items()}
        is_open = any(each.get("additionalProperties", not each.get("properties")) is not False for each in shapes)
        names = self._add_fields(draft, {"properties": fields, "additionalProperties": is_open}, media, True)
        if len(shapes) == 1:
            draft.schema["required"] += [names[name] for name in writable[0][1]]
            return
        draft.schema["anyOf"] = [
            {
                "properties": {names[name]: self._schemas.convert(each) for name, each in properties.items()},
                "required": [names[name] for name in needed],
            }
            for properties, needed in writable
        ]

    def _files(self, raw: dict[str, Any], media: dict[str, Any]) -> list[str]:
        """In 3.1 a file may show only in the media type of its part."""
        encodings = self._document.resolve(media.get("encoding"))
        types = {name: str(self._document.resolve(each).get("contentType")) for name, each in encodings.items()}
        return [
            name
            for name, each in self._schemas.writable(raw)[0].items()
            if self._schemas.holds_files(each) or _FILE_TYPE.match(types.get(name, ""))
        ]
