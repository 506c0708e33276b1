"""Where in a request an argument goes, and how it is serialized there, in OpenAPI's styles."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from agent_reach.core.jsontext import dumps
from agent_reach.core.model import Model
from agent_reach.web.encoding import Escaped, JsonText, escape, field_text

Style = Literal[
    "simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject", "json"
]
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


class Placement(Model):
    """One item of a tool's `parameters`: an argument's location, name and style in the request."""

    place: Literal["path", "query", "header", "cookie", "body"] = Field(alias="in")
    #: Its name on the wire, if that is not the argument's.
    name: str | None = None
    style: Style | None = None
    explode: bool | None = None

    def fields(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        """As names and values of a query, a cookie or a form."""
        if self.style == "json":
            yield name, None if value is None else JsonText(dumps(value))
        elif self.style == "deepObject":
            yield from _deep(name, value)
        elif not isinstance(value, dict | list):
            yield name, value
        elif self.explode is False or (self.explode is None and self.style in _SEPARATORS):
            if value:
                yield name, _joined(_flat(value), _SEPARATORS.get(self.style or "", ","))
        else:
            yield from value.items() if isinstance(value, dict) else [(name, value)]

    def header(self, value: Any) -> str:
        if self.style == "json":
            return dumps(value)
        if isinstance(value, dict) and self.explode:
            return ",".join(f"{key}={field_text(item)}" for key, item in value.items())
        return ",".join(map(field_text, _flat(value)))

    def segment(self, name: str, value: Any) -> Escaped:
        if type(value) is str and self.style in (None, "simple"):
            return Escaped(escape(value))
        if self.style == "json":
            return Escaped(escape(dumps(value)))
        start = {"label": ".", "matrix": ";"}.get(self.style or "", "")
        key = f"{escape(name)}=" if self.style == "matrix" else ""
        if not self.explode:
            return Escaped(start + key + _joined(_flat(value), _SEPARATORS.get(self.style or "", ",")))
        if isinstance(value, dict):
            return Escaped(
                start + (start or ",").join(f"{escape(each)}={escape(item)}" for each, item in value.items())
            )
        return Escaped(start + (start or ",").join(key + escape(item) for item in _flat(value)))


def _flat(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    return value if isinstance(value, list) else [value]


def _joined(items: list[Any], separator: str) -> Escaped:
    """Joins escaped items. A comma between items stays literal, and one inside an item is escaped."""
    return Escaped((separator if separator == "," else escape(separator)).join(map(escape, items)))


def _deep(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        yield name, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _deep(f"{name}[{key}]", item)
