"""Each tool's stages, put together once, so that a call pays only for the keys that its tool uses."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary, proxy

from agent_reach.catalog.entry import Entry
from agent_reach.config.settings import Settings
from agent_reach.pipeline.flight import Check, Send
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
    snapshot,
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


_plans: WeakKeyDictionary[Entry, tuple[bool, Plan]] = WeakKeyDictionary()


def plan_for(entry: Entry, settings: Settings) -> Plan:
    limited = settings.limiter.per_connector_qps is not None
    found = _plans.get(entry)
    if found is None or found[0] != limited:  # an entry may outlive a reading of the configuration
        found = _plans[entry] = limited, _compile(proxy(entry), limited)  # a plan that held its key would never go
    return found[1]


def _compile(entry: Entry, limited: bool) -> Plan:
    tool = entry.tool
    checks: list[Check] = [evidence.check] if tool.after or tool.grounded else []
    checks += [exists.check] if tool.exists else []
    guarded = plain = attempts.sending(entry)
    if entry.builtin or entry.sender is None:
        return Plan((), False, plain, plain)
    for stage in (snapshot, lock, concurrency, *([rate] if tool.rate or limited else [])):  # from the inside out
        guarded = stage.guard(entry, guarded)
    looks_ahead = bool(checks or tool.stale_accept) or guarded is not plain or entry.is_capped
    guarded = breaker.guard(entry, guarded)
    return Plan(tuple(checks), looks_ahead, guarded, cache.guard(entry, fallback.guard(entry, guarded, plan_for)))
