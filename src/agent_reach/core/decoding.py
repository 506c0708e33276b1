"""The one place where bytes become text. The encoding is what the bytes or their sender say it is, never a guess."""

import codecs
from base64 import b64decode
from contextlib import suppress
from xml.parsers import expat

import webencodings

from agent_reach.core.messages import Translator

MARK = "\ufeff"
#: Systems that name an older Chinese character set send its successor, and browsers read it so.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030"}
#: With no byte order in the name and no mark, Windows is the sender.
_READ_AS = {**_SUPERSETS, "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
#: UTF-32LE comes first, since its mark starts with that of UTF-16LE.
_MARKED = ("UTF-32LE", "UTF-32BE", "UTF-16LE", "UTF-16BE", "UTF-8", "GB18030")
_DECLARATION_BYTES = 256
_MAX_LABEL = 40


class NotText(ValueError):
    """An error for bytes that cannot be read as text. Its message follows a subject: "is not UTF-8 text"."""

    def __init__(self, sentence: str, encoding: str) -> None:
        self._sentence = sentence
        self._encoding = encoding[:_MAX_LABEL]
        super().__init__(self.told(Translator("en")))

    def told(self, say: Translator) -> str:
        return say(self._sentence, encoding=self._encoding)


def decode_text(
    content: bytes, charset: str | None = None, *, default: str = "UTF-8", cut: bool = False, errors: str = "strict"
) -> str:
    """The text, without its byte-order mark. Raises NotText.

    As in RFC 7303, a mark wins over the sender's `charset`, and that over an XML declaration. `cut` says that the
    bytes may end inside a character.
    """
    label = charset or _own_encoding(content) or default
    name = codec_name(label)
    codec = codecs.lookup(_READ_AS.get(name, name))
    # The web has no UTF-32, so where that is asked for, the library must not take its mark for UTF-16's.
    body = content.removeprefix(codecs.BOM_UTF32_LE) if codec.name == "utf-32-le" else content
    decoder = webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), errors)
    try:
        text = decoder.decode(body, final=not cut)
    except ValueError:
        raise _not_text(content, label) from None
    if errors == "strict" and "\0" in text:
        raise _not_text(content, label)
    return text.removeprefix(MARK)


def encode_text(text: str, label: str) -> bytes:
    """The bytes that `decode_text` reads as this text. Raises ValueError."""
    name = codec_name(label)
    return text.encode(_READ_AS.get(name, name))


def codec_name(label: str) -> str:
    """Python's name for an encoding. It also takes the web's labels, such as x-gbk. Raises NotText."""
    with suppress(LookupError, ValueError):
        "a".encode(label)  # unlike a look-up, this refuses codecs such as zlib
        return codecs.lookup(label).name
    known = webencodings.lookup(label) if label.isascii() else None
    if known is None or known.name in ("replacement", "x-user-defined"):
        raise NotText("text_unknown_encoding", label)
    return known.codec_info.name


def marked_encoding(content: bytes) -> str | None:
    """The encoding of the byte-order mark that it starts with, to name it or to write it again."""
    return next((name for name in _MARKED if content.startswith(MARK.encode(name))), None)


def declared_encoding(content: bytes) -> str | None:
    """The encoding that its XML declaration names."""
    declared: list[str | None] = []
    parser = expat.ParserCreate()
    parser.XmlDeclHandler = lambda version, encoding, standalone: declared.append(encoding)
    with suppress(expat.ExpatError, LookupError, ValueError):  # expat itself reads few encodings
        parser.Parse(content[:_DECLARATION_BYTES].lstrip())
    return declared[0] if declared else None


def _own_encoding(content: bytes) -> str | None:
    """A declaration holds only if it is itself in that encoding: .NET often declares UTF-16 in UTF-8."""
    label = None if marked_encoding(content) else declared_encoding(content)
    if label is None:
        return None
    name = codec_name(label)
    opening = "<?xml".encode(_READ_AS.get(name, name))
    return label if content[:_DECLARATION_BYTES].lstrip().startswith(opening) else None


def _not_text(content: bytes, label: str) -> NotText:
    marked = marked_encoding(content)
    if marked is None:
        is_wide = codec_name(label).startswith(("utf-16", "utf-32"))
        return NotText("text_has_nul" if b"\0" in content and not is_wide else "text_invalid", label)
    return NotText("text_damaged" if marked.startswith(("UTF-8", "UTF-16")) else "text_unsupported", marked)


def from_base64(encoded: str) -> str | None:
    """The UTF-8 text that base64 stands for, with or without line breaks. None for anything else."""
    try:
        return b64decode("".join(encoded.split()), validate=True).decode()
    except ValueError:
        return None
