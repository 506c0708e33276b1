"""Values as query strings and request bodies."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import quote, unquote

from agent_reach.core.jsontext import as_text, encode
from agent_reach.web.uploads import upload_of

BodyType = Literal["json", "form", "multipart"]
#: A number of more digits than this keeps its exponent.
_MAX_PLAIN_DIGITS = 100
_UNRESERVED = re.compile(r"[A-Za-z0-9_.~-]*")


class Escaped(str):
    """Text that is already a piece of a URL."""


class JsonText(str):
    """A value that is already written as JSON."""


def field_text(value: Any) -> str:
    """A value as the text of a URL, a header or a form, where few servers read `1e-7` as a number."""
    if type(value) in (float, Decimal) and abs((exact := Decimal(str(value))).adjusted()) < _MAX_PLAIN_DIGITS:
        return f"{exact:f}"
    return as_text(value)


def escape(value: Any) -> str:
    """A value as one inert piece of a URL."""
    if isinstance(value, Escaped):
        return value
    text = value if type(value) is str else field_text(value)
    return text if _UNRESERVED.fullmatch(text) else quote(text, safe="")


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
    head = f'Content-Disposition: form-data; name="{_quotable(name)}"'
    if is_file:
        upload = upload_of(item)
        content = upload.content
        head += f'; filename="{_quotable(upload.name)}"\r\nContent-Type: {upload.media_type}'
    else:
        content = (unquote(item) if isinstance(item, Escaped) else field_text(item)).encode()
        head += "\r\nContent-Type: application/json" if isinstance(item, dict | list | JsonText) else ""
    return f"{head}\r\n\r\n".encode() + content


def _quotable(name: str) -> str:
    """As browsers write a name in a multipart header."""
    return name.translate({ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"})


@lru_cache(maxsize=64)
def names_json(media_type: str) -> bool:
    """One JSON value, as opposed to lines or a sequence of them."""
    return re.search(r"(?<!nd)json(?!l|-seq)", media_type) is not None
