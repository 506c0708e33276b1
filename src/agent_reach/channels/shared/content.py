"""Bytes that come with no media type: a command's output, a file, a column, a websocket's message."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator

from agent_reach.core.decoding import marked_encoding
from agent_reach.web.replies import is_text_type, parse_json

#: The binary data bytes of the MIME Sniffing standard, less the one with which DOS ends a text file.
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x19\x1c-\x1f]")
_UNMARKED_UTF_16 = re.compile(rb"\x00?(?:[\t\n\r -~]\x00){4}")
_BINARY_TYPES = ("image/", "audio/", "video/", "font/", "application/zip", "application/octet-stream")


def _known(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("must name a text encoding, such as utf-8 or gb18030") from None
    return name


Encoding = Annotated[str, AfterValidator(_known)]


def is_binary(content: bytes, media_type: str | None = None) -> bool:
    """Guesses whether bytes that could not be decoded are binary, as opposed to text in another encoding."""
    if media_type and is_text_type(media_type):
        return False
    if media_type and media_type.startswith(_BINARY_TYPES):
        return True
    if marked_encoding(content) or _UNMARKED_UTF_16.match(content):
        return False
    return _BINARY_BYTE.search(content) is not None


def json_or_text(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        return text
