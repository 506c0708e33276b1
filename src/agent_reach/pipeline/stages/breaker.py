"""Gives a system that keeps failing a rest."""

from agent_reach.catalog.entry import Entry
from agent_reach.core.reply import BadArgument, Failure, NotSent, Refused, Reply
from agent_reach.pipeline.flight import Flight, Send
from agent_reach.pipeline.limits import Health

OPEN = "breaker_open"


def guard(entry: Entry, proceed: Send) -> Send:
    name = f"{entry.tool.full_name} {entry.execution_hash}"  # an edit that mends the tool ends its rest

    async def send(flight: Flight) -> Reply:
        limits = flight.pipeline.limits
        breaker = flight.setup.settings.breaker
        holder = flight.action.action_id
        if wait := await limits.pass_breaker(name, breaker, holder, flight.longest_s(entry)):
            raise NotSent(OPEN, flight.setup.say("breaker_open"), busy=True, retry_after=wait)
        health: Health = "untried"
        try:
            reply = await proceed(flight)
            health = "ok"
        except (Failure, BadArgument) as failure:
            health = _health(failure)
            raise
        finally:
            await limits.tell_breaker(name, breaker, holder, health)
        return reply

    return send


def _health(failure: Failure | BadArgument) -> Health:
    if isinstance(failure, BadArgument) or failure.busy or failure.code == "store_unavailable":
        return "untried"
    if failure.transient:
        return "failed"
    return "answered" if isinstance(failure, Refused) else "untried"
