"""The words that a name is made of. Only a word list can tell a typo (`stok`) from another word (`stack`)."""

import gzip
import re
from functools import cache
from importlib.resources import files

from agent_reach.core.names import normalized, spell_out

_SOFTWARE_WORDS = (
    "addon async auth backend blockchain changelog config configs cron dataset datasets endpoint env frontend "
    "metadata namespace proc repo repos runtime signup timeline timestamp webhook webhooks workflow workflows"
)
#: Shorter words turn up by chance inside any run of letters.
_SHORTEST = 3
_LONGEST = 24


def is_word(text: str) -> bool:
    return text in _words()


def written_words(name: str) -> list[str]:
    """The words that case, separators, digits and a change of script mark off, in lower case."""
    return re.findall(r"[a-z]+|[0-9]+|[^a-z0-9 ]+", spell_out(normalized(name)))


def split_run(letters: str) -> list[str]:
    """`getskustock` gives `get`, `sku`, `stock`: the fewest words that leave the fewest letters over."""
    # For each tail of the text: its letters left over, its count of words, and its pieces.
    best: dict[int, tuple[int, int, list[str]]] = {len(letters): (0, 0, [])}
    for start in reversed(range(len(letters))):
        splits = []
        for end in range(start + 1, min(start + _LONGEST, len(letters)) + 1):
            piece = letters[start:end]
            left_over, count, rest = best[end]
            known = len(piece) >= _SHORTEST and is_word(piece)
            splits.append((left_over + (0 if known else len(piece)), count + 1, [piece, *rest]))
        best[start] = min(splits, key=lambda split: split[:2])
    return best[0][2]


@cache
def _words() -> frozenset[str]:
    listed = gzip.decompress(files(__name__).joinpath("english.txt.gz").read_bytes()).decode()
    return frozenset([*listed.split(), *_SOFTWARE_WORDS.split()])
