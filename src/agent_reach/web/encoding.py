"""Values as query strings and request bodies."""

import base64
import mimetypes
import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal
from urllib.parse import quote, unquote

from agent_reach.core.jsontext import as_text, encode

BodyType = Literal["json", "form", "multipart"]
_DATA_URL = re.compile(r"data:([\w.+\-]+/[\w.+\-]+)?(?:;[\w\-]+=[\w.\-]+)*;base64,", re.A)


class Escaped(str):
    """Text that is already a piece of a URL."""


class JsonText(str):
    """A value that is already written as JSON."""


def escape(value: Any) -> str:
    """A value as one inert piece of a URL."""
    return value if isinstance(value, Escaped) else quote(as_text(value), safe="")


def file_of(value: Any) -> tuple[bytes, str | None]:
    """A file's bytes, given as text or as a base64 `data:` URL, and the media type that the URL names."""
    text = as_text(value)
    found = _DATA_URL.match(text)
    return (base64.b64decode(text[found.end() :], validate=True), found[1]) if found else (text.encode(), None)


def pairs(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A list repeats its name, and null is left out."""
    for name, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield name, item


def query_string(values: Mapping[str, Any]) -> str:
    return "&".join([f"{escape(name)}={escape(value)}" for name, value in pairs(values)])


def encode_body(value: Any, body_type: BodyType, files: Collection[str] = ()) -> tuple[bytes, str]:
    """The bytes and their media type. Raises ValueError if a form is not given an object."""
    if body_type == "json":
        return encode(value), "application/json"
    if not isinstance(value, dict):
        raise ValueError(f"a {body_type} body must be an object")
    if body_type == "form":
        return query_string(value).encode(), "application/x-www-form-urlencoded"
    boundary = os.urandom(16).hex()
    parts = [f"--{boundary}\r\n".encode() + _part(name, item, name in files) + b"\r\n" for name, item in pairs(value)]
    return b"".join([*parts, f"--{boundary}--\r\n".encode()]), f"multipart/form-data; boundary={boundary}"


def _part(name: str, item: Any, is_file: bool) -> bytes:
    name = name.translate({ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"})
    head = f'Content-Disposition: form-data; name="{name}"'
    if is_file:
        content, media_type = file_of(item)
        suffix = mimetypes.guess_extension(media_type) or "" if media_type else ".txt"
        head += f'; filename="upload{suffix}"\r\nContent-Type: {media_type or "application/octet-stream"}'
    else:
        content = (unquote(item) if isinstance(item, Escaped) else as_text(item)).encode()
        head += "\r\nContent-Type: application/json" if isinstance(item, dict | list | JsonText) else ""
    return f"{head}\r\n\r\n".encode() + content


def names_json(media_type: str) -> bool:
    """One JSON value, as opposed to lines or a sequence of them."""
    return re.search(r"(?<!nd)json(?!l|-seq)", media_type) is not None
