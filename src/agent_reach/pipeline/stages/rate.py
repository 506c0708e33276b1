"""A token bucket for each tool. Every try takes a token, so retries stay within the rate too."""

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.reply import NotSent, Reply
from agent_reach.pipeline.context import CallContext, Send


def guard(compiled: CompiledTool, proceed: Send) -> Send:
    async def send(context: CallContext) -> Reply:
        if wait := await take(context, compiled):
            raise NotSent("rate_limited", context.snapshot.say("rate_limited"), busy=True, retry_after=wait)
        try:
            return await proceed(context)
        except NotSent as failure:
            rate = compiled.tool.rate or context.snapshot.settings.limiter.rate
            if rate and failure.busy:  # a later guard's doing
                await context.runtime.limits.return_token(compiled.tool.full_name, rate)
            raise

    return send


async def take(context: CallContext, compiled: CompiledTool) -> float:
    """0 if the tool may be tried now, or else the seconds until it may."""
    rate = compiled.tool.rate or context.snapshot.settings.limiter.rate
    return (
        await context.runtime.limits.take_token(compiled.tool.full_name, rate) if rate and not compiled.builtin else 0
    )
