"""The system prompt and the tools that a model gets on each turn."""

from collections.abc import Iterable

from agent_reach.auth import rights
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.listing import without_idle_builtins
from agent_reach.core.caller import Caller
from agent_reach.pipeline.config_snapshot import ConfigSnapshot

#: How many characters of a message are used as the search query.
MAX_QUERY = 4000


def instructions(snapshot: ConfigSnapshot, fits: bool) -> str:
    text = snapshot.say("agent_system", today=snapshot.now().strftime("%Y-%m-%d (%A, UTC%z)"))
    return text if fits else f"{text}\n{snapshot.say('agent_no_fit')}"


def offer(snapshot: ConfigSnapshot, caller: Caller, names: Iterable[str], limit: int) -> list[CompiledTool]:
    """The first of these that the caller may call today, then the built-ins."""
    latest = snapshot.registry.index.latest
    named = (latest[name] for name in dict.fromkeys(names) if name in latest)
    tools = [compiled for compiled in named if not compiled.builtin and rights.may_call(caller, compiled)]
    return tools[:limit] + [compiled for compiled in without_idle_builtins(list(latest.values())) if compiled.builtin]
