"""Everything before the gate, in the order in which a call is checked."""

import time
from contextlib import suppress
from typing import Any

from agent_reach.arguments.secret_fields import texts_of
from agent_reach.core.jsontext import plain
from agent_reach.pipeline import secret_arguments
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.guards import plan_for
from agent_reach.pipeline.stages import arguments, consent, duplicates, gate, name


def identify(context: CallContext) -> None:
    """Name, permission, arguments and scope: the checks that need neither the store nor another system."""
    began = time.perf_counter()
    try:
        name.resolve(context)
        name.permit(context)
    except Stop:
        with suppress(ValueError):  # the record shows what was attempted
            secret_arguments.record(context, plain(context.call.args))
            secret_arguments.record_refusal(context)
        raise
    arguments.prepare(context)
    arguments.check_scope(context)
    if context.action.repairs:
        context.notes += arguments.choices(context)
    context.claim = duplicates.claim_of(context)
    context.action.mark("admit", True, began)


async def clear(context: CallContext) -> bool:
    """The remaining checks, then the gate. True if the call may be sent now, and False if it is `pending`."""
    action = context.action
    compiled = context.compiled
    if compiled.sender is None:
        return True  # nobody is asked about a call that can only fail
    plan = plan_for(compiled, context.snapshot.settings)
    if compiled.tool.writes:
        await duplicates.heed_edits(context)
    if plan.looks_ahead:
        await duplicates.look_ahead(context)
    for check in plan.checks:
        await check(context)
    capped = compiled.is_capped and await gate.over_cap(context)
    action.gate = "approve" if capped else gate.gate_of(context)
    if action.masked_args and (compiled.tool.writes or action.gate != "none" or compiled.sender.by_hand):
        secret_arguments.seal(context)
    if action.gate != "none":
        await gate.hold(context)
    return action.gate == "none"


def recheck(context: CallContext) -> None:
    """After a yes: the caller is still allowed, and what would be sent is exactly what was previewed."""
    action = context.action
    changed = Stop("error", context.snapshot.say("changed"), stage="recheck", code="tool_changed")
    if context.compiled.execution_hash != (action.execution or "").removesuffix(gate.SEALED):
        raise changed
    name.permit(context)
    approved = context.args
    context.args = dict(approved)
    repairs = action.repairs
    action.repairs = []
    try:
        arguments.bind(context)  # again, since a bound secret is not kept in the store
    finally:
        action.repairs = repairs
    arguments.check_scope(context)
    if _masked(context, context.args) not in (action.args, _masked(context, approved)) or arguments.validate(context):
        raise changed
    if not action.masked_args:  # it may have been stored with its secrets in clear, and its reply may echo them
        _, found = secret_arguments.concealed(approved, context.compiled, context.snapshot)
        context.secrets = context.secrets.plus(texts_of(found))
    context.notes += arguments.choices(context)


def check_consent(context: CallContext) -> None:
    """After a yes and the look-ups: the request carries what it did when the person was asked."""
    action = context.action
    if action.approved_requests is not None:
        is_covered = consent.covers(context)
    else:  # it was stored without that hash, so its preview is all that tells what it carried
        is_covered = gate.preview_of(context) == action.preview or consent.preview_covers(context)
    if not is_covered:
        raise Stop("error", context.snapshot.say("request_changed"), stage="recheck", code="request_changed")


def _masked(context: CallContext, args: dict[str, Any]) -> Any:
    """A bound secret may be replaced while a call waits."""
    return context.secrets.scrub(secret_arguments.concealed(args, context.compiled, context.snapshot)[0])
