"""A tool's result as data and files."""

import base64
import mimetypes
import re
from typing import Any

from agent_reach.channels.mcp.numbers import unwrap
from agent_reach.core.jsontext import decode, encode, plain
from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, File, Refused, Reply, Unanswered
from agent_reach.web.replies import MAX_REPLY_DEPTH

MAX_FILES = 100
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)


def read_result(result: dict[str, Any], say: Translator) -> Reply:
    """Raises Refused if the server says that the call failed, and Unanswered if the result cannot be used.

    A tool may fail, or ask for input, at any point of its work. So no refusal here proves that nothing was done.
    """
    if result.get("resultType") == "input_required":
        raise Refused("input_required", say("source_asks"), partly=True)
    try:
        reply, text = _read(result, say)
    except Unanswered:
        if not result.get("isError"):
            raise
        reply = Reply()
        text = ""
    if result.get("isError"):
        # What it said goes as data, to which the tool's `redact` applies.
        raise Refused(
            "tool_error", say("source_refused"), partly=True, data=reply.summary or reply.data or text or None
        )
    return reply


def _read(result: dict[str, Any], say: Translator) -> tuple[Reply, str]:
    blocks = result.get("content", [])
    structured = result.get("structuredContent")
    try:
        if (size := len(encode(result))) > MAX_REPLY:
            raise Unanswered("too_large", say("too_large", limit=MAX_REPLY >> 20))
        if not isinstance(blocks, list):
            raise ValueError("content is not a list")
        structured = plain(unwrap(structured), MAX_REPLY_DEPTH)
    except ValueError as error:
        raise Unanswered("unreadable", say("unreadable", why=error)) from None
    texts, files, warnings = _sort(blocks, say)
    text = "\n".join(texts)
    parsed = _as_json(texts)
    reply = Reply(structured, size, files=tuple(files), warnings=tuple(warnings))
    if structured is None:
        reply.data = (text or None) if parsed is None else parsed
        reply.has_fields = len(texts) > 1
    elif parsed is None:
        reply.summary = text or None
    return reply, text


def _sort(blocks: list[Any], say: Translator) -> tuple[list[str], list[File], list[str]]:
    texts: list[str] = []
    files: list[File] = []
    odd = set()
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)} | {"type": "resource", "resource": {"text": str(text)}}:
                texts.append(text)
            case {"type": "resource_link", "uri": str(uri)}:
                texts.append(f"{block.get('name') or ''} <{uri}>".lstrip())
            case {"type": "image" | "audio", "data": str(data)} | {"resource": {"blob": str(data)}}:
                try:
                    files.append(_file(block, data, len(files) + 1))
                except ValueError:
                    odd.add("file")
            case _:
                odd.add("content")
    return texts, files, [say("source_part", kind=kind) for kind in sorted(odd)]


def _file(block: dict[str, Any], data: str, number: int) -> File:
    if number > MAX_FILES:
        raise ValueError("too many files")
    about = block["resource"] if isinstance(block.get("resource"), dict) else block
    given = _MEDIA_TYPE.match(str(about.get("mimeType")))
    media_type = given[0].lower() if given else "application/octet-stream"
    name = str(about.get("uri", "")).replace("\\", "/").rpartition("/")[2].strip(". ")[:200]
    if not (name and name.isprintable()):
        name = f"reply-{number}{mimetypes.guess_extension(media_type) or ''}"
    return File(name, media_type, base64.b64decode(data))


def _as_json(texts: list[str]) -> Any:
    """Most servers send their data as JSON in text, some with a block for each item of a list."""
    if not texts or any(text.lstrip()[:1] not in ("{", "[") for text in texts):
        return None
    try:
        values = plain([decode(text) for text in texts], MAX_REPLY_DEPTH)
    except ValueError:
        return None
    return values[0] if len(values) == 1 else values
