"""A token bucket for each tool. Every try takes a token, so retries stay within the rate too."""

from agent_reach.catalog.entry import Entry
from agent_reach.core.reply import NotSent, Reply
from agent_reach.pipeline.flight import Flight, Send


def guard(entry: Entry, proceed: Send) -> Send:
    async def send(flight: Flight) -> Reply:
        if wait := await take(flight, entry):
            raise NotSent("rate_limited", flight.setup.say("rate_limited"), busy=True, retry_after=wait)
        try:
            return await proceed(flight)
        except NotSent as failure:
            rate = entry.tool.rate or flight.setup.settings.limiter.rate
            if rate and failure.busy:  # a later guard's doing
                await flight.pipeline.limits.return_token(entry.tool.full_name, rate)
            raise

    return send


async def take(flight: Flight, entry: Entry) -> float:
    """0 if the tool may be tried now, or else the seconds until it may."""
    rate = entry.tool.rate or flight.setup.settings.limiter.rate
    return await flight.pipeline.limits.take_token(entry.tool.full_name, rate) if rate and not entry.builtin else 0
