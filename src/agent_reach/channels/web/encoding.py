"""Values as query strings and request bodies."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal
from urllib.parse import quote

from agent_reach.core.jsontext import as_text, encode

BodyType = Literal["json", "form", "multipart"]


def escape(value: Any) -> str:
    """A value as one inert piece of a URL."""
    return quote(as_text(value), safe="")


def pairs(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A list repeats its name, and null is left out."""
    for name, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield name, item


def query_string(values: Mapping[str, Any]) -> str:
    return "&".join([f"{escape(name)}={escape(value)}" for name, value in pairs(values)])


def encode_body(value: Any, body_type: BodyType) -> tuple[bytes, str]:
    """The bytes and their media type. Raises ValueError if a form is not given an object."""
    if body_type == "json":
        return encode(value), "application/json"
    if not isinstance(value, dict):
        raise ValueError(f"a {body_type} body must be an object")
    if body_type == "form":
        return query_string(value).encode(), "application/x-www-form-urlencoded"
    boundary = os.urandom(16).hex()
    parts = []
    for name, item in pairs(value):
        safe_name = name.translate({ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"})
        kind = "Content-Type: application/json\r\n" if isinstance(item, dict | list) else ""
        parts.append(
            f'--{boundary}\r\nContent-Disposition: form-data; name="{safe_name}"\r\n{kind}\r\n{as_text(item)}\r\n'
        )
    return "".join([*parts, f"--{boundary}--\r\n"]).encode(), f"multipart/form-data; boundary={boundary}"
