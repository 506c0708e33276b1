"""Whether a name is another name misspelt, rather than a name for something else.

Both must have the same words in the same order. So no negation, number, verb or other word is added, lost or swapped.
"""

import re
from functools import cache
from itertools import accumulate

from rapidfuzz.distance import OSA

from agent_reach.arguments.notation import changes_meaning
from agent_reach.catalog.lexicon import is_word, split_run, written_words

_NOT_PLURALS = {"news", "goods", "https", "means", "arms", "customs", "futures", "earnings", "savings", "securities"}


def is_restyled(asked: str, known: str) -> bool:
    """Whether the two differ only in letter case and separators that mean nothing."""
    return _letters(asked) == _letters(known) and _symbols(asked) == _symbols(known) and _same_notation(asked, known)


def is_typo(asked: str, known: str) -> bool:
    """Whether each word of `known` is in `asked`: as it is, in the plural or singular, or with one typo."""
    if _letters(asked) == _letters(known) or _symbols(asked) != _symbols(known) or _numbers(asked) != _numbers(known):
        return False
    written = written_words(known)
    words = [piece for word in written for piece in ([word] if is_word(word) else split_run(word))]
    text = _letters(asked)
    # Where the words run together they may have been parted wrongly, which would hide a word inside a typo.
    may_be_mistyped = len(written) > 1 or len(words) == 1 or not all(map(is_word, split_run(text)))
    breaks = set(accumulate(map(len, written_words(asked))))

    def stands_for(piece: str, start: int, word: str) -> bool:
        is_one_word = breaks.isdisjoint(range(start + 1, start + len(piece)))
        return piece == word or (
            is_one_word and (_is_form_of(piece, word) or (may_be_mistyped and _is_mistyped(piece, word)))
        )

    @cache
    def fits(start: int, index: int) -> bool:
        if index == len(words):
            return start == len(text)
        word = words[index]
        pieces = {text[start : start + length] for length in range(max(len(word) - 2, 1), len(word) + 3)}
        return any(stands_for(piece, start, word) and fits(start + len(piece), index + 1) for piece in pieces)

    return fits(0, 0)


def _letters(name: str) -> str:
    return "".join(written_words(name))


def _numbers(name: str) -> list[str]:
    return [word for word in written_words(name) if word.isdigit()]


def _symbols(name: str) -> list[str]:
    """Such as those of `c++` and `!paid`."""
    return re.findall(r"[^\w\s./:-]", name)


def _same_notation(asked: str, known: str) -> bool:
    return _numbers(asked) == _numbers(known) and not changes_meaning(asked, known)


def _is_form_of(piece: str, word: str) -> bool:
    """Its plural or singular, or its British or American spelling."""
    short, long = sorted((piece, word), key=len)
    if len(short) < 3 or not (is_word(short) and is_word(long)) or long in _NOT_PLURALS:
        return False
    plural = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|x|z|ch|sh)$", r"\1e", short)) + "s"
    is_british = len(short) > 6 and long.replace("ll", "l") == short  # cancelled
    return long == plural or is_british


def _is_mistyped(piece: str, word: str) -> bool:
    """Whether `piece` is an English word with one wrong key, and no word itself. A code such as `cny` must be exact."""
    if len(word) < 3 or not is_word(word) or is_word(piece) or OSA.distance(piece, word) != 1:
        return False
    if not (piece.isascii() and piece.isalpha()):
        return False
    if sorted(piece) == sorted(word) or any(piece == word[: end + 1] + word[end:] for end in range(len(word))):
        return True
    # A letter at either end may be a word or a prefix of its own: `plana`, `atypical`.
    if piece[0] != word[0] or piece[:-1] == word or piece[1:] == word:
        return False
    # Short abbreviations differ by one letter.
    return len(piece) < len(word) or len(piece) >= 5
