"""Records a read before and after a write."""

from contextlib import suppress
from typing import Any

from agent_reach.catalog.entry import Entry
from agent_reach.core.guards import Reference
from agent_reach.core.reply import Reply, Unanswered
from agent_reach.pipeline.flight import Flight, Send
from agent_reach.pipeline.references import follow
from agent_reach.results.masking import hidden_texts


def guard(entry: Entry, proceed: Send) -> Send:
    reference = entry.tool.snapshot
    if reference is None:
        return proceed

    async def send(flight: Flight) -> Reply:
        action = flight.action
        action.snapshots = snapshots = {"before": await _take(flight, reference, None), "after": None}
        action.snapshot_tool = reference.tool
        try:
            reply = await proceed(flight)
        except Unanswered:  # which is when a person most needs it
            snapshots["after"] = await _take(flight, reference, None)
            raise
        output = None
        with suppress(RecursionError):  # the read's arguments are stored, so it must know which of them are secrets
            masked, _ = entry.shaper.mask(reply, flight.masking())
            flight.secrets = flight.secrets.plus(hidden_texts(masked, reply.data))
            output = entry.shaper.unmasked(reply)
        snapshots["after"] = await _take(flight, reference, output)
        return reply

    return send


async def _take(flight: Flight, reference: Reference, output: Any) -> Any:
    """A snapshot that fails is null, and never stops the write."""
    read = await follow(flight, reference, {"output": output}, output if isinstance(output, dict) else {})
    flight.action.mark("snapshot", read is not None and read.action.status == "ok")
    return read.action.output if read else None
