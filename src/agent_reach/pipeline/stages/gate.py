"""Whether a person must decide, and the wait for them."""

import time
from contextlib import suppress

from agent_reach.core.action import Action
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import dumps, fingerprint
from agent_reach.core.tool import Gate
from agent_reach.pipeline.flight import Flight, Repeat, Stop
from agent_reach.pipeline.references import follow
from agent_reach.results.text import compose, cut
from agent_reach.store.claims import NO_CLAIM

MAX_PREVIEW = 4000


def gate_of(flight: Flight) -> Gate:
    """The gate that the tool and these arguments call for, the cap aside."""
    tool = flight.entry.tool
    if flight.call.reference:
        return "approve" if flight.call.needs_approver else "none"
    if tool.approve_when:
        try:
            if tool.approve_when.strictly(flight.scope()) is not False:
                return "approve"
        except ExpressionError:
            return "approve"
    if tool.gate == "none" and tool.writes and "guessed_name" in flight.action.flags:
        return "confirm"
    return tool.gate


async def over_cap(flight: Flight) -> bool:
    """Counts a dangerous call against its user, or with none, its agent."""
    caller, cap = flight.call.caller, flight.setup.settings.approvals.cap
    if flight.call.reference or caller.is_owner:
        return False
    subject = fingerprint(caller.user_name, None if caller.user else caller.agent_name)
    return await flight.pipeline.journal.tally(subject, flight.action.action_id, cap.per_s) > cap.calls


async def hold(flight: Flight) -> None:
    """Stores the call as `pending`."""
    action, entry, setup, pipeline = flight.action, flight.entry, flight.setup, flight.pipeline
    if any(action.args.get(name) != value for name, value in flight.args.items() if name not in entry.tool.bind):
        raise Stop("param_error", setup.say("holds_secret"), stage="gate")
    pending = action.copy()
    pending.status, pending.escalated = "pending", True
    pending.expires_at = time.time() + setup.settings.approvals.expire_s
    pending.preview = cut(pipeline.secrets.text(_preview(flight)), MAX_PREVIEW)
    describe(flight, pending)
    if twin := await pipeline.journal.begin(pending, flight.claim or NO_CLAIM):
        raise Repeat(twin)
    flight.action, flight.stored = pending, "pending"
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
    action = flight.action
    if reference := flight.setup.settings.approvals.notify:
        facts = {"action_id": action.action_id, "tool": action.tool, "summary": action.summary, "gate": action.gate}
        seen = {**facts, "args": action.args, "preview": action.preview}
        flight.pipeline.background.spawn(follow(flight, reference, seen, facts))


def _preview(flight: Flight) -> str:
    tool = flight.entry.tool
    with suppress(ExpressionError):
        if tool.preview and (text := tool.preview.text(flight.scope())):
            return " ".join(text.split())  # on one line, so that an argument cannot add a line of its own
    return f"{tool.name} {dumps(flight.action.args)}"
