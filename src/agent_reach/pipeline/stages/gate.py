"""The gate: whether a person must say yes before a call is sent, and storing it as `pending` until they do."""

import shlex
import time
from contextlib import suppress
from functools import partial
from typing import Any

from agent_reach.auth import rights, visibility
from agent_reach.core.action import UNACCEPTED, Action, reasons_of, warnings_of
from agent_reach.core.caller import OWNER, Caller
from agent_reach.core.errors import Conflict, Forbidden, StoreUnavailable
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.guards import Reference
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.messages import Translator
from agent_reach.core.tool import GATES, RISKS, Gate
from agent_reach.pipeline import earlier_writes, record, secret_arguments
from agent_reach.pipeline.context import CallContext, HandedOver, Stop
from agent_reach.pipeline.references import follow
from agent_reach.pipeline.stages import consent, duplicates, intent, interaction
from agent_reach.pipeline.stages.preview import preview_of
from agent_reach.store import transitions
from agent_reach.store.pending import MAX_PENDING, MAX_PENDING_OF_AGENT, TooManyPending


async def hold_if_needed(context: CallContext) -> None:
    """For a new call. Raises HandedOver if it now waits for a person."""
    action = context.action
    compiled = context.compiled
    # A look-up, a snapshot or a notice cannot wait for a person. A task's undo can.
    if compiled.is_unaccepted and context.call.reference and action.step_of is None:
        raise unaccepted(context, compiled.tool.name)
    is_over_cap = compiled.is_capped and await _count_against_cap(context)
    if compiled.is_unaccepted:
        _flag_unaccepted(context, "approve" if is_over_cap or context.call.needs_approver else context.raised_gate)
    action.gate = "approve" if is_over_cap else _needed_gate(context)
    is_by_hand = compiled.sender is not None and compiled.sender.by_hand
    if compiled.tool.writes or action.gate != "none" or is_by_hand:  # a person may come to look at it
        action.script = context.call.script
        secret_arguments.seal(context)
    if action.gate != "none":
        await hold(context)
        raise HandedOver


async def escalate_if_stricter(context: CallContext) -> None:
    """Keeps the call `pending` unless this yes is enough.

    Raises Forbidden if it now needs an approver and this person is not one, and Conflict if they have yet to be told
    that its tool has changed.
    """
    action = context.action
    person = context.approver
    assert person is not None
    is_news = _tell_of_change(context, person)
    has_risen = action.gate != "approve" and _needed_gate(context) == "approve"
    if has_risen:
        action.gate = "approve"
        action.approver_roles = visibility.approver_roles(context.runtime.snapshot.registry.index, action)
    if is_news or (has_risen and not rights.may_approve(person, action, action.approver_roles)):
        action.decision = None
        await keep_waiting(context)
        if has_risen:
            notify(context)
        say = context.snapshot.say
        require_approver(person, action, visibility.approver_roles(context.snapshot.registry.index, action), say)
        raise Conflict(say("unaccepted_since", tool=action.tool))


def require_approver(person: Caller, action: Action, approver_roles: tuple[str, ...], say: Translator) -> None:
    """Raises Forbidden unless the person may say yes. For a tool that is not accepted, it names the other way out."""
    try:
        rights.require_decider(person, action, approver_roles, approve=True)
    except Forbidden as error:
        if UNACCEPTED not in action.flags:
            raise
        raise Forbidden(f"{error}. {_why_held(action, say)}") from None


def gate_once_accepted(context: CallContext) -> Gate | None:
    """For a call that waits for its tool: its usual gate, if a version that it was meant for is now accepted.

    That is `confirm` at least, since accepting a definition is no yes to a call that was made some time ago.
    """
    action = context.action
    if UNACCEPTED not in action.flags or not context.has_tool or context.compiled.is_unaccepted:
        return None
    if context.compiled.served_version not in (action.made_against, action.held_for):
        return None
    return max(_configured_gate(context), action.least_gate or "approve", "confirm", key=GATES.index)


def return_to(action: Action, gate: Gate) -> None:
    """The call no longer waits for its tool."""
    action.flags.remove(UNACCEPTED)
    action.gate = gate


async def keep_waiting(context: CallContext) -> None:
    """Stores a pending call's new gate and summary. Raises Conflict if it has been decided meanwhile."""
    describe(context, context.action)
    await record.commit_decision(context, transitions.PASS_ON)


def refuse_if_stricter(context: CallContext) -> None:
    """A fallback cannot ask anyone, so it may need no more than the gate that the call has passed."""
    failed_tool = context.failed_tool
    assert failed_tool is not None
    if context.compiled.is_unaccepted:  # whoever said yes was not told of this tool's change
        raise unaccepted(context, context.compiled.tool.name)
    needed = _needed_gate(context)
    # A yes from one tool's approvers does not count for a tool that has others.
    asked = set(failed_tool.permission.approver_roles)
    has_other_approvers = needed == "approve" and not asked <= set(context.compiled.tool.permission.approver_roles)
    if has_other_approvers or GATES.index(needed) > GATES.index(context.action.gate):
        raise Stop("denied", context.snapshot.say("fallback_gated"), stage="gate")


def note_only(context: CallContext) -> None:
    """A replay reports the gate, and asks nobody."""
    context.action.gate = _needed_gate(context)


async def hold(context: CallContext) -> None:
    """Stores the call as `pending`."""
    action = context.action
    snapshot = context.snapshot
    needs_unsealing = bool(set(action.masked_args) - context.compiled.tool.bind.keys())
    if needs_unsealing and not action.sealed:
        raise Stop("error", snapshot.say("no_key"), stage="gate", code="no_key")
    pending = action.copy()
    pending.kept = await interaction.keep_for_later(context)
    pending.status = "pending"
    pending.escalated = True
    pending.expires_at = time.time() + snapshot.settings.approvals.expire_s
    if needs_unsealing:
        pending.execution = f"{action.execution}{consent.SEALED}"
    pending.made_against = context.compiled.served_version
    pending.preview = preview_of(context)
    pending.approved_requests = consent.requests_of(context)
    describe(context, pending)
    await _store_if_it_fits(context, pending)
    context.action = pending
    context.stored = "pending"
    notify(context)


def describe(context: CallContext, pending: Action) -> None:
    """Gives a pending action the summary that says who is asked, about what, and why if a user's check says so."""
    say = context.snapshot.say
    if pending.by_hand:
        key = "pending_work"
    elif pending.is_for_its_user:
        key = "pending_confirm"
    else:
        key = "pending_approve"
    waiting = say(key, user=pending.user, preview=pending.preview)
    reasons = [] if pending.by_hand else reasons_of(pending, say)
    if UNACCEPTED in pending.flags:
        reasons.append(_why_held(pending, say))
    pending.url = context.snapshot.settings.server.page_of_call(pending.action_id)
    notes = [*reasons, *context.notes, with_link(context, say("pending_tail", id=pending.action_id), pending.url)]
    pending.summary = context.compose(waiting, notes)
    pending.mark("gate", gate=pending.gate)


def with_link(context: CallContext, tail: str, url: str | None) -> str:
    """A pending call's last line, which is the last to be cut, with the address of its page if that fits whole."""
    say = context.snapshot.say
    link = say("pending_link", url=url)
    endings = (f"{link}\n{each}" for each in (tail, say("pending_tail_short")))
    room = context.max_chars - len(context.opening)
    return next((each for each in endings if url and len(each) <= room), tail)


def notify(context: CallContext) -> None:
    """Sends `approvals.notify` for a call that has begun to wait. The call does not wait for that, or depend on it."""
    reference = context.snapshot.settings.approvals.notify
    if reference:
        notice = _send_notice(context, reference, context.action.copy(), context.masked_scope())
        context.runtime.background.spawn(notice)


def unaccepted(context: CallContext, tool: str, stage: str = "gate") -> Stop:
    """The refusal of a call that needs this tool, and cannot wait until it is accepted."""
    return Stop("denied", context.snapshot.say("unaccepted_refused", tool=tool), stage=stage, code="tool_changed")


async def _store_if_it_fits(context: CallContext, pending: Action) -> None:
    """A task's step always fits. A task waits for one step at a time, and open tasks have a limit of their own."""
    store = partial(intent.store_waiting_call, context, pending)
    if pending.step_of or context.call.caller.is_owner:
        await store()
        return
    try:
        await context.runtime.pending_limit.admit(pending, store)
    except TooManyPending:
        await duplicates.raise_if_duplicate(context)
        say = context.snapshot.say
        reason = say("too_many_pending", limit=MAX_PENDING, of_agent=MAX_PENDING_OF_AGENT)
        raise Stop("busy", reason, stage="gate", code="at_capacity", advice=say("too_many_pending_tail")) from None


def _why_held(action: Action, say: Translator) -> str:
    """It names a command to copy, and the tool's server chose the name."""
    return say("unaccepted_waits", tool=shlex.quote(action.tool))


def _flag_unaccepted(context: CallContext, least_gate: Gate) -> None:
    action = context.action
    action.held_for = context.compiled.served_version
    if UNACCEPTED not in action.flags:
        action.flags.append(UNACCEPTED)
        action.least_gate = least_gate


def _tell_of_change(context: CallContext, person: Caller) -> bool:
    """Notes on a waiting call that its tool has changed. True if this person may not have known that."""
    action = context.action
    compiled = context.compiled
    if not compiled.is_unaccepted:
        return False
    name = person.user_name or ""
    if UNACCEPTED not in action.flags or action.held_for != compiled.served_version:
        _flag_unaccepted(context, action.gate)
        action.risk = max(action.risk or "read", compiled.tool.risk, key=RISKS.index)
        # Approvers who are only now asked read it in the summary. Those who were asked before may not look again.
        action.told = (name,) if action.gate == "approve" else ()
        return True
    if action.told and name not in action.told:
        action.told += (name,)
        return True
    return False


def _needed_gate(context: CallContext) -> Gate:
    """The stricter of the configured gate and the one that the users' checks raised, the cap aside."""
    return max(_configured_gate(context), context.raised_gate, key=GATES.index)


def _configured_gate(context: CallContext) -> Gate:
    tool = context.compiled.tool
    if context.compiled.is_unaccepted:
        return "approve"
    if context.call.reference:
        return "approve" if context.call.needs_approver else "none"
    for compiled in context.compiled.ruling:
        try:
            if compiled.tool.approve_when and compiled.tool.approve_when.strictly(context.scope()) is not False:
                return "approve"
        except ExpressionError:
            return "approve"
    if tool.gate == "none" and tool.writes and "guessed_name" in context.action.flags and not context.compiled.builtin:
        return "confirm"
    return tool.gate


async def _count_against_cap(context: CallContext) -> bool:
    """Counts a dangerous call against its user, or with none, its agent. True if that is over the cap."""
    caller = context.call.caller
    cap = context.snapshot.settings.approvals.cap
    if context.call.reference or caller.is_owner:
        return False
    subject = fingerprint(caller.user_name, None if caller.user else caller.agent_name)
    return await context.runtime.journal.tally(subject, context.action.action_id, cap.per_s) > cap.calls


async def _send_notice(context: CallContext, reference: Reference, action: Action, scope: dict[str, Any]) -> None:
    with suppress(StoreUnavailable):
        [action] = await earlier_writes.attach(context.runtime, OWNER, [action])
    summary = "\n".join([action.summary, *warnings_of(action.earlier_writes, context.snapshot.say)])
    facts = {"action_id": action.action_id, "tool": action.tool, "summary": summary, "gate": action.gate}
    if action.url:
        facts["url"] = action.url
    await follow(context, reference, {**scope, **facts, "preview": action.preview}, facts)
