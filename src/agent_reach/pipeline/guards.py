"""The stages that wrap sending. They are put together once a tool, so a call pays only for those that it uses."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary, proxy

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.pipeline import fallback
from agent_reach.pipeline.context import CallContext, Send
from agent_reach.pipeline.stages import attempts, breaker, cache, concurrency, lock, rate, share, snapshots


@dataclass(frozen=True, slots=True)
class Guards:
    """A tool's send function, wrapped in its stages.

    From the outside in: cache, fallbacks, circuit breaker, rate limit, the caller's share, concurrency cap, lock,
    snapshots, attempts.
    """

    send: Send
    #: From the circuit breaker in. This is how the tool is called as another one's fallback.
    send_directly: Send
    #: Whether it was built under a rate limit for all tools, which an edit can change without replacing the tool.
    has_default_rate: bool


_built: WeakKeyDictionary[CompiledTool, Guards] = WeakKeyDictionary()


def guards_for(context: CallContext) -> Guards:
    compiled = context.compiled
    has_default_rate = context.snapshot.settings.limiter.per_connector_qps is not None
    guards = _built.get(compiled)
    if guards is None or guards.has_default_rate != has_default_rate:
        guards = _build(proxy(compiled), has_default_rate)  # a value that held its key would never be freed
        _built[compiled] = guards
    return guards


def _build(compiled: CompiledTool, has_default_rate: bool) -> Guards:
    """From the inside out. A `guard` whose keys the tool does not use gives `send` back as it is."""
    send = attempts.sending(compiled)
    if compiled.builtin or compiled.sender is None:
        return Guards(send, send, has_default_rate)
    send = snapshots.guard(compiled, send)
    send = lock.guard(compiled, send)
    send = concurrency.guard(compiled, send)
    send = share.guard(compiled, send)
    if compiled.tool.rate or has_default_rate:
        send = rate.guard(compiled, send)
    send_directly = breaker.guard(compiled, send)
    send = fallback.guard(compiled, send_directly, lambda context: guards_for(context).send_directly(context))
    return Guards(cache.guard(compiled, send), send_directly, has_default_rate)
