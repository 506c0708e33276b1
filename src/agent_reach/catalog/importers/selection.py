"""The keys that every importing entry takes: `prefix`, `include`, `exclude` and `overrides`."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

from pydantic import Field

from agent_reach.catalog.spellings import overlay
from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.core.model import Many, Model, Text, within


class Selection(Model):
    """The base of every importing entry: it filters, prefixes and overrides the imported tools."""

    prefix: Text = ""
    include: Many[Text] = ("*",)
    exclude: Many[Text] = ()
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict)

    def apply(self, declaration: dict[str, Any]) -> dict[str, Any] | None:
        """The declaration under its final name and with its overrides, or None if it is left out."""
        name = f"{self.prefix}{declaration['name']}"
        if not any(fnmatchcase(name, glob) for glob in self.include) or any(
            fnmatchcase(name, glob) for glob in self.exclude
        ):
            return None
        with within(f"overrides.{name}" if name in self.overrides else name):
            return overlay({**declaration, "name": name}, self.overrides.get(name, {}))

    def check_overrides(self, names: Collection[str]) -> None:
        """Refuses an override that matches none of the source's `names`: its gate or role would silently not apply."""
        final = {f"{self.prefix}{name}" for name in names}
        for name in self.overrides.keys() - final:
            raise ConfigError(f'overrides: there is no tool named "{name}"{did_you_mean(name, final)}')
