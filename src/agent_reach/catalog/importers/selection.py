"""The keys that every importing entry takes: `prefix`, `include`, `exclude` and `overrides`."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import Field, field_validator

from agent_reach.catalog.policy.overrides import Override, Overrides
from agent_reach.catalog.policy.patterns import Candidate, ToolPattern
from agent_reach.catalog.spellings import respell
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import Many, Model, Text, within


class Selection(Model):
    """The base of every importing entry: it filters, prefixes and overrides the imported tools."""

    prefix: Text = ""
    include: Many[Text] = ("*",)
    exclude: Many[Text] = ()
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @field_validator("include", "exclude", mode="before")
    @classmethod
    def _no_mappings(cls, patterns: Any) -> Any:
        """YAML reads `tag: admin` as a mapping."""
        if any(isinstance(each, dict) for each in (patterns if isinstance(patterns, list) else [patterns])):
            raise ValueError('a pattern is text with no space after its colon, as in "tag:admin"')
        return patterns

    def candidate(self, name: str, tags: Iterable[str] = (), method: str | None = None) -> Candidate:
        """`name` is the source's own, without the prefix."""
        return Candidate(f"{self.prefix}{name}", tuple(tags), method)


class Selector:
    """An entry's patterns, applied to the tools that its source offers."""

    def __init__(self, entry: Selection, candidates: Iterable[Candidate]) -> None:
        self._prefix = entry.prefix
        self._candidates = list(candidates)
        names = {each.name for each in self._candidates}
        self._include = [ToolPattern(text, names) for text in entry.include]
        self._exclude = [ToolPattern(text, names) for text in entry.exclude]
        self.overrides = []
        for text, keys in entry.overrides.items():
            with within(f"overrides.{text}"):
                self.overrides.append(Override(ToolPattern(text, names), respell(keys)))
        self._by_pattern = [each for each in self.overrides if not each.pattern.is_exact]
        self._by_name = {each.pattern.text: each for each in self.overrides if each.pattern.is_exact}

    def keeps(self, candidate: Candidate) -> bool:
        is_included = any(each.matches(candidate) for each in self._include)
        return is_included and not any(each.matches(candidate) for each in self._exclude)

    def overrides_of(self, candidate: Candidate) -> Overrides:
        """The patterns in the order in which they are written, and then the exact name."""
        matched = [each for each in self._by_pattern if each.pattern.matches(candidate)]
        named = self._by_name.get(candidate.name)
        return Overrides((*matched, named) if named else tuple(matched))

    def patterns(self) -> Iterator[tuple[str, ToolPattern]]:
        """Each pattern, with the key that holds it."""
        yield from (("include", each) for each in self._include)
        yield from (("exclude", each) for each in self._exclude)
        yield from (("overrides", each.pattern) for each in self.overrides)

    def misses(self) -> Iterator[str]:
        """A sentence for each pattern that matches nothing, so that its gate or its exclusion would not apply."""
        for key, pattern in self.patterns():
            if pattern.text != "*" and not any(map(pattern.matches, self._candidates)):
                yield f"{key}: {pattern.explain_miss(self._candidates, self._prefix)}"

    def check(self) -> None:
        for miss in self.misses():
            raise ConfigError(miss)
