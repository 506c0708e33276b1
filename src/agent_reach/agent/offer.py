"""The instructions and the tools that a model gets. They change as little as they can, so that prompt caches hit."""

from collections.abc import Iterable, Sequence

from agent_reach.auth import rights
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.listing import without_idle_builtins
from agent_reach.core.caller import Caller
from agent_reach.pipeline.config_snapshot import ConfigSnapshot

#: How many characters of a message are used as the search query.
MAX_QUERY = 4000


def instructions(snapshot: ConfigSnapshot) -> str:
    return snapshot.say("agent_system", today=snapshot.now().strftime("%Y-%m-%d (%A, UTC%z)"))


def offer(
    snapshot: ConfigSnapshot, caller: Caller, names: Iterable[str], limit: int, before: Sequence[str] = ()
) -> list[CompiledTool]:
    """The built-ins, then the first of these that the caller may call today.

    Those that were offered `before` keep their order, and stay for as long as there is room.
    """
    latest = snapshot.registry.index.latest
    named = (latest[name] for name in dict.fromkeys([*names, *before]) if name in latest)
    tools = [compiled for compiled in named if not compiled.builtin and rights.may_call(caller, compiled)][:limit]
    places = {name: at for at, name in enumerate(before)}
    tools.sort(key=lambda compiled: places.get(compiled.tool.name, len(places)))
    return [compiled for compiled in without_idle_builtins(list(latest.values())) if compiled.builtin] + tools
