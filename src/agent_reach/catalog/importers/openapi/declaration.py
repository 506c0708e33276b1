"""One operation as the declaration of an `http` tool."""

import re
from dataclasses import dataclass, field
from typing import Any

from agent_reach.catalog.acting import acts
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.keywords import FILE_HINT, MAX_DESCRIPTION, is_file, secret_marks
from agent_reach.catalog.importers.openapi.operations import (
    FORM,
    MULTIPART,
    SLOT,
    OpenApiOperation,
    as_list,
    body_of,
    schema_and_style,
    style_of,
)
from agent_reach.catalog.importers.openapi.schemas import SchemaConverter
from agent_reach.catalog.importers.openapi.servers import server_of
from agent_reach.core.errors import ConfigError
from agent_reach.web.encoding import names_json

_FILE_TYPE = re.compile(r"image/|audio/|video/|application/(octet-stream|pdf|zip)")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_RESERVED_HEADERS = {"accept", "content-type", "authorization", "host", "content-length", "transfer-encoding", "cookie"}


@dataclass
class _ToolDraft:
    """The `execution` and input schema of a tool while its arguments are being collected."""

    execution: dict[str, Any]
    schema: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}, "required": []})

    def add(self, place: str, name: str, schema: dict[str, Any], required: bool, style: dict[str, Any]) -> str:
        """Adds an argument and gives its name, which is prefixed with its location if the plain one is taken."""
        argument = name
        while argument in self.schema["properties"]:
            argument = f"{place}_{argument}"
        self.schema["properties"][argument] = schema
        self.schema["required"] += [argument] if required else []
        if place != "body" or argument != name or style:
            self.execution["parameters"][argument] = {"in": place, "name": name, **style}
        return argument


class ToolDeclarer:
    """Turns the operations of one OpenAPI document into declarations of `http` tools."""

    def __init__(
        self,
        document: OpenApiDocument,
        base_url: str | None,
        credential: str | None,
        supplied: set[tuple[str, str]],
        headers: dict[str, Any],
    ) -> None:
        """`supplied` are the places and lower-case names of the parameters that the credential sets."""
        self._document = document
        self._base_url = base_url
        self._credential = credential
        self._headers = headers
        self._supplied = supplied | {("header", name.lower()) for name in headers}
        self._schemas = SchemaConverter(document)

    def origin_of(self, operation: OpenApiOperation) -> str:
        url = self._base_url or server_of(self._document, operation.keys)
        if url is None:
            raise ConfigError("base_url: is required, since the document names no server")
        return url.rstrip("/")

    def declare(self, operation: OpenApiOperation, origin: str, enforced: set[str]) -> dict[str, Any]:
        """`enforced` are the arguments that the gateway binds or checks, which it can do only at the top level."""
        execution = {"channel": "http", "method": operation.method, "credential": self._credential}
        draft = _ToolDraft({**execution, "parameters": {}, "headers": {}, "send_body": "if_any"})
        path = self._add_parameters(operation, draft)
        draft.execution["endpoint"] = f"{origin}/{path.removeprefix('/')}"
        self._add_body(operation, draft, enforced - draft.schema["properties"].keys())
        if accepted := self._json_reply(operation):
            draft.execution["headers"]["Accept"] = accepted
        elif self._describes_data(operation):
            draft.execution["expects_json"] = True
        draft.execution["headers"] |= self._headers
        if definitions := self._schemas.definitions(draft.schema):
            draft.schema["$defs"] = definitions
        keys = operation.keys
        texts = dict.fromkeys(str(keys[key]).strip() for key in ("summary", "description") if keys.get(key))
        description = "\n".join(texts)[: 2 * MAX_DESCRIPTION] or f"{operation.method} {operation.path}"
        description = f"Deprecated. {description}" if keys.get("deprecated") is True else description
        return {
            "name": operation.name,
            "description": description,
            "tags": operation.tags,
            "input_schema": draft.schema,
            "execution": draft.execution,
            **({"risk": "write"} if _is_get_that_writes(operation) else {}),
        }

    def loosened(self, declaration: dict[str, Any]) -> dict[str, Any]:
        """The same tool, taking any value for each of its arguments. One that holds a secret is secret as a whole."""
        schema = declaration["input_schema"]
        properties = {}
        for name, each in schema["properties"].items():
            marks = secret_marks(each) or ({"writeOnly": True} if self._schemas.holds_secrets(each) else {})
            properties[name] = {"description": each.get("description", ""), **marks}
        loose = {"type": "object", "properties": properties, "required": schema["required"]}
        return {**declaration, "input_schema": loose}

    def _add_parameters(self, operation: OpenApiOperation, draft: _ToolDraft) -> str:
        """Gives the path, with each slot named for its argument."""
        path, _, query = operation.path.partition("?")
        asked = {str(each.get("name")) for each in operation.parameters if each["in"] == "query"}
        kept = [pair for pair in query.split("&") if pair and not ("{" in pair and pair.partition("=")[0] in asked)]
        path += f"?{'&'.join(kept)}" if kept else ""
        supplied = self._supplied | {("query", pair.partition("=")[0].lower()) for pair in kept}
        declared = {str(each.get("name")): each for each in operation.parameters if each.get("in") == "path"}
        slots = dict.fromkeys(SLOT.findall(path))
        parameters = operation.parameters
        bare = slots.keys() - declared.keys()
        unplaced = declared.keys() - slots.keys()
        if len(bare) == len(unplaced) == 1:  # one parameter, under two names
            misnamed = declared.pop(unplaced.pop())
            declared[bare.pop()] = misnamed
            parameters = [each for each in parameters if each is not misnamed]
        for name in slots:
            if name not in declared:
                self._document.warn(f"{operation.name} does not declare the path parameter {name}; it is taken as text")
            self._add_parameter(draft, "path", name, {**declared.get(name, {"type": "string"}), "required": True})
        for parameter in parameters:
            place = parameter["in"]
            name = str(parameter.get("name") or "")
            if place == "path" and f"{{{name}}}" not in path:
                self._document.warn(f"{operation.name} has no slot for the path parameter {name}; it goes in the query")
                place = "query"
            if place == "header" and not (_HEADER_NAME.fullmatch(name) and name.lower() not in _RESERVED_HEADERS):
                continue
            is_slot = f"{{{name}}}" in path and name not in declared  # declared, but in the wrong place
            is_supplied = (place, name.lower()) in supplied
            if name and place in ("query", "header", "cookie") and not is_supplied and not is_slot:
                self._add_parameter(draft, place, name, parameter)
        return path

    def _add_parameter(self, draft: _ToolDraft, place: str, name: str, parameter: dict[str, Any]) -> None:
        raw, style = schema_and_style(self._document, parameter)
        schema = {**self._schemas.convert(raw), **secret_marks(parameter)}
        if parameter.get("description"):
            schema["description"] = str(parameter["description"]).strip()[:MAX_DESCRIPTION]
        if (default := self._schemas.merged(raw).get("default")) is not None:
            schema["default"] = default
        draft.add(place, name, schema, parameter.get("required") in (True, "true"), style)

    def _add_body(self, operation: OpenApiOperation, draft: _ToolDraft, enforced: set[str]) -> None:
        found = body_of(self._document, operation)
        if found is None:
            return
        media_type, media, required = found
        kind = {FORM: "form", MULTIPART: "multipart"}.get(media_type.partition(";")[0].strip().lower(), "json")
        raw = self._schemas.without_null(media.get("schema"))
        if kind == "form" and raw.get("type") == "string":  # the caller writes the form, and it goes as text
            kind = "json"
        draft.execution |= {"body_type": kind, "send_body": "always" if required else "if_any", "files": []}
        if kind == "json" and media_type != "application/json":
            draft.execution["headers"]["Content-Type"] = media_type
        is_data = kind != "json" or names_json(media_type)
        shapes = self._schemas.objects(raw) if is_data else []
        if is_data and raw.get("properties") and not any("properties" in each for each in self._schemas.branches(raw)):
            self._add_fields(draft, raw, media, required)
            return
        if shapes and enforced and "body" not in enforced:
            self._add_shapes(draft, shapes, media)
            return
        if is_data:
            schema = self._schemas.convert(media.get("schema"))
            draft.execution["files"] = [
                name for each in shapes if kind == "multipart" for name in self._files(each, media)
            ]
        else:
            is_bytes = is_file(raw) or not re.search("^text/|json|xml|yaml|urlencoded", media_type)
            hint = FILE_HINT if is_bytes else ""
            schema = {
                "type": "string",
                "description": f"The body, as {media_type}. {hint}".strip(),
                **secret_marks(raw),
            }
            draft.execution["files"] = ["body"] if is_bytes else []
        name = draft.add("body", "body", schema, required, {})
        draft.execution["parameters"].pop(name, None)
        draft.execution |= {"body": f"{{{{ args.{name} }}}}", "send_body": None}

    def _add_fields(
        self, draft: _ToolDraft, raw: dict[str, Any], media: dict[str, Any], required: bool
    ) -> dict[str, str]:
        """Gives the argument for each property."""
        properties, needed = self._schemas.writable(raw)
        encodings = self._document.resolve(media.get("encoding"))
        kind = draft.execution["body_type"]
        names = {}
        for name in dict.fromkeys([*properties, *needed]):
            style = media.get("styles", {}).get(name) or style_of(self._document.resolve(encodings.get(name)))
            schema = self._schemas.convert(properties.get(name))
            schema = {**schema, **secret_marks(raw)}  # what marks the body marks each of its fields
            if style.get("style") == "json" and (
                schema.get("type") == "string" or self._schemas.holds_files(properties.get(name))
            ):
                style = {}  # the text is the JSON already
            names[name] = draft.add("body", name, schema, required and name in needed, style if kind != "json" else {})
        if kind == "multipart":
            draft.execution["files"] = self._files(raw, media)
        if needed and not required:  # the body may be left out, but not sent in part
            draft.schema["dependentRequired"] = {each: [names[name] for name in needed] for each in names.values()}
        if (extra := raw.get("additionalProperties")) not in (None, False):
            draft.schema["additionalProperties"] = self._schemas.convert(extra) or True
        return names

    def _add_shapes(self, draft: _ToolDraft, shapes: list[dict[str, Any]], media: dict[str, Any]) -> None:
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

    def _json_reply(self, operation: OpenApiOperation) -> str | None:
        """The JSON type to ask for, where the system might otherwise answer in another."""
        responses = self._document.resolve(operation.keys.get("responses"))
        good = (self._document.resolve(each) for status, each in responses.items() if status.startswith("2"))
        offered = [name for each in good for name in self._document.resolve(each.get("content"))]
        offered += map(str, as_list(operation.keys.get("produces") or self._document.root.get("produces")))
        return next((name for name in offered if "json" in name and name.isprintable() and "{" not in name), None)

    def _describes_data(self, operation: OpenApiOperation) -> bool:
        """Whether its reply has the schema of an object or a list, though no JSON type is named for it."""
        responses = self._document.resolve(operation.keys.get("responses"))
        good = [each for status, each in responses.items() if status.startswith("2")] or [responses.get("default")]
        for response in map(self._document.resolve, good):
            content = self._document.resolve(response.get("content"))
            media = [each for name, each in content.items() if name == "*/*" or "json" in name]
            for schema in (
                self._schemas.merged(self._document.resolve(each).get("schema")) for each in [response, *media]
            ):
                if "properties" in schema or schema.get("type") in ("object", "array"):
                    return True
        return False


def _is_get_that_writes(operation: OpenApiOperation) -> bool:
    """Whether it is a GET or HEAD whose name, summary or path says that it changes something."""
    keys = operation.keys
    summary = keys.get("summary") or keys.get("description") or ""
    return operation.method in ("GET", "HEAD") and acts(
        str(keys.get("operationId") or ""), str(summary), operation.path
    )
