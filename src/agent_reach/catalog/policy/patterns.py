"""The patterns of `include`, `exclude` and `overrides`: a name, a glob on names, `tag:NAME` or `method:NAME`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

MAX_NAMED = 5
_WILDCARDS = re.compile(r"[*?]|\[.+?\]")


@dataclass(frozen=True)
class Candidate:
    """What patterns see of a tool that a source offers: its prefixed name, and the source's own tags and method."""

    name: str
    tags: tuple[str, ...] = ()
    method: str | None = None

    def values(self, field: str) -> tuple[str, ...]:
        if field == "tag":
            return self.tags
        if field == "method":
            return (self.method,) if self.method else ()
        return (self.name,)


class ToolPattern:
    """One pattern, as it reads among the names that a source offers."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        self.text = text
        self.field = "name"
        self._value = text
        field, colon, value = text.partition(":")
        # Some systems do name their operations `tag:list`.
        if colon and field in ("tag", "method") and not any(_fits(name, text) for name in names):
            self.field = field
            self._value = value.strip().upper() if field == "method" else value.strip()
        #: It names one tool, whatever characters that name holds.
        self.is_exact = self.field == "name" and (text in names or not _WILDCARDS.search(text))

    def matches(self, candidate: Candidate) -> bool:
        return any(_fits(value, self._value) for value in candidate.values(self.field))

    def may_start_with(self, prefix: str) -> bool:
        """Whether it could match any name with this prefix."""
        start = _WILDCARDS.split(self.text)[0]
        return start.startswith(prefix) or (not self.is_exact and prefix.startswith(start))

    def explain_miss(self, candidates: Sequence[Candidate], prefix: str) -> str:
        """Says that it matches none of these, and what is near."""
        miss = f'there is no tool named "{self.text}"' if self.is_exact else f'"{self.text}" matches no tool'
        values = list(dict.fromkeys(value for each in candidates for value in each.values(self.field)))
        if self.field == "name":
            near = self._near_names(values, candidates, prefix)
        elif values:
            near = [f"{self.field}:{value}" for value in _near(self._value, values)]
        else:
            return f"{miss}, since this entry's tools have no {self.field}s"
        if len(near) == 1:
            return f'{miss}; did you mean "{near[0]}"?'
        if near:
            return f"{miss}; the nearest are {some_of(near)}"
        return f"{miss}; its {self.field}s are {some_of(values)}" if values else miss

    def _near_names(self, names: list[str], candidates: Sequence[Candidate], prefix: str) -> list[str]:
        if prefix and any(_fits(name, prefix + self.text) for name in names):
            return [prefix + self.text]
        # As for `admin`, `DELETE`, `Tag:admin` and `methods:DELETE`.
        bare = self.text.rpartition(":")[2].strip(" *").casefold()
        groups = dict.fromkeys(
            f"{field}:{value}"
            for each in candidates
            for field in ("tag", "method")
            for value in each.values(field)
            if value.casefold() == bare
        )
        return [*groups, *_near(self.text, names, prefix)]


def some_of(names: Sequence[str]) -> str:
    """The first few, in quotes, and how many more there are."""
    shown = ", ".join(f'"{name}"' for name in names[:MAX_NAMED])
    return f"{shown} and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else shown


def _fits(value: str, glob: str) -> bool:
    return value == glob or fnmatchcase(value, glob)


def _near(glob: str, values: list[str], prefix: str = "") -> list[str]:
    """The values that it would match in another letter case, or else those that are spelt most like it."""
    from rapidfuzz import fuzz, process

    glob = glob.casefold()
    globs = (glob, prefix.casefold() + glob)
    if recased := [value for value in values if any(_fits(value.casefold(), each) for each in globs)]:
        return recased
    folded = {value.casefold(): value for value in values}
    letters = _WILDCARDS.sub("", glob)
    if letters == glob and (close := get_close_matches(glob, folded, n=1)):
        return [folded[close[0]]]
    longer = [each for each in folded if len(each) >= len(letters) - 2]
    found = process.extract(letters, longer, scorer=fuzz.partial_ratio, score_cutoff=75, limit=None)
    return [folded[each] for each, score, _ in found if score == found[0][1]]
