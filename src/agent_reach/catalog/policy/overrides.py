"""The entries of `overrides` that apply to one tool."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

from agent_reach.catalog.policy.merging import merge, value_at
from agent_reach.catalog.policy.patterns import ToolPattern


@dataclass(frozen=True)
class Override:
    """One entry of `overrides`: a pattern or a name, and its tool keys in their proper spelling."""

    pattern: ToolPattern
    keys: dict[str, Any]


@dataclass(frozen=True)
class Overrides:
    """The overrides that match one tool, from the weakest to the strongest."""

    matched: tuple[Override, ...] = ()

    @cached_property
    def keys(self) -> dict[str, Any]:
        return self.over({})

    @property
    def patterns(self) -> list[str]:
        """Those that may match other tools too."""
        return [each.pattern.text for each in self.matched if not each.pattern.is_exact]

    @property
    def enforced(self) -> dict[str, str]:
        """The arguments that they bind or scope-check, each with its key. Malformed keys are left for the builder."""
        bind = self.keys.get("bind")
        keys = {name: f"bind.{name}" for name in bind if isinstance(name, str)} if isinstance(bind, dict) else {}
        scope_arg = value_at(self.keys, "permission.scope_arg")
        return {**keys, scope_arg: "permission.scope_arg"} if isinstance(scope_arg, str) else keys

    def over(self, declaration: dict[str, Any]) -> dict[str, Any]:
        return reduce(merge, (each.keys for each in self.matched), declaration)

    def giver_of(self, key: str) -> ToolPattern | None:
        """The pattern or name whose value of a key, such as `permission.required_roles`, is in force."""
        if value_at(self.keys, key) is None:
            return None
        return next(each.pattern for each in reversed(self.matched) if value_at(each.keys, key) is not None)

    def without_binding(self, argument: str) -> "Overrides":
        def unbound(override: Override) -> Override:
            bind = override.keys.get("bind")
            if not isinstance(bind, dict):
                return override
            kept = {name: each for name, each in bind.items() if name != argument}
            return replace(override, keys={**override.keys, "bind": kept})

        return Overrides(tuple(map(unbound, self.matched)))


NO_OVERRIDES = Overrides()
