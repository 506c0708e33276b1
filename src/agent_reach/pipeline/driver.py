"""Drives a call through the pipeline: admission (`admit.py`), sending (`run.py`) and the record (`record.py`).

A new call enters at `call` or `execute`, and one that a person has approved at `execute_approved`. Both are sent by
`_admit_and_run`.
"""

import logging
import time

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.action import Action
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller, ExternalUser
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.ids import new_id, new_trace_id
from agent_reach.pipeline import admit, disclosure, outcome, record, run
from agent_reach.pipeline.check_runner import checks_seen_by
from agent_reach.pipeline.context import CallContext, DuplicateCall, HandedOver, Stop, Unconfirmed
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.stages import accounts, duplicates
from agent_reach.store.backend import CAME_IN_AT
from agent_reach.store.claims import EarlierCall
from agent_reach.store.sessions import session_id

log = logging.getLogger("agent_reach")


async def call(runtime: Runtime, call: Call) -> Action:
    """Runs a new call, and gives its action as its caller may see it."""
    context = await execute(runtime, call)
    if context.action.reveals:
        return await disclosure.with_secrets(runtime, call.caller, context.action, context.revealed)
    return context.action


async def execute(runtime: Runtime, call: Call, document: CompiledTool | None = None) -> CallContext:
    """As `call`, for those that also need the whole output. `document` stands for a resource or a prompt."""
    CAME_IN_AT.set(time.monotonic())
    cohort = runtime.cohorts.join()
    await cohort.keep_step()
    context = CallContext(runtime, runtime.snapshot, call, new_action(runtime, call), cohort=cohort)
    if document:
        context.compiled = document
        context.is_document = True
        context.action.session_key = None  # it is no evidence that a tool of the same name was called
    began = time.perf_counter()
    if_unknown = await accounts.list_for_caller(context) if context.snapshot.has_per_user_credentials else None
    try:
        await admit.check_request(context)
    except Stop as stop:
        outcome.stop(context, if_unknown if if_unknown and stop.status == "unknown_tool" else stop)
        if not _refuse_if_unauditable(context):
            await record.finish(context)
        return context
    context.action.mark("admit", True, began)
    if _refuse_if_unauditable(context):
        return context
    if context.claim is None:
        await _execute_new(context)
    else:  # a caller who hangs up does not abandon a write
        await runtime.background.shielded(_execute_new(context))
    await cohort.keep_step()
    return context


async def execute_approved(context: CallContext, approver: Caller) -> None:
    """Admits a stored call again after a yes, and sends it. If this raises, this process has sent nothing."""
    context.phase = "approved"
    context.approver = approver
    try:
        await _admit_and_run(context)
    except HandedOver:
        return
    await record.finish(context)


async def _execute_new(context: CallContext) -> None:
    """Runs a new call, and handles a duplicate, a wait for a person or a task, and a store that is down."""
    runtime = context.runtime
    try:
        await _admit_and_run(context)
    except DuplicateCall as duplicate:
        context.release_waiters()
        await _answer_duplicate(context, duplicate.earlier)
        return
    except HandedOver:
        if not context.action.task_id:  # a task announces its own call
            runtime.announce(context.action)
        return
    except Unconfirmed:
        record.leave_in_doubt(context)
        return
    except StoreUnavailable as error:
        _refuse_unrecorded(context, error)
    finally:
        context.release_waiters()
    await record.finish(context)


async def _admit_and_run(context: CallContext) -> None:
    """Gives the action its outcome: a refusal by one of the checks, or what came of sending it."""
    in_flight = context.runtime.in_flight
    action_id = context.action.action_id
    in_flight.add(action_id)
    try:
        if context.phase == "first":  # `execute` has run `admit.check_request`
            await admit.check_and_gate(context)
        else:
            await admit.admit(context)
        await context.cohort.keep_step()
        await run.run(context)
    except Stop as stop:
        outcome.stop(context, stop)
    finally:
        in_flight.discard(action_id)


async def _answer_duplicate(context: CallContext, earlier: EarlierCall) -> None:
    if earlier.kind == "key_reused":
        outcome.stop(context, Stop("param_error", context.snapshot.say("key_reused"), stage="duplicates"))
        await record.finish(context)
        return
    if checks_seen_by(context.action):  # they allowed it, and must hear that it came to nothing
        outcome.stop(context, Stop("error", context.snapshot.say("duplicate"), stage="duplicates", code="duplicate"))
        context.runtime.tell_checks(context.action)
    context.action = await duplicates.answer(context, earlier)
    context.shaped.output = context.action.output
    context.shaped.unmasked = context.action.output
    context.runtime.announce(context.action)


def new_action(runtime: Runtime, call: Call) -> Action:
    now = time.time()
    caller = call.caller
    tool, trace_id, session, reason = runtime.secrets.scrub([call.tool, call.trace_id, call.session, call.reason])
    watched = runtime.snapshot.registry.index.watches_sessions
    return Action(
        action_id=new_id("act"),
        trace_id=trace_id or new_trace_id(),
        tool=tool,
        status="error",
        user=caller.user_name,
        agent=caller.agent_name,
        external=isinstance(caller.user, ExternalUser),
        client=caller.client,
        roles=caller.signed_in_roles,
        session=session or None,
        reason=reason,
        session_key=session_id(caller, session) if watched else None,
        origin=call.origin,
        reference=call.reference,
        traceparent=call.traceparent,
        created_at=now,
        updated_at=now,
    )


def _refuse_if_unauditable(context: CallContext) -> bool:
    """While the store is down and the buffer of audit records is full, a call that needs one is refused."""
    if not (context.runtime.journal.buffer.is_full_of_audit and context.action.is_audited):
        return False
    _refuse_unrecorded(context, StoreUnavailable("too many audit records wait for it"))
    context.runtime.announce(context.action)
    return True


def _refuse_unrecorded(context: CallContext, error: StoreUnavailable) -> None:
    log.error("a call to %s was refused, since the store is unavailable: %s", context.action.tool, error)
    runtime = context.runtime
    tried_intent = context.action.status == "running"
    outcome.fail_for_store(context.action, context)
    if tried_intent and runtime.journal.database.is_remote:  # a commit whose answer was lost may have gone through
        runtime.background.spawn(record.store_when_possible(context))
