"""Guesses whether a reply is a web page, and whether a page or an address asks for a sign-in."""

import re

#: How much of a page is looked at.
MAX_PAGE = 512 << 10
_PROLOGUE = rb"(?:\xef\xbb\xbf)?(?:\s|<\?xml[^>]*>|<!--.{0,2000}?-->)*+"
_DOCUMENT = re.compile(_PROLOGUE + rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
_FRAGMENT = re.compile(
    _PROLOGUE + rb"<(?:title|meta|script|form|input|div|h[1-3]|p|br|b|center|table)[\s/>]", re.I | re.S
)
_PASSWORD_FIELD = re.compile(rb"""<input\b[^<>]{0,1000}?\stype\s*=\s*["']?password""", re.I)
_SAML_REQUEST = re.compile(rb"""name\s*=\s*["']?SAMLRequest""", re.I)
_TITLE = re.compile(rb"<title[^<>]*>([^<]{0,300})", re.I)
_CHINESE = b"|".join(re.escape(word.encode(code)) for word in ("登录", "登陆", "登入") for code in ("utf-8", "gbk"))
_SIGN_IN_WORDS = re.compile(rb"\b(?:sign|log)[ \-]?(?:in|on)\b|" + _CHINESE, re.I)
_HEADINGS = re.compile(rb"<(?:title|h1)[^<>]*>([^<]{0,300})", re.I)
_TROUBLE_WORDS = re.compile(
    "\\b(?:errors?|maintenance|back soon|unavailable|denied|forbidden|blocked|rejected|not found|bad gateway|went wrong"
    "|just a moment)\\b|维护|错误|异常|失败|拦截|拒绝|无权".encode(),
    re.I,
)
_FORWARD = re.compile(
    rb"""(?:location(?:\.href)?\s*=|location\.replace\(|content\s*=\s*["']?[0-9]+;\s*url=)\s*["']?([^"'<>\s]+)""", re.I
)
#: A page that only forwards is shorter than this. A longer one may have such a script for other times.
_FORWARDING_PAGE = 1000
_SIGN_IN_ADDRESS = re.compile(
    r"(?:^|/)(?:(?:user_?|to_?|wp-)?(?:log|sign)[_\-]?(?:in|on)(?:\.\w+|_?page)?|adfs/ls)(?:$|[/#;])"
    r"|(?:^|/)(?:sso|sessions?/new|authorize|auth)/?(?:$|[#;])|//(?:login|signin|sso|passport)\.",
    re.I,
)


def is_page(body: bytes, content_type: str = "") -> bool:
    """Many systems label plain text and JSON as HTML, so the label alone is not enough."""
    if _DOCUMENT.match(body, 0, MAX_PAGE):
        return True
    return "html" in content_type and _FRAGMENT.match(body, 0, MAX_PAGE) is not None


def is_sign_in_page(body: bytes, content_type: str, reached_by: str | None) -> bool:
    """A page that draws its form by script shows what it is only by the address to which a redirect led."""
    return is_page(body, content_type) and (is_sign_in_address(reached_by or "") or _asks_to_sign_in(body[:MAX_PAGE]))


def tells_of_trouble(page: bytes) -> bool:
    """Whether its title or its main heading is that of an error page or a maintenance notice."""
    return any(_TROUBLE_WORDS.search(heading) for heading in _HEADINGS.findall(page, 0, MAX_PAGE)[:2])


def _asks_to_sign_in(page: bytes) -> bool:
    """A form with one password field asks for a sign-in. One with two sets a password."""
    if len(_PASSWORD_FIELD.findall(page)) == 1 or _SAML_REQUEST.search(page):
        return True
    if (title := _TITLE.search(page)) and _SIGN_IN_WORDS.search(title[1]):
        return True
    forward = _FORWARD.search(page) if len(page) < _FORWARDING_PAGE else None
    return forward is not None and is_sign_in_address(forward[1].decode("latin-1"))


def is_sign_in_address(address: str) -> bool:
    path, _, query = address.partition("?")
    return _SIGN_IN_ADDRESS.search(path) is not None or "SAMLRequest=" in query
