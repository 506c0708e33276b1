"""What a name that is not in the registry may have meant."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from agent_reach.catalog.entry import Entry
from agent_reach.catalog.registry import Index
from agent_reach.core.names import fold, spell_out

SUGGESTIONS = 3


@dataclass(frozen=True)
class _Spellings:
    entries: list[Entry]
    names: list[str]
    folded: list[str]
    words: list[str]


_spellings: WeakKeyDictionary[Index, _Spellings] = WeakKeyDictionary()


def guess(index: Index, name: str, threshold: float, allowed: Callable[[Entry], bool]) -> Entry | None:
    """The only allowed tool of whose name or alias this is another style or a typo, as near as the threshold.

    A version is never guessed.
    """
    from rapidfuzz import fuzz, process

    from agent_reach.catalog.typos import is_restyled, is_typo

    if "@" in name:
        return None
    known = _spellings_of(index)
    near = process.extract(fold(name), known.folded, scorer=fuzz.ratio, score_cutoff=threshold * 100, limit=None)
    places = [place for _, _, place in near if allowed(known.entries[place])]
    for is_same in (is_restyled, is_typo):
        if entries := {known.entries[place] for place in places if is_same(name, known.names[place])}:
            return entries.pop() if len(entries) == 1 else None
    return None


def suggest(index: Index, name: str, allowed: Callable[[Entry], bool]) -> list[str]:
    """The nearest names that the caller may use, best first."""
    from rapidfuzz import fuzz, process

    bare = name.partition("@")[0]
    if tool := index.find(bare):
        return [each.tool.full_name for each in index.versions[tool.tool.name].values() if allowed(each)]
    known = _spellings_of(index)
    wanted = spell_out(bare)
    scores: dict[Entry, float] = {}
    for words, score, place in process.extract(wanted, known.words, scorer=fuzz.WRatio, limit=None):
        entry = known.entries[place]
        if entry not in scores and not entry.builtin and allowed(entry):
            scores[entry] = score + 20 * len(set(words.split()) & set(wanted.split()))
            if len(scores) == 10 * SUGGESTIONS:
                break
    return [entry.tool.name for entry in sorted(scores, key=scores.__getitem__, reverse=True)[:SUGGESTIONS]]


def _spellings_of(index: Index) -> _Spellings:
    if index not in _spellings:
        pairs = [(entry, name) for entry in index.latest.values() for name in (entry.tool.name, *entry.tool.aliases)]
        names = [name for _, name in pairs]
        _spellings[index] = _Spellings(
            [entry for entry, _ in pairs], names, list(map(fold, names)), list(map(spell_out, names))
        )
    return _spellings[index]
