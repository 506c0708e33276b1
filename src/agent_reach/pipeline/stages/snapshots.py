"""Records a read before and after a write."""

from contextlib import suppress
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.guards import Reference
from agent_reach.core.reply import Reply, Unanswered
from agent_reach.pipeline.context import CallContext, Send
from agent_reach.pipeline.references import follow
from agent_reach.results.masking import hidden_texts


def guard(compiled: CompiledTool, proceed: Send) -> Send:
    reference = compiled.tool.snapshot
    if reference is None:
        return proceed

    async def send(context: CallContext) -> Reply:
        action = context.action
        action.snapshots = snapshots = {"before": await _take(context, reference, None), "after": None}
        action.snapshot_tool = reference.tool
        try:
            reply = await proceed(context)
        except Unanswered:  # which is when a person most needs it
            snapshots["after"] = await _take(context, reference, None)
            raise
        output = None
        with suppress(RecursionError):  # the read's arguments are stored, so it must know which of them are secrets
            masked, _ = compiled.shaper.mask(reply, context.masking())
            context.secrets = context.secrets.plus(hidden_texts(masked, reply.data))
            output = compiled.shaper.unmasked(reply)
        snapshots["after"] = await _take(context, reference, output)
        return reply

    return send


async def _take(context: CallContext, reference: Reference, output: Any) -> Any:
    """A snapshot that fails is null, and never stops the write."""
    read = await follow(context, reference, {"output": output}, output if isinstance(output, dict) else {})
    context.action.mark("snapshot", read is not None and read.action.status == "ok")
    return read.action.output if read else None
