"""A request's line and headers as the bytes of HTTP/1.1."""

import base64
import re
from functools import lru_cache

from multidict import CIMultiDict
from yarl import URL

USER_AGENT = "agent-reach"
_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_NOT_IN_VALUE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_NOT_IN_TARGET = re.compile(r"[\x00-\x20\x7f\ud800-\udfff]")
_DEFAULTS = (("User-Agent", USER_AGENT), ("Accept", "*/*"), ("Accept-Encoding", "gzip, deflate"))
#: Written here alone, so that the server cannot find the request's end anywhere else than we do.
_OWN_HEADERS = frozenset(("host", "content-length", "transfer-encoding"))
_WITHOUT_BODY = ("GET", "HEAD", "OPTIONS", "TRACE")


def request_head(method: str, url: URL, host: str, headers: CIMultiDict[str], body: bytes | None) -> bytes:
    """`host` is the default `Host`. Raises ValueError for text that could end a line or a field early."""
    target = url.raw_path_qs
    if not method.isalpha() or _NOT_IN_TARGET.search(target):
        raise ValueError("the request line cannot be written")
    lines = [f"{method} {target} HTTP/1.1\r\nHost: {_checked(headers.get('Host', host))}"]
    for name, value in headers.items():
        if _is_passed_on(name):
            lines.append(f"{name}: {_checked(value)}")
    for name, value in _DEFAULTS:
        if name not in headers:
            lines.append(f"{name}: {value}")
    if "@" in url.raw_authority and "Authorization" not in headers:
        login = f"{url.user or ''}:{url.password or ''}".encode("latin-1")
        lines.append(f"Authorization: Basic {base64.b64encode(login).decode()}")
    if body is not None or method not in _WITHOUT_BODY:
        lines.append(f"Content-Length: {len(body or b'')}")
    if body is not None and "Content-Type" not in headers:
        lines.append("Content-Type: application/octet-stream")
    lines.append("\r\n")
    return "\r\n".join(lines).encode()


@lru_cache(maxsize=256)
def _is_passed_on(name: str) -> bool:
    if not _NAME.fullmatch(name):
        raise ValueError("not the name of a header")
    return name.lower() not in _OWN_HEADERS


def _checked(value: str) -> str:
    if not value.isprintable() and _NOT_IN_VALUE.search(value):
        raise ValueError("not the value of a header")
    return value
