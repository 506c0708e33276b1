"""Keeps credential values out of everything that is shown, logged or stored."""

import base64
import html
import json
import re
import threading
from typing import Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from agent_reach.config.stored import opened_values
from agent_reach.core.jsontext import encode

MASK = "***"
MIN_LENGTH = 8
MAX_FETCHED = 256
_URL_PASSWORD = re.compile(r"[A-Za-z][A-Za-z0-9+.\-]{0,30}://[^/\s:@]*:([^/\s]+)@")
_SCHEME = re.compile(r"(?:Bearer|Basic|Token|ApiKey|Api-Key|Bot|APPCODE) +(\S+)", re.I)


class Secrets:
    """Finds each value as it is, URL-encoded, escaped for JSON or HTML, or inside base64."""

    def __init__(self) -> None:
        self._kept: dict[str, _Forms] = {}
        self._fetched: dict[str, _Forms] = {}
        self._held: WeakKeyDictionary[object, str] = WeakKeyDictionary()
        self._needles: dict[bytes, list[_Forms]] = {}
        #: A reload learns secrets in its thread while calls fetch tokens on the loop. Readers need no lock.
        self._adding = threading.Lock()
        self._add_stored()

    def add(self, value: str, *, fetched: bool = False) -> None:
        """Of the tokens that are `fetched` as the gateway runs, only the latest are remembered."""
        with self._adding:
            self._add(value, fetched)

    def _add(self, value: str, fetched: bool) -> None:
        known = self._fetched if fetched else self._kept
        if len(value) < MIN_LENGTH or value in known:
            return
        known[value] = forms = _Forms(value)
        fresh = [forms]
        needles = dict(self._needles)  # replaced whole, since other threads read it
        if len(self._fetched) > MAX_FETCHED + 2 * len(self._held):
            in_use = {form for held in self._held.values() for form in (held, held.rpartition(" ")[2])}
            del self._fetched[next(old for old in self._fetched if old not in in_use)]
            needles, fresh = {}, [*self._kept.values(), *self._fetched.values()]
        for each in fresh:
            for needle in each.needles:
                needles[needle] = [*needles.get(needle, ()), each]
        self._needles = needles
        if token := _SCHEME.fullmatch(value):
            self._add(token[1], fetched)

    def hold(self, holder: object, token: str) -> None:
        """Adds a fetched token, which is remembered at least until its holder has another."""
        with self._adding:
            self._held[holder] = token
            self._add(token, fetched=True)

    def add_url_passwords(self, document: Any) -> None:
        """Learns the password of every URL in a piece of configuration, and any `${secret:}` that went into it."""
        self._add_stored()
        self._add_passwords(document)

    def _add_stored(self) -> None:
        for value in opened_values():
            self.add(value)

    def _add_passwords(self, document: Any) -> None:
        if isinstance(document, str):
            for password in url_passwords(document):
                self.add(unquote(password))
        elif isinstance(document, dict | list | tuple):
            for part in document.values() if isinstance(document, dict) else document:
                self._add_passwords(part)

    def scrub(self, value: Any, encoded: bytes | None = None) -> Any:
        """JSON data without secrets; the same object if it had none. `encoded` is its JSON, if that is at hand."""
        if not self._needles:
            return value
        patterns = self._suspects(encode(value) if encoded is None else encoded)
        if not patterns:
            return value
        scrubbed = _scrub(value, patterns)
        return value if scrubbed == value else scrubbed

    def text(self, text: str) -> str:
        return _mask(text, self._suspects(text.encode(errors="replace")))

    def binary(self, content: bytes) -> bytes:
        patterns = self._suspects(content)
        if not patterns:
            return content
        return _mask(content.decode(errors="surrogateescape"), patterns).encode(errors="surrogateescape")

    def _suspects(self, data: bytes) -> list[re.Pattern[str]]:
        """A cheap first look, for a piece that every form of a secret must hold."""
        found = {forms for needle, holders in self._needles.items() if needle in data for forms in holders}
        return [forms.pattern for forms in sorted(found, key=lambda forms: -forms.length)]


class _Forms:
    def __init__(self, value: str) -> None:
        self.length = len(value)
        encodings = _base64_cores(value.encode())
        self.needles = {
            max(re.findall(r"[A-Za-z0-9]+", form), key=len, default="").encode() for form in [value, *encodings]
        }
        spelled = ["".join(map(_spellings, value))]
        for core in encodings:
            spelled.append(
                "".join(_spellings(c, *{"+": "-", "/": "_"}.get(c, "")) for c in core) + "[A-Za-z0-9]?={0,2}"
            )
        self._source = "|".join(spelled)
        self._pattern: re.Pattern[str] | None = None

    @property
    def pattern(self) -> re.Pattern[str]:
        self._pattern = self._pattern or re.compile(self._source)
        return self._pattern


def url_passwords(text: str) -> list[str]:
    return _URL_PASSWORD.findall(text) if "@" in text else []


def _base64_cores(secret: bytes) -> list[str]:
    """The part of base64 that the secret alone decides, at each of the three offsets it can have."""
    cores = []
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + secret).decode()
        cores.append(encoded[(0, 2, 3)[offset] : (offset + len(secret)) * 4 // 3])
    return cores


def _spellings(*characters: str) -> str:
    if characters[0].isascii() and characters[0].isalnum():
        return characters[0]
    forms = []
    for c in characters:
        percent = "".join(f"%(?:25)?{byte:02x}" for byte in c.encode())
        escapes = [json.dumps(c)[1:-1], f"\\u{ord(c):04x}", f"\\{c}", html.escape(c), f"&#{ord(c)};", f"&#x{ord(c):x};"]
        longest_first = sorted({*escapes, "+" if c == " " else c, c}, key=len, reverse=True)
        forms += [percent, *map(re.escape, longest_first)]
    return f"(?i:{'|'.join(forms)})"


def _mask(text: str, patterns: list[re.Pattern[str]]) -> str:
    for pattern in patterns:
        text = pattern.sub(MASK, text)
    return text


def _scrub(value: Any, patterns: list[re.Pattern[str]]) -> Any:
    if isinstance(value, str):
        return _mask(value, patterns)
    if isinstance(value, dict):
        return {_mask(key, patterns): _scrub(item, patterns) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrub(item, patterns) for item in value]
    if type(value) is int and abs(value) >= 10 ** (MIN_LENGTH - 1) and _mask(str(value), patterns) != str(value):
        return MASK
    return value
