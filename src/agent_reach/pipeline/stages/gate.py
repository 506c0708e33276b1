"""Whether a person must decide, and the wait for them."""

import time
from contextlib import suppress
from typing import Any

from agent_reach.core.action import Action, warnings_of
from agent_reach.core.caller import OWNER
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.guards import Reference
from agent_reach.core.jsontext import dumps, fingerprint
from agent_reach.core.text import compose, cut
from agent_reach.core.tool import Gate
from agent_reach.pipeline.flight import Flight, Stop
from agent_reach.pipeline.references import follow
from agent_reach.pipeline.stages import consent, intent

MAX_PREVIEW = 4000
#: After the hash of `execution`. A node that predates sealed arguments then refuses the call, rather than send masks.
SEALED = " sealed"


def gate_of(flight: Flight) -> Gate:
    """The gate that the tool and these arguments call for, the cap aside."""
    tool = flight.entry.tool
    if flight.call.reference:
        return "approve" if flight.call.needs_approver else "none"
    for entry in flight.entry.ruling:
        try:
            if entry.tool.approve_when and entry.tool.approve_when.strictly(flight.scope()) is not False:
                return "approve"
        except ExpressionError:
            return "approve"
    if tool.gate == "none" and tool.writes and "guessed_name" in flight.action.flags:
        return "confirm"
    return tool.gate


async def over_cap(flight: Flight) -> bool:
    """Counts a dangerous call against its user, or with none, its agent."""
    caller = flight.call.caller
    cap = flight.setup.settings.approvals.cap
    if flight.call.reference or caller.is_owner:
        return False
    subject = fingerprint(caller.user_name, None if caller.user else caller.agent_name)
    return await flight.pipeline.journal.tally(subject, flight.action.action_id, cap.per_s) > cap.calls


async def hold(flight: Flight) -> None:
    """Stores the call as `pending`."""
    action = flight.action
    setup = flight.setup
    needs_unsealing = bool(set(action.masked_args) - flight.entry.tool.bind.keys())
    if needs_unsealing and not action.sealed:
        raise Stop("error", setup.say("no_key"), stage="gate", code="no_key")
    pending = action.copy()
    pending.status = "pending"
    pending.escalated = True
    pending.expires_at = time.time() + setup.settings.approvals.expire_s
    if needs_unsealing:
        pending.execution = f"{action.execution}{SEALED}"
    pending.preview = preview_of(flight)
    pending.approved_requests = consent.requests_of(flight)
    describe(flight, pending)
    await intent.hand_over(flight, pending)
    flight.action = pending
    flight.stored = "pending"
    notify(flight)


def describe(flight: Flight, pending: Action) -> None:
    """Says who is asked, and about what."""
    say = flight.setup.say
    key = "pending_work" if pending.by_hand else "pending_confirm" if pending.is_for_its_user else "pending_approve"
    waiting = say(key, user=pending.user, preview=pending.preview)
    pending.summary = compose(flight.max_chars, waiting, [*flight.notes, say("pending_tail", id=pending.action_id)])
    pending.mark("gate", gate=pending.gate)


def notify(flight: Flight) -> None:
    """Tells of a call that has begun to wait. The call does not wait for that, or depend on it."""
    if reference := flight.setup.settings.approvals.notify:
        flight.pipeline.background.spawn(_send_notice(flight, reference, flight.action.copy(), flight.masked_scope()))


def preview_of(flight: Flight) -> str:
    tool = flight.entry.tool
    preview = f"{tool.name} {dumps(flight.action.args)}"
    with suppress(ExpressionError):
        if tool.preview and (text := tool.preview.text(flight.masked_scope())):
            preview = " ".join(text.split())  # on one line, so that an argument cannot add a line of its own
    # Its own short secrets are masked by their place, and not where another argument happens to have that word.
    secrets = flight.pipeline.secrets.plus(flight.secrets.of_the_call, short_too=False)
    return cut(secrets.text(preview), MAX_PREVIEW)


async def _send_notice(flight: Flight, reference: Reference, action: Action, scope: dict[str, Any]) -> None:
    with suppress(StoreUnavailable):
        [action] = await flight.pipeline.views.with_earlier_writes(OWNER, [action])
    summary = "\n".join([action.summary, *warnings_of(action.earlier_writes, flight.setup.say)])
    facts = {"action_id": action.action_id, "tool": action.tool, "summary": summary, "gate": action.gate}
    await follow(flight, reference, {**scope, **facts, "preview": action.preview}, facts)
