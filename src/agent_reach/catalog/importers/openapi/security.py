"""Guesses which of a document's security schemes to use, and how its key is sent."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from agent_reach.core.names import spell_out
from agent_reach.core.secret_names import kind_of

#: The names of the schemes that a request must meet together.
Requirement = tuple[str, ...]
Place = Literal["header", "basic", "query", "cookie"]
_PLACES: tuple[Place, ...] = ("header", "basic", "query", "cookie")

_DEPRECATED = re.compile(r"deprecated|obsolete|legacy|no longer|废弃|弃用|过时", re.I)
#: These go beside a credential, and are none themselves.
_EXTRA_NAME = re.compile(r"\b(?:sudo|impersonat\w*|on behalf|(?:act|run) as|t?otp|2 ?fa|mfa|[cx]srf\w*|captcha)\b")
_EXTRA_TEXT = re.compile(r"\W*(?:(?:an?|the|to) )?(?:sudo|impersonat|one.time|two.factor|模拟|验证码)", re.I)
_WORD = r"(?<![\w-])([A-Za-z][A-Za-z0-9-]{0,24}[A-Za-z0-9])"
_QUOTE = r"""[`"'“”‘’「」*]"""
_KNOWN = r"(?<![A-Za-z-])(Bearer|Token|Api-?Key|Key|Bot|JWT|OAuth)"
#: What stands for the key in an example: `<key>`, `{token}`, `$TOKEN`, `YOUR_KEY`, `xxx` or `9944b0919`.
_SAMPLE = r"(?:[<{\[$]|&lt;|\\<|\.\.\.|…|(?i:your[_-]|xxx)|[A-Z]+_[A-Z]|(?=[\w.-]*\d)[\w.-]{6})"
_HEADER_LINE = rf"(?i:Authorization){_QUOTE}*[:：] *{_QUOTE}*{_WORD} +"
#: The ways in which a description gives the prefix, the surest first.
_PREFIX_TEXTS = [
    re.compile(each)
    for each in (
        rf"{_HEADER_LINE}{_SAMPLE}",
        rf"(?i:prefix|prepend|preced|前缀)[^.。`\"'“「*]{{0,40}}{_QUOTE}+{_WORD}:? ?{_QUOTE}",
        rf"{_QUOTE}{_WORD}:? ?{_QUOTE}+ ?(?i:prefix|followed by|and a space|\[space|\+|前缀|开头)",
        rf"{_QUOTE}{_WORD} +{_SAMPLE}[^ ]*(?: \w+){{0,3}}[>}}\]]?{_QUOTE}",
        rf"{_KNOWN}(?: +{_SAMPLE}| *\+| prefix| followed by| ?前缀)",
        rf"(?i:(?:prefix(?:ed)?|prepend(?:ed)?|preceded)(?: it)?(?: with| by|:)?(?: the word)? +{_KNOWN})\b",
        rf"(?i:start|begin)\w* with {_QUOTE}*{_KNOWN}\b(?![_-])",
        rf"{_QUOTE}{_KNOWN} ",
    )
]
_NO_PREFIX = re.compile(
    r"(?:\bno|without|(?:do not|don't|never) (?:add|use|include|prefix|prepend))\W+(?:\w+\W+){0,3}?(?:prefix|bearer)"
    r"|(?:无需|不需要?|不要|不带|不加).{0,10}(?:前缀|bearer)",
    re.I,
)
_PREFIX_KEY = re.compile(r"x-.*(?:prefix|scheme|bearer-?format)", re.I)


@dataclass(frozen=True)
class KeyPlacement:
    """Where one key goes on a request."""

    place: Place
    name: str = "Authorization"
    #: With the space that follows it.
    prefix: str = ""

    @property
    def is_bare(self) -> bool:
        """A key in `Authorization` with no prefix, which the document may just have left unsaid."""
        return self.place == "header" and self.name.lower() == "authorization" and not self.prefix


def choose_keys(
    schemes: dict[str, dict[str, Any]], required: list[list[Requirement]], about: str = ""
) -> list[KeyPlacement]:
    """The keys of one credential. `required` has each operation's alternatives, and `about` describes the API.

    Of the alternatives that serve at least half as many operations as any, it takes the safest to send.
    """
    served = Counter(each for alternatives in required for each in dict.fromkeys(alternatives))
    keys = {names: _keys_of(names, schemes, about) for names in served}
    if not any(keys.values()):  # many documents declare a scheme, and never say what needs it
        keys = {(name,): _keys_of((name,), schemes, about) for name in schemes}
    usable = [names for names in keys if keys[names]]
    usable = [names for names in usable if not any(_is_deprecated(schemes.get(name, {})) for name in names)] or usable
    most = max((served[names] for names in usable), default=0)

    def rank(names: Requirement) -> tuple[bool, int, int, bool, int]:
        worst_place = max(_PLACES.index(key.place) for key in keys[names])
        # Only a sign-in gives such a token, and it soon runs out.
        is_sign_in = any(schemes.get(name, {}).get("type") == "openIdConnect" for name in names)
        return is_sign_in, worst_place, -served[names], any(key.is_bare for key in keys[names]), len(keys[names])

    common = [names for names in usable if 2 * served[names] >= most]
    return keys[min(common, key=rank)] if common else []


def implied_keys(parameters: list[list[dict[str, Any]]], about: str = "") -> list[KeyPlacement]:
    """The keys of a document that declares no scheme, from each operation's parameters and the API's description."""
    declared = [{_place_of(each): each for each in listed if _is_a_key(each)} for listed in parameters]
    counts = Counter(place for keys in declared for place in keys)
    schemes = {
        place: {**each, "type": "apiKey"}
        for keys in declared
        for place, each in keys.items()
        if 2 * counts[place] >= len(parameters) or (place == "header authorization" and each.get("required") is True)
    }
    if not schemes and prefix_of("", {}, about) not in ("", "Bearer"):  # which `init` offers anyway
        schemes = {"header": {"type": "apiKey", "in": "header", "name": "Authorization"}}
    return choose_keys(schemes, [[tuple(keys)] for keys in declared], about)


def _place_of(parameter: dict[str, Any]) -> str:
    return f"{parameter['in']} {parameter.get('name')}".lower()


def _is_a_key(parameter: dict[str, Any]) -> bool:
    """In a query, an optional token may well be a cursor."""
    name = str(parameter.get("name"))
    is_placed = parameter["in"] == "header" or (parameter["in"] == "query" and parameter.get("required") is True)
    return is_placed and kind_of(name) in ("key", "token") and name.lower() != "cookie"


def prefix_of(name: str, scheme: dict[str, Any], about: str = "") -> str:
    """The word before a key in `Authorization`, or nothing."""
    for key, value in scheme.items():
        is_a_word = isinstance(value, str) and re.fullmatch(_WORD, value.strip())
        if is_a_word and _PREFIX_KEY.fullmatch(str(key)):
            return "Bearer" if value.strip().lower() == "bearer" else str(value).strip()
    description = str(scheme.get("description") or "")[:4000]
    if _NO_PREFIX.search(description):
        return ""
    for pattern in _PREFIX_TEXTS:
        for found in pattern.finditer(description):
            if found[1].lower() != "authorization":
                return found[1]
    shown = {word for word in _PREFIX_TEXTS[0].findall(about) if word.lower() != "basic"}
    if len(shown) == 1:
        return str(shown.pop())
    hints = f"{spell_out(name)} {description} {scheme.get('scheme', '')} {scheme.get('bearerFormat', '')}"
    if re.search(r"(?<![a-z])bearer", hints, re.I):
        return "Bearer"
    if re.search(r"\bbot token", hints, re.I):
        return "Bot"
    return "Bearer" if re.search(r"(?<![a-z])(?:jwt|oauth)", hints, re.I) else ""


def _keys_of(names: Requirement, schemes: dict[str, dict[str, Any]], about: str) -> list[KeyPlacement]:
    """Of several that would fill one header, which a document can only mean as alternatives, the best."""
    found = [_key_of(name, schemes[name], about) for name in names if name in schemes]
    by_target: dict[tuple[str, str], KeyPlacement] = {}
    for key in sorted(filter(None, found), key=lambda key: (_PLACES.index(key.place), key.is_bare)):
        by_target.setdefault(("header" if key.place == "basic" else key.place, key.name.lower()), key)
    return list(by_target.values())


def _key_of(name: str, scheme: dict[str, Any], about: str) -> KeyPlacement | None:
    kind = str(scheme.get("type")).lower()
    word = str(scheme.get("scheme") or "bearer").strip()
    if kind == "basic" or (kind == "http" and word.lower() == "basic"):
        return KeyPlacement("basic")
    if kind in ("oauth2", "openidconnect") or (kind == "http" and word.lower() in ("bearer", "jwt", "oauth")):
        return KeyPlacement("header", prefix="Bearer ")
    if kind == "http":
        is_fixed = re.fullmatch(_WORD, word) and word.lower() not in ("digest", "negotiate", "ntlm", "mutual", "hoba")
        return KeyPlacement("header", prefix=f"{word[0].upper()}{word[1:]} ") if is_fixed else None
    target = str(scheme.get("name") or "")
    place = next((each for each in _PLACES if each == str(scheme.get("in")).lower()), None)
    if kind != "apikey" or not (place and target) or _is_extra(f"{name} {target}", scheme):
        return None
    if place == "header" and not re.fullmatch(r"[\w.-]+", target, re.A):
        return None
    prefix = prefix_of(name, scheme, about) if (place, target.lower()) == ("header", "authorization") else ""
    return KeyPlacement(place, target, prefix and f"{prefix} ")


def _is_extra(names: str, scheme: dict[str, Any]) -> bool:
    return bool(_EXTRA_NAME.search(spell_out(names)) or _EXTRA_TEXT.match(str(scheme.get("description") or "")))


def _is_deprecated(scheme: dict[str, Any]) -> bool:
    """By its first sentence, since a later one may speak of another scheme."""
    first_sentence = re.split(r"[.。;；](?:\s|$)|。", str(scheme.get("description") or ""))[0]
    return True in (scheme.get("deprecated"), scheme.get("x-deprecated")) or bool(_DEPRECATED.search(first_sentence))
