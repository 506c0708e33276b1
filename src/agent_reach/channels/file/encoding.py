"""The bytes that a text is written as."""

from agent_reach.core.decoding import MARK, NotText, codec_name, declared_encoding
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument

#: These codecs write a mark themselves.
_SELF_MARKING = ("utf-8-sig", "utf-16", "utf-32")


def encode_text(text: str, default: str, marked: str | None, say: Translator) -> bytes:
    """`marked` is the encoding of the old file's byte-order mark, which is kept. Raises BadArgument."""
    body = text.lstrip(MARK)
    encoding = marked or default
    declared = declared_encoding(body[:1000].encode(errors="replace"))
    try:
        if declared and not _fits(encoding, declared):
            if marked:
                raise BadArgument(say("file_declares_other", declared=declared, encoding=marked))
            encoding = declared
        codec = codec_name(encoding)
        adds_mark = (marked is not None or body != text) and codec not in _SELF_MARKING
        return (MARK + body if adds_mark else body).encode(codec)
    except NotText as error:
        raise BadArgument(say("text_not_read", path="content", why=error.told(say))) from None
    except ValueError:
        raise BadArgument(say("local_encoding", path="content", encoding=encoding)) from None


def _fits(encoding: str, declared: str) -> bool:
    """Whether text in this encoding is what the declaration says. "UTF-16" leaves the byte order to the mark."""
    codec = codec_name(encoding)
    name = codec_name(declared)
    return codec in (name, f"{name}-sig", f"{name}-le", f"{name}-be")
