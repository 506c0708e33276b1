"""How two spellings of one name are recognised."""

import re
import unicodedata

_SEPARATORS = re.compile(r"[\s_.\-]+")
_WORD_BREAKS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")


def fold(name: str) -> str:
    """`orderId`, `Order-ID` and `order_id` all give `orderid`."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name)).casefold()


def spell_out(name: str) -> str:
    """`getHTTPStatus_v2` gives `get http status v2`."""
    return _WORD_BREAKS.sub(" ", name).strip().lower()
