"""Answers a read again, for the same user and agent, within `stale_accept`."""

import time

from agent_reach.catalog.entry import Entry
from agent_reach.core.jsontext import decode, encode, fingerprint
from agent_reach.core.reply import Reply
from agent_reach.pipeline.flight import Flight, Send

MAX_ENTRY = 1 << 20


def guard(entry: Entry, proceed: Send) -> Send:
    seconds = entry.tool.stale_accept
    if not seconds or entry.tool.writes:
        return proceed

    async def send(flight: Flight) -> Reply:
        action, limits = flight.action, flight.pipeline.limits
        if action.reference or flight.stored or flight.call.fresh:  # a stored read is one that a person approved
            return await proceed(flight)
        tool = (entry.tool.full_name, entry.execution_hash, entry.tool.result.redact)
        key = fingerprint(tool, action.user, action.external, action.agent, flight.args)
        if kept := await limits.recall(key):
            at, data, summary, warnings, partial, selected = decode(kept)
            if (age := time.time() - at) <= seconds:
                action.flags.append("cached")
                action.mark("cache")
                flight.notes.append(flight.setup.say("cached", seconds=round(age)))
                return Reply(data, len(kept), summary, warnings=tuple(warnings), partial=partial, selected=selected)
        reply = await proceed(flight)
        if not (reply.files or reply.unreadable or reply.size > MAX_ENTRY or action.answered_by):
            # The cache may be another server, so it gets only what the store would.
            summary = reply.summary and entry.shaper.clean_words(reply.summary, reply.data)
            told = flight.pipeline.secrets.scrub([summary, list(reply.warnings)])
            kept = encode([time.time(), entry.shaper.clean(reply.data)[0], *told, reply.partial, reply.selected])
            if len(kept) <= MAX_ENTRY:
                await limits.remember(key, kept, seconds)
        return reply

    return send
