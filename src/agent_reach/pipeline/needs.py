"""What a call of a tool cannot do without: other tools, and their credentials."""

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.credentials.credential import OutboundCredential
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.context import Delegate


def tools_needed(snapshot: ConfigSnapshot, compiled: CompiledTool) -> list[CompiledTool]:
    """The tool itself, the look-ups before it, and the steps that its workflow always takes, at any depth."""
    found = [compiled]
    for each in found:
        steps = each.sender.needed_tools() if isinstance(each.sender, Delegate) else []
        for name in (*(reference.tool for reference in each.tool.exists), *steps):
            needed = snapshot.registry.index.find(name)
            if needed and not any(needed is known for known in found):
                found.append(needed)
    return found


def credential_of(snapshot: ConfigSnapshot, compiled: CompiledTool) -> OutboundCredential | None:
    name = getattr(compiled.keys, "credential", None) or (compiled.sender and compiled.sender.credential_name)
    return snapshot.builder.context.credentials.get(name or "")


def unset_variables(snapshot: ConfigSnapshot, compiled: CompiledTool) -> list[str]:
    """The variables with no value that the tool, or one that it needs, has in its address or its credential."""
    if not snapshot.config.variables.unset:
        return []
    names: list[str] = []
    for each in tools_needed(snapshot, compiled):
        credential = credential_of(snapshot, each)
        names += [*each.unset, *(credential.unset if credential else ())]
    return list(dict.fromkeys(names))
