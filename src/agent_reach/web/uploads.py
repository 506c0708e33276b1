"""A file that is given as an argument: its text, or a `data:` URL, which may name it."""

import base64
import mimetypes
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from agent_reach.core.jsontext import as_text

#: The longest name that common file systems take, in bytes.
MAX_NAME = 255
_TYPE = r"data:(?P<type>[\w.+\-]+/[\w.+\-]+)?"
_KEY = r";\s*[\w\-*]+="
_QUOTED = r'"[^"]{0,4000}"'
_PARAMETER = re.compile(rf";\s*([\w\-*]+)=({_QUOTED}|[^;]{{0,4000}})", re.A)
#: Before `;base64` a name may hold commas, but a second `data:` shows that the content has begun.
_BEFORE_FLAG = rf"(?:{_KEY}(?:{_QUOTED}|(?:(?!data:)[^;]){{0,4000}})){{0,8}}"
_BEFORE_COMMA = rf"(?:{_KEY}(?:{_QUOTED}|[^;,]{{0,4000}})){{0,8}}"
_BASE64_URL = re.compile(rf"{_TYPE}(?P<parameters>{_BEFORE_FLAG};\s*base64{_BEFORE_COMMA}),", re.A | re.I)
_TEXT_URL = re.compile(rf"{_TYPE}(?P<parameters>{_BEFORE_COMMA}),", re.A | re.I)


@dataclass(frozen=True, slots=True)
class Upload:
    """A file's bytes, with the name and media type under which it is sent."""

    content: bytes
    name: str
    media_type: str


def upload_of(value: Any) -> Upload:
    """A `data:` URL that is not base64 counts as one only if it has a name. Raises ValueError for bad base64."""
    text = as_text(value)
    if found := _BASE64_URL.match(text):
        unwrapped = "".join(text[found.end() :].splitlines())
        return _upload(base64.b64decode(unwrapped, validate=True), found)
    if (found := _TEXT_URL.match(text)) and _name_in(found["parameters"]):
        return _upload(unquote_to_bytes(text[found.end() :]), found)
    return Upload(text.encode(), "upload.txt", "application/octet-stream")


def _upload(content: bytes, url: re.Match[str]) -> Upload:
    media_type = url["type"]
    suffix = mimetypes.guess_extension(media_type) or "" if media_type else ".txt"
    name = _name_in(url["parameters"])
    guessed, compression = mimetypes.guess_type(f"/{name}")
    fallback = guessed if guessed and not compression else "application/octet-stream"
    return Upload(content, name or f"upload{suffix}", media_type or fallback)


def _name_in(parameters: str) -> str:
    """Only the last part of a path, so that a careless server cannot be made to write elsewhere."""
    values = {key.lower(): value for key, value in _PARAMETER.findall(parameters)}
    given = values.get("name") or values.get("filename") or values.get("filename*", "").rpartition("''")[2]
    path = unquote(given[1:-1] if given[:1] == given[-1:] == '"' else given)
    name = "".join(each for each in re.split(r"[/\\]", path)[-1] if each.isprintable() or each == "\u3000").strip()
    if len(name.encode()) > MAX_NAME:
        suffix = re.search(r"(?:\.\w{1,10})?$", name, re.A)[0]  # type: ignore[index]
        name = name.encode()[: MAX_NAME - len(suffix)].decode(errors="ignore") + suffix
    return name if name.strip(".") else ""
