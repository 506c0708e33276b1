"""Turns the configuration's `registry` into entries. An entry with an importer's key stands for many tools."""

from importlib import import_module
from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.entry import Entry
from agent_reach.config.environment import label
from agent_reach.core.model import within

#: Each is a module here with `load(entry, builder) -> list[Entry]`, imported only when it is used.
IMPORTERS = ("file", "openapi", "mcp")


def load_registry(declarations: tuple[dict[str, Any], ...], builder: Builder) -> list[Entry]:
    entries = []
    for index, declaration in enumerate(declarations):
        place = label(f"registry[{index}]", declaration)
        kind = next((kind for kind in IMPORTERS if kind in declaration), None)
        if kind is None:
            entries.append(builder.build(declaration, place))
        else:
            with within(place):
                entries += import_module(f"{__name__}.{kind}").load(declaration, builder)
    return entries
