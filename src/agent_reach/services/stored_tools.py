"""Compiles the stored tools into a registry. One that cannot be used is set aside as broken, and stops no other."""

import logging
from dataclasses import dataclass, field
from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.errors import ConfigError, Conflict, ReachError
from agent_reach.core.mistakes import Mistake
from agent_reach.core.tool import Tool, order_of_version
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.store.registered_tools import StoredTool

log = logging.getLogger("agent_reach")
SOURCE = "registered"
_FIRST_VERSION: str = Tool.model_fields["version"].default


@dataclass(frozen=True, slots=True)
class BrokenTool:
    """A registered tool that cannot be called under this configuration, or in this release. It stays in the store."""

    stored: StoredTool
    cause: ReachError


@dataclass(frozen=True, slots=True)
class Installed:
    """The stored tools, and what became of each in one registry."""

    stored: list[StoredTool] = field(default_factory=list)
    #: By revision, so that a change compiles only the tool that changed.
    built: dict[str, CompiledTool] = field(default_factory=dict)
    broken: list[BrokenTool] = field(default_factory=list)


def install(snapshot: ConfigSnapshot, stored: list[StoredTool], known: dict[str, CompiledTool]) -> Installed:
    """`known` are those already compiled for this snapshot."""
    builder = snapshot.builder.untrusted().for_stored()
    built = {}
    causes: dict[str, ReachError] = {}
    for each in stored:
        try:
            refuse_configured_name(snapshot, each.name)
            built[each.revision] = known.get(each.revision) or build(builder, each.declaration)
        except ReachError as error:
            causes[each.revision] = error
        except Exception as error:  # such as a plugin's channel that fails
            causes[each.revision] = ConfigError(f"it cannot be built: {type(error).__name__}")
    while True:
        causes = _below_broken_versions(stored, causes) | causes
        usable = {revision: compiled for revision, compiled in built.items() if revision not in causes}
        try:
            snapshot.registry.update({SOURCE: list(usable.values())})
            break
        except ConfigError as error:
            if not usable:
                raise
            named = (revision for revision, each in usable.items() if str(error).startswith(f"{each.place}:"))
            causes[next(named, list(usable)[-1])] = error
    broken = [BrokenTool(each, causes[each.revision]) for each in stored if each.revision in causes]
    for tool in broken:
        log.warning("%s is broken until an admin mends it: %s", tool.stored.full_name, tool.cause)
    return Installed(stored, built, broken)


def build(builder: Builder, declaration: dict[str, Any]) -> CompiledTool:
    return builder.build(declaration, place_of(declaration))


def full_name_of(declaration: dict[str, Any]) -> str:
    version = declaration.get("version")
    return f"{declaration.get('name')}@{_FIRST_VERSION if version is None else version}"


def place_of(declaration: dict[str, Any]) -> str:
    """What an error about a registered tool starts with, and the path of each of its mistakes may."""
    return f"the registered tool {full_name_of(declaration)}"


def refuse_configured_name(snapshot: ConfigSnapshot, name: str) -> None:
    holder = snapshot.registry.index.find(name)
    if holder is None or holder.builtin:
        return
    if all(each.tool.name != holder.tool.name for each in snapshot.registry.sources.get(SOURCE, [])):
        raise Conflict.of(Mistake(("name",), "key_configured", {"name": name}))


def _below_broken_versions(stored: list[StoredTool], causes: dict[str, ReachError]) -> dict[str, ReachError]:
    """A bare name would otherwise fall back to an older version, which may need no approval."""
    newest = {each.name: each for each in sorted(stored, key=lambda each: order_of_version(each.version))}
    return {
        each.revision: ConfigError.of(Mistake((), "key_newest_broken", {"version": newest[each.name].version}))
        for each in stored
        if newest[each.name].revision in causes
    }
