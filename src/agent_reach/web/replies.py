"""An HTTP body as data, text or a file."""

import asyncio
import mimetypes
import re
from contextlib import suppress
from email.message import Message
from functools import lru_cache
from typing import Any

from agent_reach.core.decoding import NotText, decode_text, marked_encoding
from agent_reach.core.jsontext import decode_in_pieces
from agent_reach.core.long_json import check_depth, decode_packed
from agent_reach.core.messages import Translator
from agent_reach.core.reply import LARGE, File, Reply
from agent_reach.web.client import WebResponse

#: Far enough below Python's recursion limit that whatever is stored can be read back.
MAX_REPLY_DEPTH = 200
_TEXT_ENDINGS = ("json", "xml", "yaml", "javascript", "x-www-form-urlencoded", "csv", "graphql")
_OPENING = re.compile(rb"[ \t\r\n]*+[\[{]")
_OTHER_XML_TYPES = ("application/xml-dtd", "application/xml-external-parsed-entity")


async def read_reply(response: WebResponse, say: Translator) -> Reply:
    """The long lists and objects of a very long reply are packed: see `core/packed.py`."""
    if len(response.body or b"") > LARGE:
        return await asyncio.to_thread(_read, response, say)
    return _read(response, say)


def _read(response: WebResponse, say: Translator) -> Reply:
    body = response.body
    if not body:
        return Reply()
    media_type, charset = _content_type(response.headers.get("Content-Type", "text/plain"))
    may_be_json = media_type == "application/json" or (is_text_type(media_type) and _OPENING.match(body))
    if may_be_json and charset in (None, "utf-8"):
        with suppress(ValueError):  # the usual case, without a copy as text
            return Reply(decode_packed(body, MAX_REPLY_DEPTH), len(body))
    if not is_text_type(media_type):
        return Reply(files=(File(_file_name(response, media_type), media_type, body),), size=len(body))
    try:
        text = decode_text(body, charset)
    except NotText as error:
        return Reply(
            size=len(body),
            summary=say("text_reply_kept"),
            files=(File(_file_name(response, media_type), media_type, body),),
            warnings=(say("unreadable", why=say("text_reply", why=error.told(say))),),
            unreadable=True,
        )
    says_json = media_type.endswith(("/json", "+json"))
    if says_json or text.lstrip()[:1] in ("{", "["):  # many systems label their JSON as text or HTML
        try:
            recoded = text.encode()
            return Reply(decode_packed(recoded, MAX_REPLY_DEPTH), max(len(body), len(recoded)))
        except ValueError as error:
            if says_json:
                return Reply(text, len(body), warnings=(say("unreadable", why=error),), unreadable=True)
    return Reply(text, len(body))


def text_format(response: WebResponse) -> dict[str, str]:
    """What a reply of text loses when it is decoded: its `content_type` and its `byte_order_mark`, if it has them."""
    found = {}
    if "Content-Type" in response.headers:
        media_type, charset = _content_type(response.headers["Content-Type"])
        found["content_type"] = (f"{media_type}; charset={charset}" if charset else media_type)[:200]
    if marked := marked_encoding(response.body or b""):
        found["byte_order_mark"] = marked
    return found


def is_text_type(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(_TEXT_ENDINGS) or media_type in _OTHER_XML_TYPES


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError, also for JSON that is nested more than MAX_REPLY_DEPTH levels deep."""
    data = decode_in_pieces(text)
    check_depth(data, MAX_REPLY_DEPTH)
    return data


@lru_cache(maxsize=64)
def _content_type(header: str) -> tuple[str, str | None]:
    message = _header("Content-Type", header)
    return message.get_content_type(), message.get_content_charset() or None


def _file_name(response: WebResponse, media_type: str) -> str:
    given = _header("Content-Disposition", response.headers.get("Content-Disposition", "")).get_filename("")
    name = given.replace("\\", "/").rpartition("/")[2].strip(". ")[:200]
    return name if name and name.isprintable() else f"reply{mimetypes.guess_extension(media_type) or ''}"


def _header(name: str, value: str) -> Message:
    message = Message()
    message[name] = value.encode(errors="replace").decode()
    return message
