"""Cuts text into words and phrases, and gives each its synonyms and translations from `glossary.txt`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from agent_reach.catalog.search.words import runs, stem

#: The most English words, and the most Chinese characters, in an entry.
_LONGEST_ENGLISH = 3
_LONGEST_CHINESE = 6
#: The second words of verbs such as "turn off", and the most words that may come before them.
_PARTICLES = frozenset(["up", "down", "on", "off", "out", "over", "back", "away"])
_LONGEST_OBJECT = 4
#: Spoken Chinese puts a small word inside a verb: 留个言 is 留言.
_SPLIT_VERB = re.compile("(?<=(.))(?:一?个|一?下|了)(?=(.))")


@dataclass(frozen=True, slots=True)
class Sense:
    """One line of the glossary: words that can stand for each other, the usual English one first."""

    english: tuple[str, ...]
    chinese: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class GlossaryPhrase:
    """A word or a set phrase of a text, with its senses. It has none if the glossary lacks it."""

    text: str
    senses: Sequence[Sense] = ()


def phrases(text: str) -> list[GlossaryPhrase]:
    """The text, cut at the longest entries. Chinese characters that are in no entry stay together."""
    found: list[GlossaryPhrase] = []
    words: list[str] = []
    for han, word in runs(text):
        if word:
            words.append(word)
        else:
            found += [*_english_phrases(words), *_chinese_phrases(han)]
            words = []
    return [*found, *_english_phrases(words)]


def _english_phrases(words: list[str]) -> Iterator[GlossaryPhrase]:
    written, stemmed = _entries()
    words = _with_particles_joined(words)
    start = 0
    while start < len(words):
        for end in range(min(start + _LONGEST_ENGLISH, len(words)), start, -1):
            text = " ".join(words[start:end])
            senses = written.get(text) or written.get(text.removesuffix("s")) or stemmed.get(_stems(text), [])
            if senses:
                break
        yield GlossaryPhrase(text, senses)
        start = end


def _with_particles_joined(words: list[str]) -> list[str]:
    """`turn the light off` gives `turn off the light`."""
    written, _ = _entries()
    joined: list[str] = []
    for word in words:
        before = range(max(len(joined) - _LONGEST_OBJECT - 1, 0), len(joined)) if word in _PARTICLES else ()
        verb = next((place for place in before if f"{joined[place]} {word}" in written), len(joined))
        joined.insert(verb + 1, word)
    return joined


def _chinese_phrases(run: str) -> Iterator[GlossaryPhrase]:
    """Of all the ways to cut the run, the one with the longest entries: 开发票 is 开 and 发票."""
    written, _ = _entries()
    run = _SPLIT_VERB.sub(lambda found: "" if found[1] + found[2] in written else found[0], run)
    # For each start, the worth of the best cut from there on, and where its first piece ends.
    best = {len(run): (0, 0)}
    for start in reversed(range(len(run))):
        ends = range(start + 1, min(start + _LONGEST_CHINESE, len(run)) + 1)
        cuts = [(best[end][0] + (end - start) ** 2, end) for end in ends if run[start:end] in written]
        best[start] = max([(best[start + 1][0], start + 1), *cuts])
    unknown = ""
    start = 0
    while start < len(run):
        piece = run[start : best[start][1]]
        start += len(piece)
        if piece not in written:
            unknown += piece
            continue
        if unknown:
            yield GlossaryPhrase(unknown)
        unknown = ""
        yield GlossaryPhrase(piece, written[piece])
    if unknown:
        yield GlossaryPhrase(unknown)


def _stems(text: str) -> str:
    return " ".join(map(stem, text.split()))


@cache
def _entries() -> tuple[dict[str, list[Sense]], dict[str, list[Sense]]]:
    """The senses of each entry as it is written, and of each English entry by its stems."""
    written = defaultdict(list)
    stemmed = defaultdict(list)
    for line in files(__package__).joinpath("glossary.txt").read_text("utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        english, chinese = line.replace("-", " ").split("=")
        sense = Sense(tuple(each.strip() for each in english.split(",")), tuple(chinese.split()))
        for entry in (*sense.english, *sense.chinese):
            written[entry].append(sense)
        for stems in dict.fromkeys(map(_stems, sense.english)):
            stemmed[stems].append(sense)
    return dict(written), dict(stemmed)
