"""How two spellings of one name are recognised."""

import hashlib
import re
import unicodedata

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_PORTABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_\-]{0,63}")
_SEPARATORS = re.compile(r"[\s_.\-]+")
_WORD_BREAKS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
#: A piece ends before ASCII or an ideograph where it can, since those combine with nothing before them.
_PIECE = re.compile(r".{1,256}[^\x00-\x7f\u4e00-\u9fff]{0,256}", re.S)


def fold(name: str) -> str:
    """`orderId`, `Order-ID` and `order_id` all give `orderid`."""
    return _SEPARATORS.sub("", normalized(name)).casefold()


def normalized(text: str) -> str:
    """In NFKC. A long text is taken in pieces, since a run of combining marks costs quadratic time."""
    if text.isascii():
        return text
    return "".join([unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text)])


def spell_out(name: str) -> str:
    """`getHTTPStatus_v2` gives `get http status v2`."""
    return _WORD_BREAKS.sub(" ", name).strip().lower()


def portable(name: str) -> str:
    """A tool's name as every model API accepts it. It depends on no other tool, so it never changes."""
    return name if _PORTABLE.fullmatch(name) else _stand_in(name)


def portable_argument(name: str) -> str:
    return name if IDENTIFIER.fullmatch(name) else _stand_in(name)


def _stand_in(name: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:52]
    # The hash keeps apart names that differ only in what was taken out.
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    if not readable[:1].isalpha() or readable.startswith("reach"):
        readable = f"x{readable}"
    return f"{readable}_{digest}"
