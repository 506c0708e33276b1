"""Builds the tools of one importing entry, under its patterns."""

from collections.abc import Iterable
from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.coverage import PatternCoverage
from agent_reach.catalog.importers.reporting import report
from agent_reach.catalog.policy.origins import RiskGuess
from agent_reach.catalog.policy.overrides import Overrides
from agent_reach.core.errors import ConfigError


class ImportBatch:
    """The tools that one entry has yielded so far."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._compiled_tools: list[CompiledTool] = []
        self.coverage = PatternCoverage()

    def add(
        self, declaration: dict[str, Any], place: str, overrides: Overrides, guess: RiskGuess | None = None
    ) -> None:
        """`overrides` have been through `coverage.fit`."""
        compiled = self._builder.build(declaration, place, overrides=overrides, guess=guess)
        self.coverage.note(overrides, compiled)
        self._compiled_tools.append(compiled)

    def is_usable(self, declaration: dict[str, Any]) -> bool:
        """Whether it can be built with no overrides."""
        try:
            self._builder.build(declaration, "")
        except ConfigError:
            return False
        return True

    def finish(self, label: str, warnings: Iterable[str] = ()) -> list[CompiledTool]:
        """Raises ConfigError if a pattern could not be applied. `warnings` are the source's own."""
        self.coverage.check()
        report(label, [*self.coverage.warnings(), *warnings], self._builder.context)
        return self._compiled_tools
