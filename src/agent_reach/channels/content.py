"""Bytes that come with no media type: a command's output, a file, a column, a websocket's message."""

from typing import Annotated, Any

from pydantic import AfterValidator

from agent_reach.channels.web.replies import parse_json


def _known(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("must name a text encoding, such as utf-8 or gb18030") from None
    return name


Encoding = Annotated[str, AfterValidator(_known)]


def text_of(content: bytes, encoding: str = "utf-8", errors: str = "strict") -> str | None:
    """The text without a byte order mark, or None for what is not text in this encoding."""
    try:
        text = content.decode(encoding, errors)
    except ValueError:
        return None
    return None if "\0" in text else text.removeprefix("\ufeff")


def json_or_text(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        return text
