"""Masks fields by name, and personal details in text that is logged."""

import re
from collections.abc import Set
from functools import lru_cache
from typing import Any

from agent_reach.core.names import fold
from agent_reach.results.secrets import MASK

_EMAIL = re.compile(r"(?<![A-Za-z0-9.+_\-])[A-Za-z0-9.+_\-]+(?:@|%40)[A-Za-z0-9\-]+(?:\.[A-Za-z0-9\-]+)+")
_PHONE = re.compile(
    r"(?<![0-9A-Za-z])(?:\+[0-9][0-9 ()\-]{6,18}[0-9]|(?:86)?1[3-9][0-9][ \-]?[0-9]{4}[ \-]?[0-9]{4}"
    r"|0[0-9]{2,3}[ \-][0-9]{7,8}|\(?[0-9]{3}\)?[ .\-][0-9]{3}[ .\-][0-9]{4})(?![0-9A-Za-z])"
)
_SECRET_FIELD = re.compile(
    r"""((?:password|passwd|pwd|secret|token|api[_\-]?key|authorization|credential|密码|密钥)\w{0,20}\\?["']?\s?[:=：]\s?)"""
    r"""(?:\\?"[^"]*"?|'[^']*'?|(?:Bearer |Basic )?[^\s,;&}]+)""",
    re.I,
)
_fold = lru_cache(maxsize=4096)(fold)


def redact(value: Any, names: Set[str]) -> Any:
    """A copy in which every field with one of these folded names, at any depth, is masked."""
    if isinstance(value, dict):
        return {key: MASK if _fold(key) in names else redact(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [redact(item, names) for item in value]
    return value


def mask_personal(text: str) -> str:
    """Masks e-mail addresses, phone numbers and the values of fields named like secrets."""
    return _PHONE.sub(MASK, _EMAIL.sub(MASK, _SECRET_FIELD.sub(rf"\1{MASK}", text)))
