"""Every tool by name, version and alias."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.live_source import LiveSource
from agent_reach.catalog.versions import with_newest_rules
from agent_reach.core.action import Action
from agent_reach.core.errors import ConfigError
from agent_reach.core.guards import Reference
from agent_reach.core.mistakes import Mistake, closest
from agent_reach.core.model import within
from agent_reach.core.names import portable


class NameTaken(ConfigError):
    """Two tools claim one name and version, or one alias."""


class Index:
    """An immutable, consistent set of tools, by name, version and alias. What is derived from it can be cached."""

    def __init__(self, compiled_tools: Iterable[CompiledTool], live: Iterable[LiveSource] = ()) -> None:
        self._live = list(live)
        #: A sentence for each reference to a tool that only a live source could still bring.
        self.dangling: list[str] = []
        self.compiled_tools = list(compiled_tools)
        self.versions: dict[str, dict[str, CompiledTool]] = {}
        self._aliases: dict[str, str] = {}
        for compiled in self.compiled_tools:
            tool = compiled.tool
            first = self.versions.setdefault(tool.name, {}).setdefault(tool.version, compiled)
            if first is not compiled:
                raise NameTaken(f"{compiled.place}: name: {tool.full_name} is already declared by {first.place}")
        #: The highest version of each name.
        self.latest = {name: _highest(versions) for name, versions in self.versions.items()}
        self._apply_newest_rules()
        for compiled in self.compiled_tools:
            for alias in compiled.tool.aliases:
                holder = alias if alias in self.versions else self._aliases.setdefault(alias, compiled.tool.name)
                if holder != compiled.tool.name:
                    raise NameTaken(f'{compiled.place}: aliases: "{alias}" already names {self.latest[holder].place}')
        self._check_references()
        self._check_unsent()

    @cached_property
    def watches_sessions(self) -> bool:
        """Whether any tool asks what its session has seen."""
        return any(compiled.tool.after or compiled.tool.grounded for compiled in self.compiled_tools)

    @cached_property
    def _portable(self) -> dict[str, str]:
        """Each tool's name, by the portable name that vendors' formats give it."""
        return {portable(name): name for name in self.versions} | {name: name for name in self.versions}

    def find(self, name: str) -> CompiledTool | None:
        """By exact name or alias, with or without `@version`."""
        if compiled := self.latest.get(name):
            return compiled
        name, at, version = name.partition("@")
        name = self._aliases.get(name) or self._portable.get(name, name)
        return self.versions.get(name, {}).get(version) if at else self.latest.get(name)

    def tool_of(self, action: Action) -> CompiledTool | None:
        """The version that a stored call named, if that is still there."""
        return self.find(f"{action.tool}@{action.version}")

    def tool_that_took(self, action: Action) -> CompiledTool | None:
        """As `tool_of`, or the fallback that took the call in its place."""
        return self.find(action.answered_by) if action.answered_by else self.tool_of(action)

    def target(self, reference: Reference, place: str) -> CompiledTool:
        """The tool that a reference names. Raises ConfigError."""
        compiled = self.find(reference.tool)
        if compiled is None:
            meant = closest(reference.tool, self.versions)
            raise ConfigError.of(Mistake((place,), "key_no_tool", {"name": reference.tool}, meant))
        return compiled

    def check(self, reference: Reference, place: str) -> CompiledTool | None:
        """As `target`, but None for a missing tool that a live source might offer."""
        name = reference.tool.partition("@")[0]
        if self.find(reference.tool) is None and any(source.might_offer(name) for source in self._live):
            return None
        return self.target(reference, place)

    def unsent(self, compiled: CompiledTool) -> list[str]:
        """The arguments of a tool that reach no other system. A bare `exists` takes those that its tool names."""
        if not compiled.unsent:
            return []
        asked = [self.find(each.tool) for each in compiled.tool.exists if each.args is None]
        return [
            name
            for name in sorted(compiled.unsent)
            if not any(not e or e.arguments.root.names(name.partition(".")[0]) for e in asked)
        ]

    def _apply_newest_rules(self) -> None:
        for place, compiled in enumerate(self.compiled_tools):
            tool = compiled.tool
            newest = self.latest[tool.name]
            if compiled is not newest:
                older = with_newest_rules(compiled, newest)
                self.compiled_tools[place] = older
                self.versions[tool.name][tool.version] = older

    def _check_unsent(self) -> None:
        for compiled in self.compiled_tools:
            is_shown = compiled.tool.writes or compiled.tool.gate != "none"
            if is_shown and not compiled.is_stored and (names := self.unsent(compiled)):
                with within(compiled.place):
                    raise ConfigError.of(Mistake(("input_schema",), "key_never_sent", {"name": names[0]}))

    def _check_references(self) -> None:
        graph: dict[CompiledTool, list[CompiledTool]] = {}
        for compiled in self.compiled_tools:
            for key, reference in compiled.tool.references():
                with within(compiled.place):
                    target = self.check(reference, key)
                if target is None:
                    self.dangling.append(f'{compiled.place}: {key}: no source offers "{reference.tool}"')
                    continue
                if key in ("exists", "snapshot", "verify") and target.tool.writes:
                    raise ConfigError(f'{compiled.place}: {key}: "{reference.tool}" must be a read')
                # Two tools may undo or stand in for each other, since neither chain is followed further.
                if key not in ("compensation", "fallback") or target is compiled:
                    graph.setdefault(compiled, []).append(target)
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            key = next(key for key, each in circle[0].tool.references() if self.find(each.tool) is circle[1])
            names = " → ".join(compiled.tool.name for compiled in circle)
            raise ConfigError(f"{circle[0].place}: {key}: the references are circular: {names}") from None


class Registry:
    """The gateway's current tools, grouped by source.

    A change is checked as a whole, and calls in flight keep the compiled tool that they found.
    """

    def __init__(self, live: Mapping[str, LiveSource] | None = None) -> None:
        #: By the key under which each publishes. `Sources.follow` runs them.
        self.live = dict(live or {})
        self.sources: dict[str, list[CompiledTool]] = {}
        self.index = Index([])
        #: Called after each change.
        self.listeners: list[Callable[[], None]] = []

    def trial(self, changes: Mapping[str, list[CompiledTool]]) -> Index:
        """The index that these changes would give. Raises ConfigError."""
        return Index(
            (compiled for each in {**self.sources, **changes}.values() for compiled in each), self.live.values()
        )

    def update(self, changes: Mapping[str, list[CompiledTool]]) -> None:
        """Replaces the tools of each source that is named, or raises ConfigError and changes nothing."""
        self.index = self.trial(changes)
        self.sources.update(changes)
        for listener in self.listeners:
            listener()


def _highest(versions: dict[str, CompiledTool]) -> CompiledTool:
    if len(versions) == 1:
        return next(iter(versions.values()))
    return max(versions.values(), key=lambda compiled: compiled.tool.version_order)
