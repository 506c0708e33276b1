"""What deciding and settling have in common: a person's word on a stored call."""

import time
from typing import Any

from agent_reach.core.action import Action, Status, timestamp
from agent_reach.core.caller import Caller
from agent_reach.core.errors import Conflict, Forbidden
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.driver import Pipeline


async def find(pipeline: Pipeline, person: Caller, action_id: str) -> Action:
    if person.agent:
        raise Forbidden("an agent's token never decides or settles a call")
    return await pipeline.views.stored(person, action_id)


def signed(context: CallContext, person: Caller, note: str | None, **verdict: bool) -> dict[str, Any]:
    note = note and context.secrets.text(note)
    return {"by": person.user_name or "owner", **verdict, "note": note, "at": timestamp(time.time())}


async def commit(context: CallContext, was: Status) -> None:
    """Of several verdicts, the first counts."""
    if not await context.pipeline.journal.move(context.action, was, blobs=context.shaped.blobs):
        raise Conflict("this call has already been decided")
    context.pipeline.announce(context.action)
