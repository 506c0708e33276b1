"""An operation's request body, in one form for every version of OpenAPI."""

from dataclasses import dataclass
from typing import Any

from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.keywords import is_file
from agent_reach.catalog.importers.openapi.media_types import (
    FORM,
    MULTIPART,
    concrete,
    is_json_patch,
    is_partial,
    preferred,
    safest_partial,
)
from agent_reach.catalog.importers.openapi.operations import OpenApiOperation, as_list, schema_and_style
from agent_reach.catalog.importers.openapi.schemas import SchemaConverter


@dataclass(frozen=True)
class RequestBody:
    """The media type that is sent, with what the document says of it."""

    media_type: str
    #: Its `schema`, `encoding` and examples.
    media: dict[str, Any]
    required: bool
    #: For a merge patch: the JSON Patch that may be sent in its place. It has no `schema` unless that is a list's.
    json_patch: "RequestBody | None" = None
    #: The JSON Patch is the document's first choice, so the body is one argument that takes both.
    is_whole: bool = False


def body_of(document: OpenApiDocument, schemas: SchemaConverter, operation: OpenApiOperation) -> RequestBody | None:
    request = document.resolve(operation.keys.get("requestBody"))
    if content := document.resolve(request.get("content")):
        offered = {name: document.resolve(each) for name, each in content.items()}
        return _chosen(document, schemas, offered, request.get("required") is True)
    consumes = [str(each) for each in as_list(operation.keys.get("consumes") or document.root.get("consumes"))]
    if whole := next((each for each in operation.parameters if each.get("in") == "body"), None):
        media = {**whole, "schema": {"allOf": [whole.get("schema")], "description": whole.get("description")}}
        offered = dict.fromkeys(consumes or ["*/*"], media)
        return _chosen(document, schemas, offered, whole.get("required") is True)
    fields = {str(each.get("name")): each for each in operation.parameters if each.get("in") == "formData"}
    if not fields:
        return None
    spelled = {name: schema_and_style(document, each) for name, each in fields.items()}
    required = [name for name, each in fields.items() if each.get("required") is True]
    schema = {"type": "object", "properties": {name: each[0] for name, each in spelled.items()}, "required": required}
    has_files = any(each.get("type") == "file" for each in fields.values())
    is_multipart = has_files or (MULTIPART in consumes and FORM not in consumes)
    media = {"schema": schema, "styles": {name: each[1] for name, each in spelled.items()}}
    return RequestBody(MULTIPART if is_multipart else FORM, media, bool(required))


def _chosen(
    document: OpenApiDocument, schemas: SchemaConverter, offered: dict[str, dict[str, Any]], required: bool
) -> RequestBody:
    patches = {name: schemas.without_null(each.get("schema")) for name, each in offered.items() if "patch" in name}
    lists = [name for name, each in patches.items() if each.get("type") == "array" or "items" in each]
    media_type = preferred(offered, lists)
    if media_type == FORM and not document.is_swagger and _has_files(document, offered.get(MULTIPART)):
        media_type = MULTIPART
    partials = [name for name in offered if name not in lists]
    partial = media_type if is_partial(media_type) and media_type in partials else safest_partial(partials)
    json_patch = next(filter(is_json_patch, offered), None)
    if partial and json_patch and media_type in (partial, json_patch):
        operations = RequestBody(json_patch, offered[json_patch] if json_patch in lists else {}, required)
        return RequestBody(partial, offered[partial], required, operations, is_whole=media_type in lists)
    media = offered[media_type]
    return RequestBody(concrete(media_type, schemas.merged(media.get("schema"))), media, required)


def _has_files(document: OpenApiDocument, media: Any) -> bool:
    fields = document.resolve(document.resolve(document.resolve(media).get("schema")).get("properties"))
    return any(is_file(document.resolve(each.get("items", each))) for each in map(document.resolve, fields.values()))
