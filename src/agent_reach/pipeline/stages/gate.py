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
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.references import follow
from agent_reach.pipeline.stages import consent, intent

MAX_PREVIEW = 4000
#: After the hash of `execution`. A node that predates sealed arguments then refuses the call, rather than send masks.
SEALED = " sealed"


def gate_of(context: CallContext) -> Gate:
    """The gate that the tool and these arguments call for, the cap aside."""
    tool = context.compiled.tool
    if context.call.reference:
        return "approve" if context.call.needs_approver else "none"
    for compiled in context.compiled.ruling:
        try:
            if compiled.tool.approve_when and compiled.tool.approve_when.strictly(context.scope()) is not False:
                return "approve"
        except ExpressionError:
            return "approve"
    if tool.gate == "none" and tool.writes and "guessed_name" in context.action.flags:
        return "confirm"
    return tool.gate


async def over_cap(context: CallContext) -> bool:
    """Counts a dangerous call against its user, or with none, its agent."""
    caller = context.call.caller
    cap = context.snapshot.settings.approvals.cap
    if context.call.reference or caller.is_owner:
        return False
    subject = fingerprint(caller.user_name, None if caller.user else caller.agent_name)
    return await context.pipeline.journal.tally(subject, context.action.action_id, cap.per_s) > cap.calls


async def hold(context: CallContext) -> None:
    """Stores the call as `pending`."""
    action = context.action
    snapshot = context.snapshot
    needs_unsealing = bool(set(action.masked_args) - context.compiled.tool.bind.keys())
    if needs_unsealing and not action.sealed:
        raise Stop("error", snapshot.say("no_key"), stage="gate", code="no_key")
    pending = action.copy()
    pending.status = "pending"
    pending.escalated = True
    pending.expires_at = time.time() + snapshot.settings.approvals.expire_s
    if needs_unsealing:
        pending.execution = f"{action.execution}{SEALED}"
    pending.preview = preview_of(context)
    pending.approved_requests = consent.requests_of(context)
    describe(context, pending)
    await intent.hand_over(context, pending)
    context.action = pending
    context.stored = "pending"
    notify(context)


def describe(context: CallContext, pending: Action) -> None:
    """Says who is asked, and about what."""
    say = context.snapshot.say
    key = "pending_work" if pending.by_hand else "pending_confirm" if pending.is_for_its_user else "pending_approve"
    waiting = say(key, user=pending.user, preview=pending.preview)
    pending.summary = compose(context.max_chars, waiting, [*context.notes, say("pending_tail", id=pending.action_id)])
    pending.mark("gate", gate=pending.gate)


def notify(context: CallContext) -> None:
    """Tells of a call that has begun to wait. The call does not wait for that, or depend on it."""
    if reference := context.snapshot.settings.approvals.notify:
        context.pipeline.background.spawn(
            _send_notice(context, reference, context.action.copy(), context.masked_scope())
        )


def preview_of(context: CallContext) -> str:
    tool = context.compiled.tool
    preview = f"{tool.name} {dumps(context.action.args)}"
    with suppress(ExpressionError):
        if tool.preview and (text := tool.preview.text(context.masked_scope())):
            preview = " ".join(text.split())  # on one line, so that an argument cannot add a line of its own
    # Its own short secrets are masked by their place, and not where another argument happens to have that word.
    secrets = context.pipeline.secrets.plus(context.secrets.of_the_call, short_too=False)
    return cut(secrets.text(preview), MAX_PREVIEW)


async def _send_notice(context: CallContext, reference: Reference, action: Action, scope: dict[str, Any]) -> None:
    with suppress(StoreUnavailable):
        [action] = await context.pipeline.views.with_earlier_writes(OWNER, [action])
    summary = "\n".join([action.summary, *warnings_of(action.earlier_writes, context.snapshot.say)])
    facts = {"action_id": action.action_id, "tool": action.tool, "summary": summary, "gate": action.gate}
    await follow(context, reference, {**scope, **facts, "preview": action.preview}, facts)
