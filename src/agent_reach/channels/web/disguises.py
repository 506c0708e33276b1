"""Guesses whether a reply with a good status is a refusal, or a web page in place of an answer."""

import re
from typing import Any

#: How much of a page is searched.
_HEAD = 1 << 20
_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<!--.*?-->|<\?xml[^>]*>)*+<(?:!doctype\s+html|html|head|title|meta|script|form)[\s>]",
    re.I | re.S,
)
_PASSWORD_FIELD = re.compile(rb"""<input\b[^<>]*?\stype\s*=\s*["']?password""", re.I)
_SIGN_IN_PATH = re.compile(r"/(?:(?:log|sign)[-_]?(?:in|on)|sso|authorize)(?:[/.;]|$)", re.I)
_WHOLE = re.compile(r"-?[0-9]{1,18}")


def refusal_code(data: Any, status: int) -> str | None:
    """The code of an envelope that plainly says that the request failed; `status` if it gives none. Otherwise None."""
    if not isinstance(data, dict):
        return None
    if errcode := _error_number(data.get("errcode")):
        return errcode
    if data.get("success") is False or data.get("ok") is False:
        return _error_number(data.get("code")) or str(status)
    return None


def suspect_code(data: Any) -> str | None:
    """A `code` beside a message and no data. It is less sure: a few systems mark success with 1 or 1000."""
    if not isinstance(data, dict) or any(data.get(name) for name in ("data", "result", "success", "ok")):
        return None
    said = data.get("message") or data.get("msg")
    if not isinstance(said, str) or said.lower() in ("ok", "success", "成功"):
        return None
    return _error_number(data.get("code"))


def is_web_page(body: bytes) -> bool:
    """Many systems label a bare `OK` as HTML, so the media type tells nothing."""
    if _PAGE.match(body, 0, _HEAD):
        return True
    return body[:100].lstrip().startswith(b"<") and _PASSWORD_FIELD.search(body, 0, _HEAD) is not None


def is_sign_in_page(body: bytes, redirected_to: str | None) -> bool:
    """A page with a password field. One that a script builds has none, so the path of a redirect counts too."""
    if not is_web_page(body):
        return False
    return bool(_PASSWORD_FIELD.search(body, 0, _HEAD) or _SIGN_IN_PATH.search(redirected_to or ""))


def _error_number(value: Any) -> str | None:
    """Systems mark success with 0, or with HTTP's own codes."""
    if type(value) not in (int, str) or not _WHOLE.fullmatch(text := str(value)):
        return None
    return None if int(text) == 0 or 200 <= int(text) < 300 else text
