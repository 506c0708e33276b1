"""What a name that is not in the registry may have meant."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.registry import Index
from agent_reach.core.names import fold, spell_out

SUGGESTIONS = 3


@dataclass(frozen=True)
class _Spellings:
    """Every tool name and alias in the forms that fuzzy matching compares, as parallel lists."""

    compiled_tools: list[CompiledTool]
    names: list[str]
    folded: list[str]
    words: list[str]


_spellings: WeakKeyDictionary[Index, _Spellings] = WeakKeyDictionary()


def guess(index: Index, name: str, threshold: float, allowed: Callable[[CompiledTool], bool]) -> CompiledTool | None:
    """The one allowed tool whose name or alias this is, restyled or misspelt, and within the threshold.

    A version is never guessed.
    """
    from rapidfuzz import fuzz, process

    from agent_reach.catalog.typos import is_restyled, is_typo

    if "@" in name:
        return None
    known = _spellings_of(index)
    near = process.extract(fold(name), known.folded, scorer=fuzz.ratio, score_cutoff=threshold * 100, limit=None)
    places = [place for _, _, place in near if allowed(known.compiled_tools[place])]
    for is_same in (is_restyled, is_typo):
        if compiled_tools := {known.compiled_tools[place] for place in places if is_same(name, known.names[place])}:
            return compiled_tools.pop() if len(compiled_tools) == 1 else None
    return None


def suggest(index: Index, name: str, allowed: Callable[[CompiledTool], bool]) -> list[str]:
    """The nearest names that the caller may use, best first."""
    from rapidfuzz import fuzz, process

    bare = name.partition("@")[0]
    if tool := index.find(bare):
        return [each.tool.full_name for each in index.versions[tool.tool.name].values() if allowed(each)]
    known = _spellings_of(index)
    wanted = spell_out(bare)
    scores: dict[CompiledTool, float] = {}
    for words, score, place in process.extract(wanted, known.words, scorer=fuzz.WRatio, limit=None):
        compiled = known.compiled_tools[place]
        if compiled not in scores and not compiled.builtin and allowed(compiled):
            scores[compiled] = score + 20 * len(set(words.split()) & set(wanted.split()))
            if len(scores) == 10 * SUGGESTIONS:
                break
    return [compiled.tool.name for compiled in sorted(scores, key=scores.__getitem__, reverse=True)[:SUGGESTIONS]]


def _spellings_of(index: Index) -> _Spellings:
    if index not in _spellings:
        pairs = [
            (compiled, name)
            for compiled in index.latest.values()
            for name in (compiled.tool.name, *compiled.tool.aliases)
        ]
        names = [name for _, name in pairs]
        _spellings[index] = _Spellings(
            [compiled for compiled, _ in pairs], names, list(map(fold, names)), list(map(spell_out, names))
        )
    return _spellings[index]
