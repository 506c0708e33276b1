"""Runs the tool calls of one model message concurrently."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_reach.catalog.formats import VENDORS, vendor
from agent_reach.catalog.formats.base import EarlyStop, ToolCall, Vendor
from agent_reach.core.action import Action
from agent_reach.core.budget import MAX_CPU_S, TooCostly
from agent_reach.core.call import MAX_LABEL, Call, trace_of
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest
from agent_reach.core.ids import new_trace_id
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.text import excerpt
from agent_reach.pipeline import driver
from agent_reach.pipeline.runtime import Runtime

MAX_CALLS = 128


@dataclass(frozen=True, slots=True)
class Dispatched:
    """The results of one model message's tool calls."""

    #: The results in the vendor's form, to append to the conversation.
    messages: list[dict[str, Any]]
    #: In the order of the model's calls.
    calls: list[Action]


@dataclass(frozen=True, slots=True)
class Turn:
    """The caller, session and trace that the tool calls of one model message share."""

    caller: Caller
    session: str | None = None
    trace_id: str | None = None
    traceparent: str | None = None
    reason: str | None = None
    #: Secrets that the model has seen, and may pass on in any argument.
    secrets: tuple[str, ...] = ()
    #: Told of each call as it is sent, and once it has its answer.
    on_send: Callable[[Action], None] | None = None
    on_answer: Callable[[Action], None] | None = None


async def dispatch(runtime: Runtime, turn: Turn, form: str, reply: Any) -> Dispatched:
    """`reply` is the vendor's whole reply, or the message in it: a dict, or its SDK's object."""
    vendor_format = vendor(form)
    if hasattr(reply, "model_dump"):
        reply = reply.model_dump(mode="json", exclude_unset=True)
    if not isinstance(reply, dict):
        raise BadRequest("message must be the model's whole reply, or the message in it")
    try:
        calls = await runtime.fair_work.run(turn.caller.key, partial(_calls_in, reply, form))
    except TooCostly:
        raise BadRequest(runtime.snapshot.say("too_costly", limit=MAX_CPU_S)) from None
    early_stop = vendor_format.early_stop(reply)
    actions = await run_calls(runtime, turn, calls, why_stopped(runtime, early_stop) if early_stop else None)
    return Dispatched(vendor_format.results(list(zip(calls, actions, strict=True))) if calls else [], actions)


def _calls_in(reply: dict[str, Any], form: str) -> list[ToolCall]:
    vendor_format = vendor(form)
    calls = vendor_format.calls(vendor_format.message(reply))
    if not calls and (other := next((name for name, each in VENDORS.items() if _has_calls(each, reply)), None)):
        raise BadRequest(f"the message's tool calls are in the format {other}, not {form}")
    return calls


def why_stopped(runtime: Runtime, early_stop: EarlyStop) -> str:
    """A clause about the model."""
    detail = excerpt(runtime.secrets.text(early_stop.detail), 500)
    return runtime.snapshot.say(f"stopped_by_{early_stop.kind}", detail=detail)


async def run_calls(
    runtime: Runtime, turn: Turn, calls: Sequence[ToolCall], cut_off: str | None = None
) -> list[Action]:
    """Each call ends as an action of its own, so one failure spoils no other."""
    if len(calls) > MAX_CALLS:
        raise BadRequest(f"a message may have at most {MAX_CALLS} tool calls")
    trace_id = turn.trace_id or trace_of(turn.traceparent) or new_trace_id()
    made = [
        Call(
            "".join(filter(str.isprintable, call.name[:MAX_LABEL])) or "(no name)",
            call.args,
            turn.caller,
            session=turn.session,
            trace_id=trace_id,
            reason=turn.reason,
            idempotency_key=_key(runtime, turn, call),
            traceparent=turn.traceparent,
            secrets=turn.secrets,
            on_send=turn.on_send,
            key_may_recur=True,
            cut_off=cut_off,
        )
        for call in calls
    ]

    async def run(call: Call) -> Action:
        action = await driver.call(runtime, call)
        if turn.on_answer:
            turn.on_answer(action)
        return action

    return list(await asyncio.gather(*map(run, made)))


def _key(runtime: Runtime, turn: Turn, call: ToolCall) -> str | None:
    """The call's idempotency key. Within a named session, a write that comes again under its id is not sent again."""
    compiled = runtime.snapshot.registry.index.find(call.name)
    is_read = compiled is not None and not compiled.tool.writes
    return (
        fingerprint("tool call", ascii(turn.session), ascii(call.id))
        if turn.session and call.id and not is_read
        else None
    )


def _has_calls(vendor_format: Vendor, reply: dict[str, Any]) -> bool:
    try:
        return bool(vendor_format.calls(vendor_format.message(reply)))
    except BadRequest:
        return False
