"""Each tool's stages, put together once, so that a call pays only for the keys that its tool uses."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary, proxy

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.config.settings import Settings
from agent_reach.pipeline.context import Check, Send
from agent_reach.pipeline.stages import (
    attempts,
    breaker,
    cache,
    concurrency,
    evidence,
    exists,
    fallback,
    lock,
    rate,
    snapshots,
)


@dataclass(frozen=True, slots=True)
class Plan:
    #: Between the duplicates and the gate.
    checks: tuple[Check, ...]
    #: Whether a stage could refuse a repeat or spend something on it, so that twins must be looked for first.
    looks_ahead: bool
    #: The sending, inside the guards of the tool's own system.
    guarded: Send
    #: That, inside the cache and the fallbacks.
    send: Send


_plans: WeakKeyDictionary[CompiledTool, tuple[bool, Plan]] = WeakKeyDictionary()


def plan_for(compiled: CompiledTool, settings: Settings) -> Plan:
    limited = settings.limiter.per_connector_qps is not None
    found = _plans.get(compiled)
    if found is None or found[0] != limited:  # an entry may outlive a reading of the configuration
        found = _plans[compiled] = (
            limited,
            _compile(proxy(compiled), limited),
        )  # a plan that held its key would never go
    return found[1]


def _compile(compiled: CompiledTool, limited: bool) -> Plan:
    tool = compiled.tool
    checks: list[Check] = [evidence.check] if tool.after or tool.grounded else []
    checks += [exists.check] if tool.exists else []
    guarded = plain = attempts.sending(compiled)
    if compiled.builtin or compiled.sender is None:
        return Plan((), False, plain, plain)
    for stage in (snapshots, lock, concurrency, *([rate] if tool.rate or limited else [])):  # from the inside out
        guarded = stage.guard(compiled, guarded)
    looks_ahead = bool(checks or tool.stale_accept) or guarded is not plain or compiled.is_capped
    guarded = breaker.guard(compiled, guarded)
    return Plan(tuple(checks), looks_ahead, guarded, cache.guard(compiled, fallback.guard(compiled, guarded, plan_for)))
