"""Idempotency keys and duplicate writes.

A duplicate is caught in the transaction that first stores a call: `intent.py` gives the call's claim to
`Journal.begin`, which runs `store/claims.py`. This file makes that claim, looks ahead where being caught so late
would cost something, and answers a duplicate with the earlier call.
"""

from contextlib import suppress
from dataclasses import replace

from agent_reach.core.action import Action
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.jsontext import fingerprint
from agent_reach.pipeline import earlier_rules, sameness, waiting
from agent_reach.pipeline.context import CallContext, DuplicateCall
from agent_reach.store.claims import Claim, EarlierCall
from agent_reach.store.leases import LEASE_S


def make_claim(context: CallContext) -> None:
    """A read without an idempotency key gets none."""
    call = context.call
    tool = context.compiled.tool
    if not (tool.writes or call.idempotency_key):
        return
    action = context.action
    duplicate_key = sameness.key_of(tool, context.scope()) if tool.writes and tool.duplicate.key else None
    request_hash, sameness_hash = sameness.hashes(tool, action, context.distinct_args(), duplicate_key)
    action.duplicate_s = tool.duplicate.within_s
    action.duplicate_rule = context.compiled.duplicate_rule if tool.writes else None
    key = None
    if call.idempotency_key:
        who = (action.user, action.agent, action.origin, *filter(None, [action.client]))
        key = fingerprint(who, call.idempotency_key)
    while_running = not key or tool.duplicate.within_s > 0 or action.is_by_script  # a script's keys are the gateway's
    spare_key = fingerprint(key, request_hash) if key and call.key_may_recur else None
    context.claim = Claim(request_hash, key, sameness_hash if tool.writes else None, while_running, spare_key=spare_key)


async def claim_across_key_edits(context: CallContext) -> None:
    """Adds to a write's claim the open writes that it duplicates, though stored under another `duplicate.key`."""
    claim = context.claim
    if claim and claim.sameness:
        earlier = await earlier_rules.writes_like(context, claim.request, claim.sameness)
        if earlier:
            context.claim = replace(claim, also_duplicates=earlier)


async def look_ahead(context: CallContext) -> None:
    """Catches a duplicate early if a later stage could refuse it or spend something on it. That costs a query."""
    if context.claim is None or context.compiled.builtin:
        return
    tool = context.compiled.tool
    is_checked = tool.after or tool.grounded or tool.exists or context.compiled.is_capped or context.runtime.checks
    is_guarded = tool.stale_accept or tool.snapshot or tool.lock or tool.max_concurrency
    is_rate_limited = tool.rate or context.snapshot.settings.limiter.per_connector_qps is not None
    if is_checked or is_guarded or is_rate_limited:
        await raise_if_duplicate(context)


async def raise_if_duplicate(context: CallContext) -> None:
    """Other calls with the same claim then wait here, until this one is on disk or has ended."""
    claim = context.claim
    if claim is None:
        return
    context.release_waiters()
    context.release_waiters = await context.runtime.keyed_lock.acquire(claim.key or claim.sameness or "")
    earlier = await context.runtime.journal.catch_duplicate(claim)
    if earlier:
        raise DuplicateCall(earlier)


async def answer(context: CallContext, earlier: EarlierCall) -> Action:
    """The earlier action, once it is no longer being sent."""
    action = earlier.action
    patience_s = context.longest_s(context.compiled) + LEASE_S
    with suppress(StoreUnavailable):  # the caller is then told that it is still running, and never that it was not sent
        action = await waiting.wait_while(context.runtime, action, ("running",), patience_s)
    action.flags.append(earlier.kind)
    noted = f"{context.snapshot.say('duplicate')}\n{action.summary}"
    if earlier.kind == "duplicate" and len(noted) <= context.max_chars:
        action.summary = noted
    return action
