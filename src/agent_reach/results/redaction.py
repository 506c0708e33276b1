"""Masks fields by name, and personal details in text that is logged."""

import re
from collections.abc import Iterator, Set
from functools import lru_cache
from typing import Any

from agent_reach.core.jsontext import as_text
from agent_reach.core.names import fold
from agent_reach.core.packed import Packed
from agent_reach.core.secret_names import MASK
from agent_reach.core.tool import Tool

_EMAIL = re.compile(r"(?<![A-Za-z0-9.+_\-])[A-Za-z0-9.+_\-]+(?:@|%40)[A-Za-z0-9\-]+(?:\.[A-Za-z0-9\-]+)+")
_PHONE = re.compile(
    r"(?:%2[Bb][0-9]{8,15}|(?<![0-9A-Za-z])(?:\+[0-9][0-9 ()\-]{6,18}[0-9]"
    r"|(?:(?:00)?86)?1[3-9][0-9][ \-]?[0-9]{4}[ \-]?[0-9]{4}|\(?0[0-9]{2,3}(?:\) ?|[ \-])[0-9]{3,4}[ \-]?[0-9]{4}"
    r"|(?:\([0-9]{3}\) ?|[0-9]{3}[ .\-])[0-9]{3}[ .\-][0-9]{4}))(?![0-9A-Za-z])"
)
_SECRET_FIELD = re.compile(
    r"((?:pass(?:word|wd|phrase)|pwd|secret|token|(?:api|app|access|private)[_\- ]?key|authorization|credential|cookie"
    r"""|密码|密钥|口令|令牌)\w{0,20}\\?["']?\s?[:=：]\s?)"""
    r"""(?:"(?:[^"\\]|\\.)*"?|\\"[^"]*"?|'[^']*'?|(?:Bearer |Basic )?[^\s,;&}]+)""",
    re.I,
)
#: The words with which the gateway's own messages begin after a place, as in `token: is empty`. None is a secret.
_OPENING_WORDS = (
    "a|an|cannot|give|goes|has|holds|indent|is|it|its|must|needs|refers|the|there|unknown|write"
    "|(?:String|Value|Tuple|Dictionary) should|scope_arg needs|oauth2 and|bearer and|basic and|login and"
)
#: Keys that may stand between such a place and its message, as in `credentials.shop_token: tls.ca: …`.
_INNER_KEYS = "|".join([*Tool.model_fields, "cert", "input", "message", "output", "send", "steps", "tls"])
_OWN_MESSAGE = re.compile(
    rf"(?<=\w: )(?:(?:{_INNER_KEYS})(?:[.\[][\w.\[\]]{{1,200}})?: ){{0,5}}"
    rf"""(?:(?:{_OPENING_WORDS}) |"[^"]{{1,200}}" does not list \S+ in its hosts)"""
)
_fold = lru_cache(maxsize=4096)(fold)


def redact(value: Any, names: Set[str]) -> Any:
    """A copy in which every field with one of these folded names, at any depth, is masked."""
    if isinstance(value, Packed):
        return value.changed(lambda part, _: redact(part, names))
    if isinstance(value, dict):
        return {key: MASK if _fold(key) in names else redact(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [redact(item, names) for item in value]
    return value


def redact_words(text: str, value: Any, names: Set[str]) -> str:
    """Masks, in a sentence about the value, what `redact` would mask in the value itself."""
    for hidden in sorted({each for each in _redacted(value, names, False) if each in text}, key=len, reverse=True):
        if len(hidden) > 3:
            text = text.replace(hidden, MASK)
        elif hidden.strip("* "):  # so short that it may be part of another word by chance
            text = re.sub(rf"(?<![0-9A-Za-z]){re.escape(hidden)}(?![0-9A-Za-z])", MASK, text)
    return text


def _redacted(value: Any, names: Set[str], is_named: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _redacted(item, names, is_named or _fold(key) in names)
    elif isinstance(value, list):
        for item in value:
            yield from _redacted(item, names, is_named)
    elif is_named and not isinstance(value, bool | None):
        yield as_text(value)


def mask_personal(text: str) -> str:
    """Masks e-mail addresses, phone numbers and the values of fields named like secrets."""
    return _mask_contacts(_SECRET_FIELD.sub(rf"\1{MASK}", text))


def mask_log_message(text: str) -> str:
    """As `mask_personal`, but the gateway's own `place: message` stays readable when the place is named like a secret.

    Only a fixed list of words is spared, since a message may also quote another program, and that a real secret.
    """

    def mask_value(field: re.Match[str]) -> str:
        is_own_message = _OWN_MESSAGE.match(text, field.end(1))
        return field[0] if is_own_message else field[1] + MASK

    return _mask_contacts(_SECRET_FIELD.sub(mask_value, text))


def _mask_contacts(text: str) -> str:
    return _PHONE.sub(MASK, _EMAIL.sub(MASK, text))
