"""Each tool's stages, put together once, so that a call pays only for the keys that its tool uses."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary, proxy

from agent_reach.catalog.entry import Entry
from agent_reach.pipeline.flight import Check, Send
from agent_reach.pipeline.stages import attempts, duplicates


@dataclass(frozen=True, slots=True)
class Plan:
    #: Between the scope and the gate.
    checks: tuple[Check, ...]
    send: Send


_plans: WeakKeyDictionary[Entry, Plan] = WeakKeyDictionary()


def plan_for(entry: Entry) -> Plan:
    plan = _plans.get(entry)
    if plan is None:
        plan = _plans[entry] = _compile(proxy(entry))  # a plan that held its own key would never be freed
    return plan


def _compile(entry: Entry) -> Plan:
    checks: list[Check] = []
    if entry.tool.risk == "dangerous":  # a repeat must not count against the cap
        checks.append(duplicates.look_ahead)
    return Plan(tuple(checks), attempts.sending(entry))
