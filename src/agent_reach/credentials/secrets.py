"""Keeps credential values out of everything that is shown, logged or stored."""

import base64
import html
import json
import re
import threading
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from agent_reach.core.budget import leave_the_loop
from agent_reach.core.jsontext import encode
from agent_reach.core.long_text import replace_all
from agent_reach.core.packed import Packed
from agent_reach.core.secret_names import MASK, is_ordinary_word
from agent_reach.credentials.needles import Needles
from agent_reach.credentials.secret_settings import secrets_in

MIN_LENGTH = 8
#: A call's own secret that is shorter than MIN_LENGTH is masked where it stands as a word, down to this length.
MIN_WORD = 4
MAX_OF_A_CALL = 64
MAX_FETCHED = 256
_FIELD_NAME = re.compile(r"[a-z_]{1,15}")
#: Such a character is in no encoding of a secret, unless it is in the secret itself.
_GAP = re.compile(r"[^!-~]")
_SCHEME = re.compile(r"(?:Bearer|Basic|Token|ApiKey|Api-Key|Bot|APPCODE) +(\S+)", re.I)


class Secrets:
    """The known secret values, and the masking of them in text, bytes and JSON.

    A value is found as it is, URL-encoded, escaped for JSON or HTML, or inside base64.
    """

    def __init__(self) -> None:
        self._kept: dict[str, _SecretForms] = {}
        self._fetched: dict[str, _SecretForms] = {}
        self._held: WeakKeyDictionary[object, tuple[str, ...]] = WeakKeyDictionary()
        self._needles: Needles[_SecretForms] = Needles()
        #: A reload learns secrets in its thread while calls fetch tokens on the loop. Readers need no lock.
        self._adding = threading.Lock()

    def add(self, value: str, *, fetched: bool = False) -> None:
        """Of the tokens that are `fetched` as the gateway runs, only the latest are remembered."""
        with self._adding:
            self._add([value], fetched)

    def _add(self, values: Iterable[str], fetched: bool) -> None:
        """All at once, since each addition copies the index."""
        known = self._fetched if fetched else self._kept
        texts = dict.fromkeys(text for value in values for text in _with_bare_token(value))
        added = {text: _SecretForms(text) for text in texts if len(text) >= MIN_LENGTH and text not in known}
        if not added:
            return
        known.update(added)
        fresh = list(added.values())
        needles = self._needles
        if len(self._fetched) > 2 * MAX_FETCHED + 4 * len(self._held):
            self._forget_unused()
            needles = Needles()
            fresh = [*self._kept.values(), *self._fetched.values()]
        self._needles = needles.plus((needle, each) for each in fresh for needle in each.needles)

    def _forget_unused(self) -> None:
        """Many at a time, since the needles are then indexed anew."""
        in_use = {form for held in self._held.values() for each in held for form in (each, each.rpartition(" ")[2])}
        for old in [each for each in self._fetched if each not in in_use][:-MAX_FETCHED]:
            del self._fetched[old]

    def hold(self, holder: object, *tokens: str) -> None:
        """Adds fetched tokens, which are remembered at least until their holder has others, or is gone."""
        with self._adding:
            self._held[holder] = tokens
            self._add(tokens, fetched=True)

    def add_all(self, values: Iterable[str]) -> None:
        with self._adding:
            self._add(values, fetched=False)

    def add_from(self, keys: Any) -> None:
        """Learns the secrets that are written into a piece of configuration."""
        self.add_all(secrets_in(keys))

    def plus(self, values: Iterable[str], *, short_too: bool = True) -> "Secrets":
        """These secrets and those of one call, which are forgotten with it."""
        fresh = [each for each in values if len(each) >= (MIN_WORD if short_too else MIN_LENGTH)]
        return CallSecrets(self, fresh[:MAX_OF_A_CALL]) if fresh else self

    def plus_all(self, values: Iterable[str]) -> "Secrets":
        """As `plus`, however many they are."""
        fresh = [each for each in values if len(each) >= MIN_WORD]
        return CallSecrets(self, fresh) if fresh else self

    def without_words(self) -> "Secrets":
        """The gateway's secrets but those, such as `postgres`, that a text may hold by chance."""
        return _SecretsWithoutWords(self)

    @property
    def of_the_call(self) -> tuple[str, ...]:
        return ()

    def scrub(self, value: Any, encoded: bytes | None = None) -> Any:
        """JSON data without secrets; the same object if it had none. `encoded` is its JSON, if that is at hand."""
        if self._is_empty:
            return value
        patterns = self._candidate_patterns(encode(value) if encoded is None else encoded)
        if not patterns:
            return value
        scrubbed = _scrub(value, patterns)
        return value if scrubbed == value else scrubbed

    def text(self, text: str) -> str:
        return _mask(text, self._candidate_patterns(text.encode(errors="replace")))

    def beginnings(self) -> list[re.Pattern[str]]:
        """For each secret with a space or a character outside ASCII, a pattern of the texts that end within it."""
        return [each.beginning for each in (*self._kept.values(), *self._fetched.values()) if each.has_gap]

    def replace_in(self, text: str, replacement: Callable[[str], str]) -> str:
        for pattern in self._candidate_patterns(text.encode(errors="replace")):
            text = pattern.sub(lambda found: replacement(found[0]), text)
        return text

    def binary(self, content: bytes) -> bytes:
        patterns = self._candidate_patterns(content)
        if not patterns:
            return content
        return _mask(content.decode(errors="surrogateescape"), patterns).encode(errors="surrogateescape")

    @property
    def _is_empty(self) -> bool:
        return not self._needles

    def _candidate_patterns(self, data: bytes) -> list[re.Pattern[str]]:
        """The patterns of the secrets that may be in the data, by a cheap search for a fixed piece of each."""
        found = self._needles.found_in(data)
        return _patterns_of(found, data) if found else []


class _SecretsWithoutWords(Secrets):
    """A view of the shared secrets that leaves out ordinary words."""

    def __init__(self, shared: Secrets) -> None:
        super().__init__()
        self._shared = shared

    def _candidate_patterns(self, data: bytes) -> list[re.Pattern[str]]:
        return _patterns_of((each for each in self._shared._needles.found_in(data) if not each.is_word), data)

    @property
    def _is_empty(self) -> bool:
        return self._shared._is_empty


class CallSecrets(Secrets):
    """The shared secrets together with those of one call, which are forgotten when the call ends."""

    def __init__(self, shared: Secrets, values: list[str]) -> None:
        super().__init__()
        self._shared = shared
        self._values = tuple(dict.fromkeys(values))
        self._words = [each for each in self._values if len(each) < MIN_LENGTH]
        self.add_all(self._values)

    @property
    def of_the_call(self) -> tuple[str, ...]:
        return (*self._shared.of_the_call, *self._values)

    def _candidate_patterns(self, data: bytes) -> list[re.Pattern[str]]:
        words = [each for each in self._words if each.encode() in data or encode(each)[1:-1] in data]
        as_words = [re.compile(rf"(?<![0-9A-Za-z]){re.escape(each)}(?![0-9A-Za-z])") for each in words]
        return [*self._shared._candidate_patterns(data), *super()._candidate_patterns(data), *as_words]

    @property
    def _is_empty(self) -> bool:
        return False


class _SecretForms:
    """The encodings of one secret: a pattern that matches them all, and substrings for a cheap first search."""

    def __init__(self, value: str) -> None:
        self.length = len(value)
        self._value = value
        self.has_gap = _GAP.search(value) is not None
        self._encodings = _base64_cores(value.encode())
        forms = [value, *self._encodings]
        #: Of each form, the runs of letters and digits, which no escaping changes.
        self._runs = [re.findall(rb"[A-Za-z0-9]+", form.encode()) for form in forms]
        self.needles = {max(runs, key=len, default=b"") for runs in self._runs}

    @property
    def is_word(self) -> bool:
        return is_ordinary_word(self._value)

    def may_be_in(self, data: bytes) -> bool:
        """Spares the pattern where only a needle is there, as `token` may be of `token-of-mei`."""
        return any(all(run in data for run in runs) for runs in self._runs)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        leave_the_loop()  # each sign in it takes about 0.1 ms to compile
        spelled = ["".join(map(_spellings, self._value))]
        for core in self._encodings:
            spelled.append(
                "".join(_spellings(c, *{"+": "-", "/": "_"}.get(c, "")) for c in core) + "[A-Za-z0-9]?={0,2}"
            )
        return re.compile("|".join(spelled))

    @cached_property
    def beginning(self) -> re.Pattern[str]:
        first, *rest = map(_spellings, self._value)
        return re.compile(first + "".join(rf"(?:{each}|\Z)" for each in rest) + r"\Z")


def may_quote_key(status: int, key: str) -> bool:
    """Whether an HTTP reply may hold a part of the key that it refuses, which masking would miss."""
    return bool(key) and status in (401, 403)


def _with_bare_token(value: str) -> list[str]:
    token = _SCHEME.fullmatch(value)
    return [value, token[1]] if token else [value]


def _patterns_of(found: Iterable[_SecretForms], data: bytes) -> list[re.Pattern[str]]:
    """The longest first, since one secret may hold another."""
    return [forms.pattern for forms in sorted(found, key=lambda forms: -forms.length) if forms.may_be_in(data)]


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
        text = replace_all(pattern, lambda _: MASK, text)
    return text


def _masked_key(key: str, patterns: list[re.Pattern[str]]) -> str:
    """A password such as `name` or `password` must not cost a field its name."""
    return key if _FIELD_NAME.fullmatch(key) else _mask(key, patterns)


def _scrub(value: Any, patterns: list[re.Pattern[str]]) -> Any:
    if isinstance(value, str):
        return _mask(value, patterns)
    if isinstance(value, Packed):
        return value.changed(lambda part, _: _scrub(part, patterns))
    if isinstance(value, dict):
        return {_masked_key(key, patterns): _scrub(item, patterns) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrub(item, patterns) for item in value]
    if type(value) is int and abs(value) >= 10 ** (MIN_LENGTH - 1) and _mask(str(value), patterns) != str(value):
        return MASK
    return value
