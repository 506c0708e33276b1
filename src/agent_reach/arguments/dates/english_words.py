"""English in one spelling: lower case, numbers in digits, every ordinal as `Nth`, names cut to three letters."""

import re

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_CARDINALS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"
)
_SERIES = [*range(1, 20), *range(20, 100, 10)]
_VALUES = {word: n for words in (_CARDINALS, _ORDINALS) for word, n in zip(words.split(), _SERIES, strict=False)}
_C = _CARDINALS.split()
_O = _ORDINALS.split()
_UNITS = "|".join(_C[:9])
_TENS = "|".join(_C[19:])
_TWO_DIGITS = rf"(?:{_TENS})(?:[ -](?:{_UNITS}))?|{'|'.join(_C[9:19])}"
_NAMES = (
    r"\b(january|february|march|april|june|july|august|sept(?:ember)?|october|november|december"
    r"|monday|tues(?:day)?|wed(?:nesday|s)|thur(?:s|sday)?|friday|saturday|sunday)\b"
)
_RESPELLINGS = [
    (r"(?<=\d)t(?=\d\d:)", " "),
    (r"(?<=[a-z])(?=\d)", " "),
    (r"(?<=\d) ?(?:st|nd|rd|th)\b", "th"),
    (r"(?<=\d)(?!th\b)(?=[a-z])", " "),
    (r"\b([ap])[. ] ?m\b", r"\1m"),
    (r"(?<=\d) ([ap])$", r" \1m"),
    (r"\bo['’ ]?clock\b", "oclock"),
    (r"(?<=[a-z])[./-]|[./-](?=[a-z])| - |\.$|[,()@'’]", " "),
    (r"\b(?:tmrw?|tomorow|tommorr?ow)\b", "tomorrow"),
    (r"\btonight\b|\btonite\b", "today night"),
    (r"\b(?:this|the) (?=(?:early |late )?(?:morning|afternoon|evening|noon)\b)(?<!in the )", "today "),
    (r"\blast (?=night|evening)", "yesterday "),
    (r"\bon (?:the )?(\d\d?)(?=$| at )", r"\1th"),
    (r"\b(?:the|on|of)\b", " "),
    (r"\s+", " "),
    (r"\b(a|one|\d+) second\b(?=$| ago| later| from)", r"\1 seconds"),
    (r"\bhalf (?:an )?hour\b", "30 minutes"),
    (r"\bhalf (?:a )?year\b", "6 months"),
    (r"\ban? (?=second|min|hour|day|week|fortnight|month|year)", "1 "),
]


def respell(text: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    text = re.sub(_NAMES, lambda m: m[0][:3], text)
    text = re.sub(rf"\btwo thousand(?: (?:and )?({_TWO_DIGITS}|{_UNITS}))?\b", lambda m: str(2000 + _sum(m[1])), text)
    text = re.sub(rf"\b(nineteen|twenty) ({_TWO_DIGITS})$", lambda m: f"{_sum(m[1])}{_sum(m[2])}", text.strip())
    text = re.sub(rf"\b(?:(?:{_TENS}) (?:{'|'.join(_O[:9])})|{'|'.join(_O)})\b", lambda m: f"{_sum(m[0])}th", text)
    return re.sub(rf"\b(?:{_TWO_DIGITS}|{_UNITS})\b", lambda m: str(_sum(m[0])), text)


def _sum(words: str | None) -> int:
    return sum(_VALUES[word] for word in (words or "").split())
