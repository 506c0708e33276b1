"""A tool's result as data, files and content blocks."""

import base64
import mimetypes
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from agent_reach.channels.mcp.messages import LooseResult
from agent_reach.channels.mcp.namespace import Namespace
from agent_reach.channels.mcp.shapes import outward
from agent_reach.core.action import OPEN
from agent_reach.core.jsontext import as_text, decode, encode, leaves_of, plain
from agent_reach.core.long_json import decode_packed
from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, TOOL_ERROR, File, Refused, Reply, Unanswered
from agent_reach.web.replies import MAX_REPLY_DEPTH

MAX_FILES = 100
MAX_BLOCKS = 1000
#: A longer text beside structured content may be cut in the summary, so it is also kept as a file.
MAX_CAPTION = 500
_KEYS = {
    "image": (),
    "audio": (),
    "resource": (),
    "resource_link": ("uri", "name", "title", "description", "mimeType", "size", "icons"),
}
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode


class UnusableResult(Unanswered):
    """The server sent a result that is too large, or cannot be read."""


def checked(result: dict[str, Any], say: Translator, size: int | None = None) -> tuple[dict[str, Any], int]:
    """The result in JSON's own types, and its size, which is measured unless it is given. Raises UnusableResult."""
    try:
        if (size := size or len(encode(result))) > MAX_REPLY:
            raise UnusableResult("too_large", say("too_large", limit=MAX_REPLY >> 20))
        return (plain(result, MAX_REPLY_DEPTH + 1) if isinstance(result, LooseResult) else result), size
    except ValueError as error:
        raise UnusableResult("unreadable", say("unreadable", why=error)) from None


class ResultReader:
    """Reads one result of `tools/call`."""

    def __init__(self, say: Translator, namespace: Namespace, *, keeps_text: bool) -> None:
        """Without `keeps_text`, the server's text is used only as data, to which `redact` and `select` apply."""
        self._say = say
        self._namespace = namespace
        self._keeps_text = keeps_text
        self._texts: list[str] = []
        self._files: list[File] = []
        self._blocks: list[dict[str, Any]] = []
        #: The files, in base64.
        self._encoded: set[str] = set()

    def read(self, result: dict[str, Any], size: int) -> Reply:
        """Raises Refused if the server says that the call failed, and UnusableResult.

        A tool may fail at any point of its work. So no refusal here proves that nothing was done.
        """
        match result:
            case {"_meta": {"agent-reach/call": {"status": str(status)}}} if status in OPEN:
                raise Unanswered("held_elsewhere", self._say("source_holds", status=status))
        try:
            reply = self._reply(*checked(result, self._say, size))
        except UnusableResult:
            if not result.get("isError"):
                raise
            reply = Reply()
        if result.get("isError"):
            # What it said goes as data, to which the tool's `redact` applies.
            said = "\n".join(self._texts) if reply.caption or reply.summary or not reply.data else reply.data
            refusal = Refused(TOOL_ERROR, self._say("source_refused"), partly=True, data=said or None)
            refusal.attached = reply if reply.blocks else None
            raise refusal
        return reply

    def _reply(self, result: dict[str, Any], size: int) -> Reply:
        blocks = result.get("content") or []
        if not isinstance(blocks, list):
            raise UnusableResult("unreadable", self._say("unreadable", why="content is not a list"))
        odd = {kind for block in blocks if (kind := self._take(block))}
        warnings = tuple(self._say("source_part", kind=kind) for kind in sorted(odd))
        reply = Reply(result.get("structuredContent"), size, warnings=warnings)
        if reply.data is None:
            parsed = _as_json(self._texts)
            reply.data = ("\n".join(self._texts) or None) if parsed is None else parsed
            reply.has_fields = len(self._texts) > 1
        else:
            reply.is_structured = True
            if self._keeps_text:
                self._place_prose(reply)
        reply.files = tuple(self._files)
        reply.blocks = tuple(each for each in self._blocks[:MAX_BLOCKS] if self._keeps_text or "artifact" in each)
        return reply

    def _place_prose(self, reply: Reply) -> None:
        """The model is shown both the text and the structured content, unless one only repeats the other."""
        text = "\n".join(self._texts)
        if self._encoded and not self._encoded.isdisjoint(_texts_in(reply.data)):
            reply.summary = text or self._say("source_files")
        elif _lists_the_values(text, reply.data):
            reply.summary = text or None
        elif text and not all(map(_is_json, self._texts)) and text not in _texts_in(reply.data):
            reply.caption = text
            if len(text) > MAX_CAPTION:
                self._files.append(File("text.txt", "text/plain", text.encode()))

    def _take(self, block: Any) -> str | None:
        """Gives the kind of part that it could not read, if any."""
        match block:
            case {"type": "text", "text": str(text)}:
                self._texts.append(text)
            case {"type": "resource", "resource": {"text": str(text)} as resource}:
                self._texts.append(text)
                if isinstance(resource.get("uri"), str):
                    self._blocks.append(self._described(block, "text"))
            case {"type": "resource_link", "uri": str()}:
                link = self._described(block)
                self._texts.append(f"{link.get('name') or ''} <{link['uri']}>".lstrip())
                self._blocks.append({"name": link["uri"], **link})
            case {"type": "image" | "audio", "data": str(data)} | {"type": "resource", "resource": {"blob": str(data)}}:
                try:
                    self._take_file(block, data)
                except ValueError:
                    return "file"
            case _:
                return "content"
        return None

    def _take_file(self, block: dict[str, Any], data: str) -> None:
        self._files.append(_file(block, data, len(self._files) + 1))
        self._encoded.add(data)
        self._blocks.append({**self._described(block), "artifact": len(self._files) - 1})

    def _described(self, block: dict[str, Any], *more_of_resource: str) -> dict[str, Any]:
        """The block with only the keys that its kind has, and without any file."""
        described = _only(block, "type", "annotations", *_KEYS[block["type"]])
        if block["type"] == "resource":
            described["resource"] = _only(block["resource"], "uri", "mimeType", *more_of_resource)
        return dict(outward(described, self._namespace))


def _texts_in(data: Any) -> Iterator[str]:
    return map(as_text, leaves_of(data))


def _lists_the_values(text: str, data: Any) -> bool:
    """Whether the text is the data's values, each on a line. It stops at the first that differs."""
    at = 0
    for value in _texts_in(data):
        end = at + len(value)
        if not text.startswith(value, at) or text[end : end + 1] not in ("\n", ""):
            return False
        at = end + 1
    return max(at - 1, 0) == len(text)


def _only(block: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: block[key] for key in keys if key in block}


def _file(block: dict[str, Any], data: str, number: int) -> File:
    if number > MAX_FILES:
        raise ValueError("too many files")
    about = block["resource"] if block["type"] == "resource" else block
    given = _MEDIA_TYPE.match(str(about.get("mimeType")))
    media_type = given[0].lower() if given else "application/octet-stream"
    name = str(about.get("uri", "")).replace("\\", "/").rpartition("/")[2].strip(". ")[:200]
    if not (name and name.isprintable()):
        name = f"reply-{number}{mimetypes.guess_extension(media_type) or ''}"
    letters = "".join(data.split())
    return File(name, media_type, base64.b64decode(f"{letters}{'=' * (-len(letters) % 4)}", b"-_", validate=True))


def _is_json(text: str) -> bool:
    """Whether it is an object or a list. Nothing is built."""
    try:
        return text.lstrip()[:1] in ("{", "[") and decode(text, _check_syntax) is not None
    except ValueError:
        return False


def _as_json(texts: list[str]) -> Any:
    """Most servers send their data as JSON in text, some with a block for each item of a list."""
    if not texts or any(text.lstrip()[:1] not in ("{", "[") for text in texts):
        return None
    try:
        values = [decode_packed(text.encode(), MAX_REPLY_DEPTH) for text in texts]
    except ValueError:
        return None
    return values[0] if len(values) == 1 else values
