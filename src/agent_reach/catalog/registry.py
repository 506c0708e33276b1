"""Every tool by name, version and alias."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from agent_reach.catalog.entry import Entry
from agent_reach.catalog.versions import held_to
from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.core.guards import Reference
from agent_reach.core.names import portable

if TYPE_CHECKING:
    from agent_reach.catalog.sources import LiveSource


class NameTaken(ConfigError):
    """Two tools claim one name and version, or one alias."""


class Index:
    """A consistent set of tools. It never changes, so whatever is derived from it can be kept with it."""

    def __init__(self, entries: Iterable[Entry], live: Iterable["LiveSource"] = ()) -> None:
        self._live = list(live)
        #: A sentence for each reference to a tool that only a live source could still bring.
        self.dangling: list[str] = []
        self.entries = list(entries)
        self.versions: dict[str, dict[str, Entry]] = {}
        self._aliases: dict[str, str] = {}
        for entry in self.entries:
            tool = entry.tool
            first = self.versions.setdefault(tool.name, {}).setdefault(tool.version, entry)
            if first is not entry:
                raise NameTaken(f"{entry.place}: name: {tool.full_name} is already declared by {first.place}")
        #: The highest version of each name.
        self.latest = {name: _highest(versions) for name, versions in self.versions.items()}
        self._hold_older_versions()
        for entry in self.entries:
            for alias in entry.tool.aliases:
                holder = alias if alias in self.versions else self._aliases.setdefault(alias, entry.tool.name)
                if holder != entry.tool.name:
                    raise NameTaken(f'{entry.place}: aliases: "{alias}" already names {self.latest[holder].place}')
        self._check_references()
        self._check_unsent()

    @cached_property
    def watches_sessions(self) -> bool:
        """Whether any tool asks what its session has seen."""
        return any(entry.tool.after or entry.tool.grounded for entry in self.entries)

    @cached_property
    def _portable(self) -> dict[str, str]:
        """Back from the names that vendors' formats give."""
        return {portable(name): name for name in self.versions} | {name: name for name in self.versions}

    def find(self, name: str) -> Entry | None:
        """By exact name or alias, with or without `@version`."""
        if entry := self.latest.get(name):
            return entry
        name, at, version = name.partition("@")
        name = self._aliases.get(name) or self._portable.get(name, name)
        return self.versions.get(name, {}).get(version) if at else self.latest.get(name)

    def target(self, reference: Reference, place: str) -> Entry:
        """The tool that a reference names. Raises ConfigError."""
        entry = self.find(reference.tool)
        if entry is None:
            hint = did_you_mean(reference.tool, self.versions)
            raise ConfigError(f'{place}: there is no tool named "{reference.tool}"{hint}')
        return entry

    def check(self, reference: Reference, place: str) -> Entry | None:
        """As `target`, but None for a missing tool that a live source might offer."""
        name = reference.tool.partition("@")[0]
        if self.find(reference.tool) is None and any(source.might_offer(name) for source in self._live):
            return None
        return self.target(reference, place)

    def unsent(self, entry: Entry) -> list[str]:
        """The arguments of a tool that reach no other system. A bare `exists` takes those that its tool names."""
        if not entry.unsent:
            return []
        asked = [self.find(each.tool) for each in entry.tool.exists if each.args is None]
        return [
            name
            for name in sorted(entry.unsent)
            if not any(not e or e.arguments.root.names(name.partition(".")[0]) for e in asked)
        ]

    def _hold_older_versions(self) -> None:
        for place, entry in enumerate(self.entries):
            tool = entry.tool
            if entry is not self.latest[tool.name]:
                self.entries[place] = self.versions[tool.name][tool.version] = held_to(entry, self.latest[tool.name])

    def _check_unsent(self) -> None:
        for entry in self.entries:
            is_shown = entry.tool.writes or entry.tool.gate != "none"
            if is_shown and not entry.is_stored and (names := self.unsent(entry)):
                raise ConfigError(
                    f'{entry.place}: input_schema: "{names[0]}" is never sent, though a person would take it for part '
                    "of the call; use it in execution, or remove it"
                )

    def _check_references(self) -> None:
        graph: dict[Entry, list[Entry]] = {}
        for entry in self.entries:
            for key, reference in entry.tool.references():
                target = self.check(reference, f"{entry.place}: {key}")
                if target is None:
                    self.dangling.append(f'{entry.place}: {key}: no source offers "{reference.tool}"')
                    continue
                if key in ("exists", "snapshot", "verify") and target.tool.writes:
                    raise ConfigError(f'{entry.place}: {key}: "{reference.tool}" must be a read')
                # Two tools may undo or stand in for each other, since neither chain is followed further.
                if key not in ("compensation", "fallback") or target is entry:
                    graph.setdefault(entry, []).append(target)
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            key = next(key for key, each in circle[0].tool.references() if self.find(each.tool) is circle[1])
            names = " → ".join(entry.tool.name for entry in circle)
            raise ConfigError(f"{circle[0].place}: {key}: the references are circular: {names}") from None


class Registry:
    """Tools by their source. A change is checked whole, and calls in flight keep the entry that they found."""

    def __init__(self, live: Mapping[str, "LiveSource"] | None = None) -> None:
        #: By the key under which each publishes. `Sources.follow` runs them.
        self.live = dict(live or {})
        self.sources: dict[str, list[Entry]] = {}
        self.index = Index([])
        #: Called after each change.
        self.listeners: list[Callable[[], None]] = []

    def trial(self, changes: Mapping[str, list[Entry]]) -> Index:
        """The index that these changes would give. Raises ConfigError."""
        return Index((entry for each in {**self.sources, **changes}.values() for entry in each), self.live.values())

    def update(self, changes: Mapping[str, list[Entry]]) -> None:
        """Replaces the tools of each source that is named, or raises ConfigError and changes nothing."""
        self.index = self.trial(changes)
        self.sources.update(changes)
        for listener in self.listeners:
            listener()


def _highest(versions: dict[str, Entry]) -> Entry:
    if len(versions) == 1:
        return next(iter(versions.values()))
    return max(versions.values(), key=lambda entry: entry.tool.version_order)
