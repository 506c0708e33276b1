"""Answers a read again, for the same user and agent, within `stale_accept`."""

import time

from agent_reach.catalog.entry import Entry
from agent_reach.core.jsontext import decode, encode, fingerprint
from agent_reach.core.reply import Reply
from agent_reach.pipeline.flight import Flight, Send

MAX_ENTRY = 1 << 20
#: Of an entry. Nodes of two releases may share one cache.
_FORMAT = 2


def guard(entry: Entry, proceed: Send) -> Send:
    seconds = entry.tool.stale_accept
    if not seconds or entry.tool.writes:
        return proceed

    async def send(flight: Flight) -> Reply:
        action = flight.action
        limits = flight.pipeline.limits
        if action.reference or flight.stored or flight.call.fresh:  # a stored read is one that a person approved
            return await proceed(flight)
        tool = (entry.tool.full_name, entry.execution_hash, entry.tool.result.redact)
        key = fingerprint(_FORMAT, tool, action.user, action.external, action.agent, flight.args)
        if kept := await limits.recall(key):
            at, data, summary, warnings, partial, selected, response, has_masks = decode(kept)
            needs_secrets = flight.call.origin or entry.tool.result.reveal
            if (age := time.time() - at) <= seconds and not (has_masks and needs_secrets):
                action.flags.append("cached")
                action.mark("cache")
                flight.notes.append(flight.setup.say("cached", seconds=round(age)))
                return Reply(
                    data, len(kept), summary, (), tuple(warnings), partial, selected=selected, response=response
                )
        reply = await proceed(flight)
        if not (reply.files or reply.unreadable or reply.size > MAX_ENTRY or action.answered_by):
            # The cache may be another server, so it gets only what the store would.
            masking = flight.masking()
            data, _ = entry.shaper.mask(reply, masking)
            told = [
                reply.summary and masking.words(reply.summary, reply.data),
                masking.secrets.scrub([*reply.warnings]),
            ]
            facts = [reply.partial, reply.selected, masking.response(reply.response), data != reply.data]
            kept = encode([time.time(), data, *told, *facts])
            if len(kept) <= MAX_ENTRY:
                await limits.remember(key, kept, seconds)
        return reply

    return send
