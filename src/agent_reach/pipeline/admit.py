"""Everything before the gate, in the order in which a call is checked."""

import time
from contextlib import suppress

from agent_reach.core.jsontext import plain
from agent_reach.pipeline.flight import Flight, Stop
from agent_reach.pipeline.plan import plan_for
from agent_reach.pipeline.stages import arguments, duplicates, gate, name


def identify(flight: Flight) -> None:
    """Name, permission, arguments and scope: the checks that need neither the store nor another system."""
    began = time.perf_counter()
    try:
        name.resolve(flight)
        name.permit(flight)
    except Stop:
        with suppress(ValueError):  # the record shows what was attempted
            flight.action.args = flight.pipeline.secrets.scrub(plain(flight.call.args))
        raise
    arguments.prepare(flight)
    arguments.check_scope(flight)
    flight.claim = duplicates.claim_of(flight)
    flight.action.mark("admit", True, began)


async def clear(flight: Flight) -> bool:
    """The remaining checks, then the gate. True if the call may be sent now, and False if it is `pending`."""
    action, entry = flight.action, flight.entry
    if entry.sender is None:
        return True  # nobody is asked about a call that can only fail
    plan = plan_for(entry, flight.setup.settings)
    if plan.looks_ahead:
        await duplicates.look_ahead(flight)
    for check in plan.checks:
        await check(flight)
    capped = entry.tool.risk == "dangerous" and await gate.over_cap(flight)
    action.gate = "approve" if capped else gate.gate_of(flight)
    if action.gate != "none":
        await gate.hold(flight)
    return action.gate == "none"


def recheck(flight: Flight) -> None:
    """After a yes: the caller is still allowed, and what would be sent is exactly what was previewed."""
    action = flight.action
    changed = Stop("error", flight.setup.say("changed"), stage="recheck", code="tool_changed")
    if flight.entry.execution_hash != action.execution:
        raise changed
    name.permit(flight)
    flight.args = dict(action.args)
    repairs, action.repairs = action.repairs, []
    try:
        arguments.bind(flight)  # again, since a bound secret is not kept in the store
    finally:
        action.repairs = repairs
    arguments.check_scope(flight)
    if flight.pipeline.secrets.scrub(flight.args) != action.args or arguments.validate(flight):
        raise changed
