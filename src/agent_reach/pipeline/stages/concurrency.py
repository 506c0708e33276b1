"""Caps a tool's calls in flight."""

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.reply import NotSent, Reply
from agent_reach.pipeline.context import CallContext, Send


def guard(compiled: CompiledTool, proceed: Send) -> Send:
    name = compiled.tool.full_name
    limit = compiled.tool.max_concurrency
    if limit is None:
        return proceed

    async def send(context: CallContext) -> Reply:
        limits = context.runtime.limits
        holder = context.action.action_id
        if not await limits.enter(name, limit, holder, context.longest_s(compiled)):
            raise NotSent("at_capacity", context.snapshot.say("at_capacity", limit=limit), busy=True, retry_after=1)
        try:
            return await proceed(context)
        finally:
            await limits.leave(name, holder)

    return send
