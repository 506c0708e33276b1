"""Everything before the gate, in the order in which a call is checked."""

import time
from contextlib import suppress
from typing import Any

from agent_reach.arguments.secret_fields import texts_of
from agent_reach.core.jsontext import plain
from agent_reach.pipeline import secret_arguments
from agent_reach.pipeline.flight import Flight, Stop
from agent_reach.pipeline.plan import plan_for
from agent_reach.pipeline.stages import arguments, consent, duplicates, gate, name


def identify(flight: Flight) -> None:
    """Name, permission, arguments and scope: the checks that need neither the store nor another system."""
    began = time.perf_counter()
    try:
        name.resolve(flight)
        name.permit(flight)
    except Stop:
        with suppress(ValueError):  # the record shows what was attempted
            secret_arguments.record(flight, plain(flight.call.args))
            secret_arguments.record_refusal(flight)
        raise
    arguments.prepare(flight)
    arguments.check_scope(flight)
    if flight.action.repairs:
        flight.notes += arguments.choices(flight)
    flight.claim = duplicates.claim_of(flight)
    flight.action.mark("admit", True, began)


async def clear(flight: Flight) -> bool:
    """The remaining checks, then the gate. True if the call may be sent now, and False if it is `pending`."""
    action = flight.action
    entry = flight.entry
    if entry.sender is None:
        return True  # nobody is asked about a call that can only fail
    plan = plan_for(entry, flight.setup.settings)
    if entry.tool.writes:
        await duplicates.heed_edits(flight)
    if plan.looks_ahead:
        await duplicates.look_ahead(flight)
    for check in plan.checks:
        await check(flight)
    capped = entry.is_capped and await gate.over_cap(flight)
    action.gate = "approve" if capped else gate.gate_of(flight)
    if action.masked_args and (entry.tool.writes or action.gate != "none" or entry.sender.by_hand):
        secret_arguments.seal(flight)
    if action.gate != "none":
        await gate.hold(flight)
    return action.gate == "none"


def recheck(flight: Flight) -> None:
    """After a yes: the caller is still allowed, and what would be sent is exactly what was previewed."""
    action = flight.action
    changed = Stop("error", flight.setup.say("changed"), stage="recheck", code="tool_changed")
    if flight.entry.execution_hash != (action.execution or "").removesuffix(gate.SEALED):
        raise changed
    name.permit(flight)
    approved = flight.args
    flight.args = dict(approved)
    repairs = action.repairs
    action.repairs = []
    try:
        arguments.bind(flight)  # again, since a bound secret is not kept in the store
    finally:
        action.repairs = repairs
    arguments.check_scope(flight)
    if _masked(flight, flight.args) not in (action.args, _masked(flight, approved)) or arguments.validate(flight):
        raise changed
    if not action.masked_args:  # it may have been stored with its secrets in clear, and its reply may echo them
        _, found = secret_arguments.concealed(approved, flight.entry, flight.setup)
        flight.secrets = flight.secrets.plus(texts_of(found))
    flight.notes += arguments.choices(flight)


def check_consent(flight: Flight) -> None:
    """After a yes and the look-ups: the request carries what it did when the person was asked."""
    action = flight.action
    if action.approved_requests is not None:
        is_covered = consent.covers(flight)
    else:  # it was stored without that hash, so its preview is all that tells what it carried
        is_covered = gate.preview_of(flight) == action.preview or consent.preview_covers(flight)
    if not is_covered:
        raise Stop("error", flight.setup.say("request_changed"), stage="recheck", code="request_changed")


def _masked(flight: Flight, args: dict[str, Any]) -> Any:
    """A bound secret may be replaced while a call waits."""
    return flight.secrets.scrub(secret_arguments.concealed(args, flight.entry, flight.setup)[0])
