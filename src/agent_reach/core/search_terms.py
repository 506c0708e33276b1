"""The matching rule: what is searched of a call, and when it holds what was typed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agent_reach.core.jsontext import as_text, decode, leaves_of
from agent_reach.core.names import normalized

#: Stands between two values, so that no phrase runs from one into the next. A search cannot hold it.
_BETWEEN = "\0"
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
#: Quotes make a phrase only at the edges of words. Any other is an ordinary character, as in 12" pipe.
_PHRASE_OR_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_NUMBER = re.compile(r"(-?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+))(?:\.(?=[0-9])([0-9]*?)0*)?")


@dataclass(frozen=True, slots=True)
class Term:
    """A word or a phrase that a call must hold."""

    pattern: re.Pattern[str]
    #: Whatever the pattern matches holds one of these, once it is folded and its spaces are single.
    spellings: tuple[str, ...]


def parse_terms(query: str) -> tuple[Term, ...]:
    """Spaces and quotes alone ask for nothing."""
    texts = (" ".join(phrase.split()) or word for phrase, word in _PHRASE_OR_WORD.findall(_fold(query)))
    return tuple(_term(text) for text in dict.fromkeys(texts) if text.strip('"'))


def text_of(args: Any, summary: str, reason: str | None) -> str:
    """What is searched of a call. The names of its arguments are left out."""
    if "\\" in summary:
        summary = _JSON_STRING.sub(_unescaped, summary)
    return _BETWEEN.join([*map(as_text, leaves_of(args)), summary, reason or ""])


def holds_all(text: str, terms: Iterable[Term]) -> bool:
    folded = _fold(text)
    return all(term.pattern.search(folded) for term in terms)


def passages_of(text: str, separator: str) -> str:
    """For the index, what stands between the text's quotes: folded, with single spaces, and in any order.

    Repeats are dropped first, since a list of rows is mostly repeats.
    """
    distinct = '"'.join(set(text.replace(_BETWEEN, '"').split('"')))
    return " ".join(_fold(distinct).split()).replace('"', separator)


def _fold(text: str) -> str:
    """Without differences of case, of width, or of the style of quotes."""
    if text.isascii():
        return text.lower()
    folded = normalized(text).casefold()
    return folded.replace("“", '"').replace("”", '"').replace("‘", "'").replace("’", "'")


def _term(text: str) -> Term:
    pattern = r"\s+".join(map(re.escape, text.split()))
    number = _NUMBER.fullmatch(text)
    if number is None:
        return Term(re.compile(pattern), (text,))
    whole = number[1].replace(",", "")
    shortest = f"{whole}.{number[2]}" if number[2] else whole
    if shortest == text:
        return Term(re.compile(pattern), (text,))
    zeros = "0*" if number[2] else r"(?:\.0+)?"
    same_number = rf"(?<![0-9.]){re.escape(shortest)}{zeros}(?!\.?[0-9])"  # JSON keeps 12.50 as 12.5
    return Term(re.compile(f"{pattern}|{same_number}"), (text, shortest))


def _unescaped(found: re.Match[str]) -> str:
    try:
        return f'"{decode(found[0])}"' if "\\" in found[0] else found[0]
    except ValueError:
        return found[0]
