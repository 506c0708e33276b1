"""Other people's text on a terminal."""

import re

STATUS_COLOURS = {"ok": "green", "pending": "yellow", "running": "yellow", "busy": "yellow", "unknown": "magenta"}
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """With control characters and changes of writing direction spelled out."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
