"""Lists a document's operations, with unique names and in one form for every version of OpenAPI."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agent_reach.catalog.builder import BUILTIN_PREFIX
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.keywords import is_file

METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace")
MAX_NAME = 150
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
SLOT = re.compile(r"\{([^{}]+)\}")
_PLACES = ("path", "query", "header", "cookie", "body", "formData")
_COLLECTIONS = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}


@dataclass(frozen=True)
class OpenApiOperation:
    """One method on one path, with the parameters of both."""

    name: str
    method: str
    path: str
    #: The path's keys, with the operation's on top.
    keys: dict[str, Any]
    parameters: list[dict[str, Any]]

    @property
    def tags(self) -> list[str]:
        return [str(tag) for tag in as_list(self.keys.get("tags"))]


def operations(document: OpenApiDocument) -> Iterator[OpenApiOperation]:
    paths = document.resolve(document.root.get("paths"))
    items = [(path, document.resolve(item)) for path, item in paths.items() if not path.startswith("x-")]
    found = [(path, item, method) for path, item in items for method in item if method.lower() in METHODS]
    wanted = [_name(document.resolve(item[method]), method.lower(), path) for path, item, method in found]
    reserved = set(wanted)
    taken = set()
    for (path, item, method), name in zip(found, wanted, strict=True):
        if name in taken:
            first = name
            name = next(f"{name}_{n}" for n in range(2, len(found) + 2) if f"{name}_{n}" not in reserved)
            document.warn(f"the name {first} is used twice, so {method.upper()} {path} is {name}")
        reserved.add(name)
        taken.add(name)
        own = document.resolve(item[method])
        listed = (document.resolve(each) for holder in (item, own) for each in as_list(holder.get("parameters")))
        parameters = {(each["in"], str(each.get("name"))): each for each in map(_placed, filter(None, listed))}
        for place, lost in (key for key in parameters if key[0] not in _PLACES):
            document.warn(f'the parameter {lost} of {name} is left out: "in" cannot be "{place}"')
        yield OpenApiOperation(name, method.upper(), _plain_path(path), {**item, **own}, list(parameters.values()))


def _placed(parameter: dict[str, Any]) -> dict[str, Any]:
    place = str(parameter.get("in") or "query").strip().lower()
    return {**parameter, "in": "formData" if place == "formdata" else place}


def _plain_path(path: str) -> str:
    """Removes routers' syntax: `/:id`, `{id:[0-9]+}` and `{id+}` become `{id}`, and `{?page}` is dropped."""
    path = re.sub(r"\{[?&][^{}]*\}", "", path)
    path = re.sub(r"\{[*+]?([\w.-]+)(?:[*+?]|:(?:[^{}]|\{[^{}]*\})*)?\}", r"{\1}", path)
    return re.sub(r"/:(\w+)", r"/{\1}", path)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _name(operation: dict[str, Any], method: str, path: str) -> str:
    given = " ".join(re.sub(r"[@\x00-\x1f\x7f]", "_", str(operation.get("operationId") or "")).split())
    name = (given or re.sub(r"[\W_]+", "_", f"{method} {path}").strip("_"))[:MAX_NAME]
    return f"api_{name}" if name.startswith(BUILTIN_PREFIX) else name


def schema_and_style(document: OpenApiDocument, parameter: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A parameter's schema, and its `style` and `explode`."""
    if content := document.resolve(parameter.get("content")):
        media_type = next(iter(content))
        return document.resolve(content[media_type]).get("schema"), {"style": "json"} if "json" in media_type else {}
    if "schema" in parameter:
        return parameter["schema"], style_of(parameter)
    schema = {key: value for key, value in parameter.items() if key not in ("name", "in", "required")}
    collection = str(parameter.get("collectionFormat", "csv"))
    if parameter.get("type") != "array" or collection == "multi":
        return schema, {}
    return schema, {"style": _COLLECTIONS.get(collection, "form"), "explode": False}


def style_of(keys: dict[str, Any]) -> dict[str, Any]:
    styles = ("simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "deepObject")
    style = {"style": keys["style"]} if keys.get("style") in styles else {}
    if keys.get("contentType") == "application/json" and not style and "explode" not in keys:
        return {"style": "json"}
    return {**style, "explode": keys["explode"]} if isinstance(keys.get("explode"), bool) else style


def body_of(document: OpenApiDocument, operation: OpenApiOperation) -> tuple[str, dict[str, Any], bool] | None:
    """The media type that is sent, its `schema` and `encoding`, and whether a body is required."""
    request = document.resolve(operation.keys.get("requestBody"))
    if content := document.resolve(request.get("content")):
        media_type = min(content, key=_preference)
        if media_type == FORM and _has_files(document, content.get(MULTIPART)):
            media_type = MULTIPART
        media = document.resolve(content[media_type])
        return _concrete(media_type, document.resolve(media.get("schema"))), media, request.get("required") is True
    consumes = [str(each) for each in as_list(operation.keys.get("consumes") or document.root.get("consumes"))]
    if whole := next((each for each in operation.parameters if each.get("in") == "body"), None):
        schema = {"allOf": [whole.get("schema")], "description": whole.get("description")}
        media_type = _concrete(min(consumes or ["*/*"], key=_preference), document.resolve(whole.get("schema")))
        return media_type, {"schema": schema}, whole.get("required") is True
    fields = {str(each.get("name")): each for each in operation.parameters if each.get("in") == "formData"}
    if not fields:
        return None
    spelled = {name: schema_and_style(document, each) for name, each in fields.items()}
    required = [name for name, each in fields.items() if each.get("required") is True]
    schema = {"type": "object", "properties": {name: each[0] for name, each in spelled.items()}, "required": required}
    has_files = any(each.get("type") == "file" for each in fields.values())
    is_multipart = has_files or (MULTIPART in consumes and FORM not in consumes)
    media = {"schema": schema, "styles": {name: each[1] for name, each in spelled.items()}}
    return MULTIPART if is_multipart else FORM, media, bool(required)


def _has_files(document: OpenApiDocument, media: Any) -> bool:
    fields = document.resolve(document.resolve(document.resolve(media).get("schema")).get("properties"))
    return any(is_file(document.resolve(each.get("items", each))) for each in map(document.resolve, fields.values()))


def _preference(media_type: str) -> int:
    bare = media_type.partition(";")[0].strip().lower()
    ranks = [bare == "application/json", "json" in bare, bare == "*/*", bare == FORM, bare == MULTIPART, True]
    return ranks.index(True)


def _concrete(media_type: str, schema: dict[str, Any]) -> str:
    if not re.search(r"[*{]", media_type):  # a header's value is a template
        return media_type
    is_json = "json" in media_type or (media_type == "*/*" and not is_file(schema))
    return "application/json" if is_json else "application/octet-stream"
