"""Text as the terms and the clauses that a search compares."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache

import snowballstemmer

from agent_reach.core.names import normalized, spell_out

MAX_CLAUSES = 8
_RUNS = re.compile(r"([\u3400-\u9fff]+)|([^\W\u3400-\u9fff]+)")
_HAN = re.compile(r"[\u3400-\u9fff]")
#: `PRs` and `IDs`, which would otherwise be split before their last capital.
_PLURAL_INITIALS = re.compile(r"([A-Z]{2})s(?![a-z])")
_BREAKS = re.compile(
    r"(?<=[.?!;])\s+|[。？！；\n]+|,?\s(?:and then|and also|and|then|also|as well as)\s+(?=\w)"
    r"|[，,]\s?(?:然后|并且|并|另外|同时|再|还要|以及|接着|最后)",
    re.I,
)
_FILLER = frozenset(
    """a about after all also am an and any are as at be been but by can could d did do does for from had has have he
    help her his how i if im in into is it its just like ll looking m may me might more my need no not of on or our out
    over please provide re s she should so some such t than that the their them then there these they this those to up
    us ve want was we were what when where which who whom why will with would you your
    请问 帮我 我想 我要 我们 一下 一个 可以 什么 怎么 么样 需要""".split()  # noqa: SIM905
) | frozenset("的了吗呢吧啊我你您他她它们是在有和与及或请帮把被给想要能这那个一下")
_stemmer = snowballstemmer.stemmer("english")
_stemming = threading.Lock()


def runs(text: str) -> list[tuple[str, str]]:
    """Each run of Chinese characters as `(run, "")`, and each other word as `("", word)`, in lower case."""
    return _RUNS.findall(spell_out(_PLURAL_INITIALS.sub(r"\1", normalized(text))))


def spelled_terms(text: str) -> Iterator[tuple[str, str]]:
    """Each term, with the word that it came from.

    English words are stemmed. Chinese gives each character and each pair of neighbours, which needs no dictionary and
    so also finds trade terms that no dictionary has.
    """
    for han, word in runs(text):
        if word and word not in _FILLER:
            yield stem(word), word
        for piece in [*map(str.__add__, han, han[1:]), *han]:
            if piece not in _FILLER:
                yield piece, piece


def terms(text: str) -> list[str]:
    return [term for term, _ in spelled_terms(text)]


def is_filler(word: str) -> bool:
    return word in _FILLER


def is_small_talk(text: str) -> bool:
    """Whether it is Chinese made only of small words, such as 请帮我把."""
    return is_chinese(text) and all(map(is_filler, text))


def is_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


def is_lone_character(term: str) -> bool:
    return len(term) == 1 and term >= "\u3400"


def clauses(query: str) -> list[str]:
    """The parts of a request that asks for several things; none if it asks for one."""
    parts = (part.strip() for part in _BREAKS.split(query))
    kept = [part for part in parts if len(part.split()) >= 3 or len(_HAN.findall(part)) >= 4]
    return kept[:MAX_CLAUSES] if len(kept) > 1 else []


def is_english(text: str) -> bool:
    """Whether a model that knows only English can read it."""
    return text.isascii() or sum(c > "\u024f" and c.isalpha() for c in text) * 20 < len(text)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    with _stemming:  # a stemmer serves one thread at a time
        return str(_stemmer.stemWord(word))
