"""Answers `reach_raw` with a part of an earlier call's reply."""

import asyncio
from functools import partial

from agent_reach.channels.base import Request
from agent_reach.core.jsontext import as_text, dumps
from agent_reach.core.messages import Translator
from agent_reach.core.reply import LARGE, BadArgument, RawPart, Reply
from agent_reach.core.text import cut
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.services.records import CallRecords


async def raw_reply(records: CallRecords, request: Request, snapshot: ConfigSnapshot) -> Reply:
    say = snapshot.say
    args = request.args
    action = await records.stored(request.caller, args["action_id"])
    query = (args.get("query") or "").strip()
    compiled = snapshot.registry.index.tool_of(action)
    schema = compiled.shaper.schema_of(query) if compiled else None
    part = RawPart(action.action_id, query, args.get("offset"), args.get("max_chars"), schema)
    fetch = partial(records.raw_part, request.caller, action.action_id)
    reply = Reply(await fetch(part.query, reveal=False), size=LARGE + 1, part=part)  # of unknown size
    reply.has_fields = "from_base64" in query  # what was encoded has not been masked yet
    if action.reveals:
        reply.revealed = Reply(await fetch(part.query, reveal=True), part=part)
    if part.offset:
        count = len(await asyncio.to_thread(as_text, (reply.revealed or reply).data))
        if part.offset > count:
            raise BadArgument(say("past_the_end", offset=part.offset, count=count))
    if reply.data is None and part.query:
        reply.summary = _shape_of(await fetch(None, reveal=False), say)
    return reply


def _shape_of(whole: object, say: Translator) -> str | None:
    """What a query should have begun with, since a wrong path gives null as an empty field does."""
    if isinstance(whole, list):
        return say("null_in_list", count=len(whole))
    return say("null_in_object", keys=cut(dumps(list(whole)), 600)) if isinstance(whole, dict) else None
