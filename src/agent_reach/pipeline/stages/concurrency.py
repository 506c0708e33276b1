"""Caps a tool's calls in flight."""

from agent_reach.catalog.entry import Entry
from agent_reach.core.reply import NotSent, Reply
from agent_reach.pipeline.flight import Flight, Send


def guard(entry: Entry, proceed: Send) -> Send:
    name = entry.tool.full_name
    limit = entry.tool.max_concurrency
    if limit is None:
        return proceed

    async def send(flight: Flight) -> Reply:
        limits = flight.pipeline.limits
        holder = flight.action.action_id
        if not await limits.enter(name, limit, holder, flight.longest_s(entry)):
            raise NotSent("at_capacity", flight.setup.say("at_capacity", limit=limit), busy=True, retry_after=1)
        try:
            return await proceed(flight)
        finally:
            await limits.leave(name, holder)

    return send
