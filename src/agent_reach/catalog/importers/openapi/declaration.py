"""One operation as the declaration of an `http` tool."""

import re
from typing import Any

from agent_reach.arguments.subschemas import OWN_DEFAULT
from agent_reach.catalog.acting import acts
from agent_reach.catalog.importers.openapi.body_arguments import BodyDeclarer
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.draft import ToolDraft
from agent_reach.catalog.importers.openapi.examples import examples_in
from agent_reach.catalog.importers.openapi.keywords import MAX_DESCRIPTION, secret_marks
from agent_reach.catalog.importers.openapi.operations import (
    SLOT,
    OpenApiOperation,
    as_list,
    schema_and_style,
)
from agent_reach.catalog.importers.openapi.paths import keeps_slashes
from agent_reach.catalog.importers.openapi.repeated_tokens import RepeatedTokens
from agent_reach.catalog.importers.openapi.schemas import SchemaConverter
from agent_reach.catalog.importers.openapi.servers import server_of
from agent_reach.core.errors import ConfigError

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_RESERVED_HEADERS = {"accept", "content-type", "authorization", "host", "content-length", "transfer-encoding", "cookie"}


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
        self._tokens = RepeatedTokens(document, self._schemas, {name for _, name in self._supplied})
        self._bodies = BodyDeclarer(document, self._schemas)

    def origin_of(self, operation: OpenApiOperation) -> str:
        url = self._base_url or server_of(self._document, operation.keys)
        if url is None:
            raise ConfigError("base_url: is required, since the document names no server")
        return url.rstrip("/")

    def declare(self, operation: OpenApiOperation, origin: str, enforced: set[str]) -> dict[str, Any]:
        """`enforced` are the arguments that the gateway binds or checks, which it can do only at the top level."""
        execution = {"channel": "http", "method": operation.method, "credential": self._credential}
        draft = ToolDraft({**execution, "parameters": {}, "headers": {}, "send_body": "if_any"})
        path = self._add_parameters(operation, draft)
        draft.execution["endpoint"] = f"{origin}/{path.removeprefix('/')}"
        self._bodies.add(operation, draft, enforced - draft.schema["properties"].keys())
        if self._credential:
            self._tokens.unlist(operation, draft)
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

    def _add_parameters(self, operation: OpenApiOperation, draft: ToolDraft) -> str:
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
            if name in operation.template.patterns:
                draft.schema["properties"][name].setdefault("pattern", operation.template.patterns[name])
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
        greedy = operation.template.greedy | {name for name, each in declared.items() if keeps_slashes(each)}
        route, mark, query = path.partition("?")
        return SLOT.sub(lambda slot: f"{{{slot[1]}+}}" if slot[1] in greedy else slot[0], route) + mark + query

    def _add_parameter(self, draft: ToolDraft, place: str, name: str, parameter: dict[str, Any]) -> None:
        raw, style = schema_and_style(self._document, parameter)
        holders = [parameter, *map(self._document.resolve, self._document.resolve(parameter.get("content")).values())]
        examples = [each for holder in holders for each in examples_in(self._document, holder)]
        keys = {"description": parameter["description"]} if parameter.get("description") else {}
        schema = self._schemas.field(name, raw, examples, {**keys, **secret_marks(parameter)})
        schema.pop(OWN_DEFAULT, None)
        if (default := self._schemas.merged(raw).get("default")) is not None:
            schema["default"] = default
        draft.add(place, name, schema, parameter.get("required") in (True, "true"), style)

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
