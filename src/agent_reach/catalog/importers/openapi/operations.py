"""Lists a document's operations, with unique names and in one form for every version of OpenAPI."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agent_reach.catalog.builder import BUILTIN_PREFIX
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.paths import PathTemplate, read_path

METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace")
MAX_NAME = 150
SLOT = re.compile(r"\{([^{}]+)\}")
_PLACES = ("path", "query", "header", "cookie", "body", "formData")
_COLLECTIONS = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}


@dataclass(frozen=True)
class OpenApiOperation:
    """One method on one path, with the parameters of both."""

    name: str
    method: str
    template: PathTemplate
    #: The path's keys, with the operation's on top.
    keys: dict[str, Any]
    parameters: list[dict[str, Any]]

    @property
    def path(self) -> str:
        return self.template.text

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
        yield OpenApiOperation(name, method.upper(), read_path(path), {**item, **own}, list(parameters.values()))


def _placed(parameter: dict[str, Any]) -> dict[str, Any]:
    place = str(parameter.get("in") or "query").strip().lower()
    return {**parameter, "in": "formData" if place == "formdata" else place}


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
