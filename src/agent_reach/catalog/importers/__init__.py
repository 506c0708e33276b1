"""Turns the configuration's `registry` into compiled tools. An entry with an importer's key yields many tools."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.live_source import LiveSource
from agent_reach.catalog.pins.keeper import PinKeeper
from agent_reach.config.environment import label
from agent_reach.config.settings import Settings
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.model import within

#: Each is a module here with `load(entry, builder) -> list[CompiledTool]`, imported only when it is used.
IMPORTERS = ("connector", "file", "openapi", "wsdl")
#: Each is a module here with `source(entry, builder, place, pins) -> LiveSource`.
LIVE = ("mcp",)
#: Their schemas come from another system.
_FOREIGN = ("openapi", "wsdl", "mcp")


def load_registry(declarations: tuple[dict[str, Any], ...], builder: Builder) -> list[CompiledTool]:
    compiled_tools = []
    for index, declaration in enumerate(declarations):
        if any(kind in declaration for kind in LIVE):
            continue
        place = label(f"registry[{index}]", declaration)
        kind = next((kind for kind in IMPORTERS if kind in declaration), None)
        if kind is None:
            compiled_tools.append(builder.build(declaration, place))
        else:
            with within(place):
                imported = import_module(f"{__name__}.{kind}").load(
                    declaration, _builder_for(kind, declaration, builder, place)
                )
            unset = builder.variables.unset.get(("registry", index))
            compiled_tools += [replace(each, unset=unset) for each in imported] if unset else imported
    return compiled_tools


def live_sources(settings: Settings, builder: Builder, pins: PinKeeper) -> dict[str, LiveSource]:
    """The sources whose tools can change at run time. Each keeps its key until its configuration changes."""
    sources = {}
    for index, declaration in enumerate(settings.registry):
        if kind := next((kind for kind in LIVE if kind in declaration), None):
            place = label(f"registry[{index}]", declaration)
            with within(place):
                source = import_module(f"{__name__}.{kind}").source(
                    declaration, _builder_for(kind, declaration, builder, place), place, pins
                )
            credential = settings.credentials.get(str(declaration.get("credential")))
            keys = repr([declaration, settings.defaults])
            basis = keys, repr(credential), credential and credential.secrets(), settings.language
            sources[f"{kind}:{fingerprint(basis)}"] = source
    return sources


def mcp_urls_of(settings: Settings, credential: str) -> tuple[str, ...]:
    """The addresses of the MCP sources that name this credential. Their entries have not been checked yet."""
    addresses = (each.get("mcp") for each in settings.registry if str(each.get("credential")) == credential)
    return tuple(dict.fromkeys(str(each["url"]) for each in addresses if isinstance(each, dict) and each.get("url")))


def _builder_for(kind: str, declaration: dict[str, Any], builder: Builder, place: str) -> Builder:
    """The builder for imported schemas. Those in `overrides` are the owner's, so they are checked strictly first."""
    if kind not in _FOREIGN:
        return builder
    overrides = declaration.get("overrides")
    for name, keys in overrides.items() if isinstance(overrides, dict) else ():
        for key in ("input_schema", "parameters", "args_schema", "output_schema") if isinstance(keys, dict) else ():
            builder.vet_schema(keys.get(key), place, f"overrides.{name}.{key}")
    return builder.for_imported(is_live=kind in LIVE)
