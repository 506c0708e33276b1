"""Follows what an entry's patterns do to its tools, so that none protects less than it seems to, unnoticed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.policy.merging import value_at
from agent_reach.catalog.policy.overrides import Overrides
from agent_reach.catalog.policy.patterns import some_of
from agent_reach.catalog.spellings import respell
from agent_reach.core.errors import ConfigError
from agent_reach.core.templates import Template
from agent_reach.core.tool import RISKS

#: A pattern, and the key with which it binds or scope-checks an argument, and that argument.
_Enforcement = tuple[str, str, str]


class PatternCoverage:
    """What one entry's patterns have done to the tools that were built so far."""

    def __init__(self) -> None:
        self._enforced: set[_Enforcement] = set()
        #: The names of the tools that lack the argument. Those for which that would be a leak are not built.
        self._unbound: dict[_Enforcement, list[str]] = defaultdict(list)
        self._unheld: dict[_Enforcement, list[str]] = defaultdict(list)
        #: By pattern, the dangerous tools that it opens; and the patterns that also match other tools.
        self._opened: dict[str, list[str]] = defaultdict(list)
        self._broad: set[str] = set()

    def fit(self, overrides: Overrides, declaration: dict[str, Any]) -> Overrides | None:
        """Without the fixed values that patterns bind to arguments that the tool lacks.

        None if the argument that it lacks is one that should hold the call to its caller.
        """
        fitted: Overrides | None = overrides
        for argument, key in overrides.enforced.items():
            pattern = overrides.giver_of(key)
            if pattern is None or pattern.is_exact:
                continue
            enforcement = (pattern.text, key, argument)
            if _takes(overrides.over(respell(declaration)), argument):
                self._enforced.add(enforcement)
            elif key == "permission.scope_arg" or _names_the_caller(value_at(overrides.keys, key)):
                self._unheld[enforcement].append(declaration["name"])
                fitted = None
            else:
                self._unbound[enforcement].append(declaration["name"])
                fitted = fitted and fitted.without_binding(argument)
        return fitted

    def note(self, overrides: Overrides, compiled: CompiledTool) -> None:
        """Takes in a tool that has been built."""
        tool = compiled.tool
        own_risk = compiled.origins.own_risk
        if own_risk not in ("dangerous", "forbidden"):
            self._broad.update(overrides.patterns)
            return
        is_opened_by = {
            "risk": RISKS.index(tool.risk) < RISKS.index(own_risk),
            "gate": tool.gate == "none",
            "permission.required_roles": own_risk == "dangerous" and set(tool.permission.required_roles) - {"admin"},
            "permission.allow": own_risk == "forbidden",
        }
        givers = (overrides.giver_of(key) for key, is_opened in is_opened_by.items() if is_opened)
        for text in {pattern.text for pattern in givers if pattern and not pattern.is_exact}:
            self._opened[text].append(tool.name)

    def mistakes(self) -> Iterator[str]:
        for (pattern, key, argument), names in self._unheld.items():
            yield (
                f"overrides.{pattern}: {key}: {some_of(names)} cannot be held to the caller, "
                f'having no argument "{argument}"; exclude them, or narrow the pattern'
            )
        for pattern, key, argument in self._unbound.keys() - self._enforced:
            yield f'overrides.{pattern}: {key}: no tool that it matches has an argument "{argument}"'

    def warnings(self) -> Iterator[str]:
        for (pattern, key, argument), names in self._unbound.items():
            if (pattern, key, argument) in self._enforced:
                yield f'overrides.{pattern}: {key}: does not hold for {some_of(names)}, having no argument "{argument}"'
        for pattern, names in self._opened.items():
            if pattern in self._broad:  # one that matches only such tools is meant for them
                yield (
                    f"overrides.{pattern}: also opens dangerous or forbidden tools: {some_of(names)}; "
                    "`agent-reach tools --policy` shows who may call each"
                )

    def check(self) -> None:
        for mistake in self.mistakes():
            raise ConfigError(mistake)


def _takes(declaration: dict[str, Any], argument: str) -> bool:
    """Whether the schema names the argument, or the request has a place for it, or nothing says what it takes."""
    properties = value_at(declaration, "input_schema.properties")
    if not isinstance(properties, dict) or argument in properties:
        return True
    name = re.escape(argument)
    return bool(re.search(rf'\{{{name}\}}|(?:\bargs\.\\?"?|(?<![\w:]):){name}\b', str(declaration.get("execution"))))


def _names_the_caller(source: Any) -> bool:
    try:
        return any(path[0] in ("user", "agent") for path in Template(source).reads())
    except ValueError as error:
        raise ConfigError(f"overrides: bind: {error}") from None
