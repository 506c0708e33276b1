"""Shows the text of a field that its record says is base64, which a model cannot read reliably."""

from collections.abc import Callable
from typing import Any

from agent_reach.core.decoding import from_base64
from agent_reach.core.packed import PackedList

#: The key of a decoded field is the expression that gives its text, so that hints lead on through that text.
DECODED_KEYS = {name: f"from_base64({name})" for name in ("content", "contents", "data", "body", "value")}


def decoded(value: Any, mask: Callable[[str], str]) -> Any:
    """A copy for reading. Bytes that are not UTF-8 text stay as they are."""
    if type(value) is PackedList:
        return value.changed(lambda part, _: decoded(part, mask))
    if isinstance(value, list):
        return [decoded(item, mask) for item in value]
    if not isinstance(value, dict):
        return value
    is_encoded = value.get("encoding") == "base64"
    shown = {}
    for key, item in value.items():
        text = from_base64(item) if is_encoded and key in DECODED_KEYS and isinstance(item, str) else None
        if text:
            shown[DECODED_KEYS[key]] = mask(text)
        else:
            shown[key] = decoded(item, mask)
    return shown
