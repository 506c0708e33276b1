"""A stored reply as a file of the kind that it came as. It is made from the record, so it stays masked."""

import csv
import re
from contextlib import suppress
from itertools import islice

from agent_reach.core.decoding import MARK, codec_name, declared_encoding, encode_text
from agent_reach.core.jsontext import decode
from agent_reach.core.reply import File

#: By media type. Any other text is plain, so that no reply is saved as a program.
_SUFFIXES = {
    "text/csv": "csv",
    "application/csv": "csv",
    "text/tab-separated-values": "tsv",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/xml": "xml",
    "application/xml": "xml",
    "text/markdown": "md",
    "text/yaml": "yaml",
    "application/yaml": "yaml",
    "application/x-yaml": "yaml",
    "application/x-ndjson": "ndjson",
    "text/calendar": "ics",
    "text/plain": "txt",
}
_SAMPLE_CHARS = 20_000
_SAMPLE_ROWS = 20
_HTML = re.compile(r"\s*<(?:!doctype\s+html|html|head|body)\b", re.I)
_XML = re.compile(r"\s*<(?:\?xml\s|[\w:.-]+[\s/>])")


def reply_as_file(stem: str, raw: bytes, content_type: str | None, marked: str | None = None) -> File:
    """`raw` is the reply as JSON. `content_type` is what its system called a reply of text, if that is known.

    `marked` is the encoding of the byte-order mark that it had, without which Excel misreads a table.
    """
    media_type, _, charset = (content_type or "").partition("; charset=")
    if not raw.startswith(b'"') or media_type.endswith(("/json", "+json")):
        return File(f"{stem}.json", "application/json", raw)
    text = decode(raw)
    media_type = media_type or _recognised(text)
    if media_type not in _SUFFIXES:
        media_type = "application/xml" if media_type.endswith("+xml") else "text/plain"
    content, charset = _encoded(MARK + text, marked) if marked else _encoded(text, charset)
    return File(f"{stem}.{_SUFFIXES[media_type]}", f"{media_type}; charset={charset}", content)


def _recognised(text: str) -> str:
    """For a file's or a command's text, an error's body, or a reply that an earlier release recorded."""
    if _HTML.match(text):
        return "text/html"
    if _XML.match(text) and text.rstrip().endswith(">"):
        return "application/xml"
    lines = text[:_SAMPLE_CHARS].splitlines(keepends=True)
    whole = lines[:-1] if len(text) > _SAMPLE_CHARS else lines
    for delimiter, media_type in (("\t", "text/tab-separated-values"), (",", "text/csv"), (";", "text/csv")):
        with suppress(csv.Error):
            rows = list(islice(filter(None, csv.reader(whole, delimiter=delimiter)), _SAMPLE_ROWS))
            is_table = len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows)
            if is_table and not any(cell.startswith(" ") for cell in rows[0][1:]):  # as after a sentence's comma
                return media_type
    return "text/plain"


def _encoded(text: str, charset: str) -> tuple[bytes, str]:
    """In the encoding that it came in, which the text itself may name. Otherwise a mark says that it is UTF-8."""
    label = charset or declared_encoding(text[:_SAMPLE_CHARS].encode()) or "utf-8"
    try:
        return encode_text(text, label), codec_name(label)
    except ValueError:
        return text.encode("utf-8-sig"), "utf-8"
