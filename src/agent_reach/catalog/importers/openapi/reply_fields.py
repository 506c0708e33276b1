"""The names of the text fields that a document promises in an operation's reply."""

from collections.abc import Iterator
from typing import Any

from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.operations import OpenApiOperation, as_list

#: Enough for a record in a list in an envelope.
MAX_DEPTH = 3
MAX_SCHEMAS = 300


def reply_fields(document: OpenApiDocument, operation: OpenApiOperation) -> list[str]:
    """Outer fields come first. A map or an object of no known shape counts as text, and a bare text has no name."""
    responses = document.resolve(operation.keys.get("responses"))
    good = [each for status, each in responses.items() if str(status).startswith("2")] or [responses.get("default")]
    waiting = [("", 0, schema) for response in good for schema in _schemas(document, document.resolve(response))]
    names = []
    for name, depth, raw in waiting:
        schema = document.resolve(raw)
        if schema.get("writeOnly") is True:
            continue
        inner = list(_inside(document, schema, name, depth))
        if not inner and schema.get("type") not in ("boolean", "integer", "number") and "enum" not in schema:
            names.append(name)
        if len(waiting) < MAX_SCHEMAS:
            waiting += [each for each in inner if each[1] <= MAX_DEPTH]
    return list(dict.fromkeys(names))


def _schemas(document: OpenApiDocument, response: dict[str, Any]) -> list[Any]:
    holders = [response, *map(document.resolve, document.resolve(response.get("content")).values())]
    return [each["schema"] for each in holders if "schema" in each]


def _inside(document: OpenApiDocument, schema: dict[str, Any], name: str, depth: int) -> Iterator[tuple[str, int, Any]]:
    for keyword in ("allOf", "anyOf", "oneOf"):
        yield from ((name, depth, each) for each in as_list(schema.get(keyword)))
    if "items" in schema:
        yield name, depth, schema["items"]
    yield from ((str(key), depth + 1, each) for key, each in document.resolve(schema.get("properties")).items())
