"""Letter case and separators that carry meaning: `MW` is not `mW`, `-name` is not `name`, and `v1_2` is not `v12`."""

import re
from collections.abc import Collection

from agent_reach.core.names import normalized

_DATA = r"i?b(?:its?|ytes?|ps|s)?"
_BASES = r"wh?|va?|var|ah?|hz|ω|ohms?|pa|j|nm?|m|g|l|s|t|ev|sv|gy|bq|bar|h|f|mol"
#: Symbols in lower case. The group is the letter whose case changes what one means.
_CASED = [
    re.compile(rf"(m)(?:{_BASES})?"),  # milli or mega; minute or month
    re.compile(r"(p)(?:wh?|j)"),  # pico or peta
    re.compile(rf"(m){_DATA}"),
    re.compile(r"(?:[kmgtpe]i?)?(b)(?:ps|s)?"),  # bit or byte
]
_CONFUSABLE = [
    *({"nm", "Nm", "NM"}, {"ms", "mS"}, {"Pa", "pA"}, {"cal", "Cal"}, {"kn", "kN"}),
    # Written all in lower case, these are as likely to be mega.
    *({symbol, symbol.lower()} for symbol in ("mW", "mWh", "mJ", "mPa", "mHz")),
]
#: What stands beside a unit in a list of units. A lone F or L is rather a sex or a size.
_UNIT = re.compile(rf"[kmgtpcdnμ](?:{_BASES}|{_DATA})|[smhdwyqkgtbv]|ft|in|mi|yd|oz|lb|hp|hr|mo|wk|yr|hz|pa|wh|bps")
_DATA_UNIT = re.compile(rf"[kmgtpe]{_DATA}|bits?|bytes?")
_SEPARATORS = re.compile(r"[\s_.\-]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_CAMEL = re.compile(r"[A-Z]?[a-z]{3,}|(?:(?![A-Z]?[a-z]{3})[^\W\d_])+")


def changes_meaning(given: str, declared: str, others: Collection[str] = ()) -> bool:
    """Of two spellings with the same letters. `others` are declared beside it, and tell a unit from a code."""
    given = normalized(given).strip()
    declared = normalized(declared).strip()
    if _marks(given) != _marks(declared):
        return True
    bare_given = _SEPARATORS.sub("", given)
    bare_declared = _SEPARATORS.sub("", declared)
    if _UNIT.fullmatch(bare_declared.lower()) and (bare_given == given) != (bare_declared == declared):
        return True  # m.s is not ms
    for place in _word_places(given) + _word_places(declared):
        mine = bare_given[place]
        theirs = bare_declared[place]
        if not _are_two_units(mine, theirs) or (_is_style(mine, given) and _is_style(theirs, declared)):
            continue
        beside = [bare for other in others if (bare := _SEPARATORS.sub("", other)) != bare_declared]
        if not _is_code(mine, theirs, place, bare_declared, beside):
            return True
    return False


def _marks(text: str) -> tuple[list[str], list[str]]:
    """The signs at its ends, and its numbers."""
    return re.findall(r"^[-.]+.|.[-.]+$", text.casefold()), re.findall(r"\d+", text)


def _word_places(text: str) -> list[slice]:
    """Where each word is, once the separators are taken out."""
    places = []
    offset = 0
    for part in _SEPARATORS.split(text):
        words = [*_LETTERS.finditer(part), *_CAMEL.finditer(part)]
        places += [slice(offset + word.start(), offset + word.end()) for word in words]
        offset += len(part)
    return places


def _are_two_units(mine: str, theirs: str) -> bool:
    if mine == theirs:
        return False
    cased = (found.span(1) for pattern in _CASED if (found := pattern.fullmatch(theirs.lower())))
    return any(mine[start:end] != theirs[start:end] for start, end in cased) or any(
        {mine, theirs} <= confusable for confusable in _CONFUSABLE
    )


def _is_style(word: str, text: str) -> bool:
    """Whether the word only follows the case of a longer name: `timeout_ms`, `TIMEOUT_MS`, `timeoutMs`."""
    long_words = [each for each in _CAMEL.findall(text) if len(each) > 2 and not _UNIT.fullmatch(each.lower())]
    if not long_words:
        return False
    is_camel = not _SEPARATORS.search(text)
    return text.islower() or text.isupper() or text.istitle() or (is_camel and word.istitle())


def _is_code(mine: str, theirs: str, place: slice, declared: str, beside: list[str]) -> bool:
    """GB beside US is a country, and M beside F a sex."""
    if theirs.lower() == "b":
        return not any(_DATA_UNIT.fullmatch(each.lower()) for each in beside)
    if len(theirs) > 2 or _pattern(mine) not in ("a", "A", "aa", "AA") or _pattern(theirs) == "aA":
        return False
    peers = [each[place] for each in beside if _pattern(each) == _pattern(declared)]
    return any(not _UNIT.fullmatch(peer.lower()) for peer in peers)


def _pattern(text: str) -> str:
    return "".join("A" if each.isupper() else "a" if each.islower() else "-" for each in text)
