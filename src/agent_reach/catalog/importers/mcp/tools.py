"""Compiles the tools that an MCP server lists."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.coverage import PatternCoverage
from agent_reach.catalog.importers.mcp.definition import ToolDefinition
from agent_reach.catalog.importers.mcp.entry import McpEntry
from agent_reach.catalog.importers.reporting import report
from agent_reach.catalog.importers.selection import Selector
from agent_reach.catalog.policy.danger import DangerGuesser
from agent_reach.catalog.policy.merging import value_at
from agent_reach.catalog.policy.operation_words import OperationWords
from agent_reach.catalog.policy.origins import RiskGuess
from agent_reach.catalog.policy.overrides import Override, Overrides
from agent_reach.catalog.policy.patterns import Candidate, ToolPattern
from agent_reach.channels.mcp.listings import only_reads
from agent_reach.channels.mcp.sender import McpKeys, McpSender
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.tool import Risk

if TYPE_CHECKING:
    from agent_reach.channels.mcp.pool import McpPool

log = logging.getLogger("agent_reach")
#: For one tool.
MAX_WARNINGS = 3
#: In the text of a tool's keys: an expression that reads arguments, or a reference, which may pass them on by name.
_READS_ARGUMENTS = re.compile(r"\bargs\b|'(?:compensation|exists|snapshot|verify)':")
#: What a server now says of its tools, by name. A sender sends nothing to one that is missing, or has begun to write.
Risks = dict[str, Risk]


class ToolBuilder:
    """Builds one server's tools under its entry. Making one checks the entry's patterns, with no server running."""

    def __init__(self, entry: McpEntry, builder: Builder, place: str, pool: Callable[[], "McpPool"]) -> None:
        self._entry = entry
        self._builder = builder
        self._place = place
        self._pool = pool
        self._server = fingerprint(entry.mcp.model_dump(), entry.credential)
        self._per_user_credential = entry.per_user_credential(builder.context)
        selector = Selector(entry, [])
        self._aliases = self._check_overrides(selector)
        report(place, _hopeless_patterns(selector, entry.prefix), builder.context)

    def might_offer(self, name: str) -> bool:
        candidate = Candidate(name)
        is_kept = name.startswith(self._entry.prefix) and Selector(self._entry, [candidate]).keeps(candidate)
        return is_kept or name in self._aliases

    def _check_overrides(self, selector: Selector) -> set[str]:
        """Tries each override on an empty tool, so that a mistake shows with no server running. Gives their names."""
        aliases: set[str] = set()
        for override in selector.overrides:
            text = override.pattern.text
            candidate = Candidate(text)
            overrides = selector.overrides_of(candidate)
            if not override.pattern.is_exact:
                others = (each for each in overrides.matched if each is not override)
                self._try("tool", f"overrides.{text}", Overrides((*others, override)))
            elif not text.startswith(self._entry.prefix):
                raise ConfigError(f'overrides: "{text}" lacks the prefix "{self._entry.prefix}"')
            elif selector.keeps(candidate):
                tool = self._try(text.removeprefix(self._entry.prefix), f"overrides.{text}", overrides).tool
                aliases.update((tool.name, *tool.aliases))
        return aliases

    def _try(self, name: str, place: str, overrides: Overrides) -> CompiledTool:
        return self._build(self._read({"name": name}, overrides), "write", {}, place, overrides)

    def build_all(self, tools: list[dict[str, Any]], risks_for: Callable[[str], Risks]) -> list[CompiledTool]:
        """`risks_for` gives, by a tool's name, what its sender goes by."""
        candidates = [self._entry.candidate(tool["name"]) for tool in tools]
        selector = Selector(self._entry, candidates)
        guesser = DangerGuesser([OperationWords(tool["name"]) for tool in tools])
        coverage = PatternCoverage()
        compiled_tools = []
        for tool, candidate in zip(tools, candidates, strict=True):
            try:
                if not selector.keeps(candidate):
                    continue
                matched = selector.overrides_of(candidate)
                definition = self._read(tool, matched)
                if overrides := coverage.fit(matched, self._declaration(definition)):
                    risk = risk_of(tool)
                    place = f"{self._place} ({tool['name'][:100]!r})"
                    guess = guesser.guess(_words_of(definition, risk))
                    compiled = self._build(definition, risk, risks_for(tool["name"]), place, overrides, guess)
                    coverage.note(overrides, compiled)
                    compiled_tools.append(compiled)
                    for warning in (*definition.warnings[:MAX_WARNINGS], *compiled.advice):
                        self.warn(f"{place}: {warning}")
            except Exception as error:  # whatever one tool holds, the others stay
                self.warn(f"{self._place}: the tool {tool['name'][:100]!r} is left out: {error}")
        misses = (f"{each} (it still holds for any resource or prompt of such a name)" for each in selector.misses())
        for problem in (*misses, *coverage.mistakes(), *coverage.warnings()):
            self.warn(f"{self._place}: {problem}")
        return compiled_tools

    def _read(self, tool: dict[str, Any], overrides: Overrides) -> ToolDefinition:
        """The server applies its own defaults. They are filled in only where a rule must see what it will use."""
        has_rules = _READS_ARGUMENTS.search(repr([overrides.keys, self._builder.defaults.keys])) is not None
        definition = ToolDefinition.read(tool, self._builder.context.secrets, fills_defaults=has_rules)
        if value_at(overrides.keys, "result.select") or self._builder.defaults.gives("result.select"):
            return replace(definition, output_schema=None)  # which describes what comes before `select`
        return definition

    def _declaration(self, definition: ToolDefinition) -> dict[str, Any]:
        return {
            "name": f"{self._entry.prefix}{definition.name}",
            "description": definition.description,
            "input_schema": definition.input_schema,
            "output_schema": definition.output_schema,
        }

    def _build(
        self,
        definition: ToolDefinition,
        risk: Risk,
        risks: Risks,
        place: str,
        overrides: Overrides,
        guess: RiskGuess | None = None,
    ) -> CompiledTool:
        name = definition.name
        declaration = self._declaration(definition)
        if not isinstance(overrides.keys.get("execution") or {}, dict):
            raise ConfigError(f"{place}: execution: must be a mapping of keys to values")
        # These come last, since no override may change them.
        address = {"execution": {"channel": "mcp", "server": self._server, "tool": name}}
        fixed = Override(ToolPattern(declaration["name"], [declaration["name"]]), address)
        sender = McpSender(name, risk, self._pool, risks, self._builder.context.say)
        sender.credential_name = self._per_user_credential
        compiled = self._builder.build(
            declaration,
            place,
            sender=sender,
            keys=McpKeys,
            overrides=Overrides((*overrides.matched, fixed)),
            guess=guess,
        )
        sender.configure_for(writes=not compiled.only_reads)
        return _as_served(compiled, definition, overrides)

    def warn(self, text: str) -> None:
        log.warning("%s", self._builder.context.secrets.text(text)[:1000])


def _hopeless_patterns(selector: Selector, prefix: str) -> Iterator[str]:
    """A sentence for each pattern that can match nothing, whatever the server lists."""
    for key, pattern in selector.patterns():
        if pattern.field != "name":
            yield f'{key}: "{pattern.text}" matches no tool, since an MCP server gives its tools no {pattern.field}s'
        elif not pattern.may_start_with(prefix):
            yield f'{key}: "{pattern.text}" matches no tool, since it lacks the prefix "{prefix}"'


def _as_served(compiled: CompiledTool, definition: ToolDefinition, overrides: Overrides) -> CompiledTool:
    """With its server's hints and schema, as far as no override has changed what they describe."""
    hints = definition.hints
    if overrides.giver_of("idempotent"):
        hints = replace(hints, idempotent=None)
    has_other_arguments = overrides.enforced or "input_schema" in overrides.keys
    return replace(compiled, hints=hints, served_schema=None if has_other_arguments else definition.sound_schema)


def _words_of(definition: ToolDefinition, risk: Risk) -> OperationWords:
    method = "GET" if risk == "read" else None
    return OperationWords(definition.name, definition.description, method, input_schema=definition.input_schema)


def risk_of(tool: dict[str, Any]) -> Risk:
    return "read" if only_reads(tool) else "write"
