"""What a model is told and offered on a turn."""

from collections.abc import Iterable

from agent_reach.catalog.entry import Entry
from agent_reach.core.caller import Caller
from agent_reach.pipeline import rights
from agent_reach.pipeline.setup import Setup

#: Of a message, for search.
MAX_QUERY = 4000


def instructions(setup: Setup, fits: bool) -> str:
    text = setup.say("agent_system", today=setup.now().strftime("%Y-%m-%d (%A, UTC%z)"))
    return text if fits else f"{text}\n{setup.say('agent_no_fit')}"


def offer(setup: Setup, caller: Caller, names: Iterable[str], limit: int) -> list[Entry]:
    """The first of these that the caller may call today, then the built-ins."""
    latest = setup.registry.index.latest
    named = (latest[name] for name in dict.fromkeys(names) if name in latest)
    tools = [entry for entry in named if not entry.builtin and rights.may_call(caller, entry)]
    return tools[:limit] + [entry for entry in latest.values() if entry.builtin]
