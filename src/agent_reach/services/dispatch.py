"""Runs the tool calls of one model message concurrently."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agent_reach.catalog.formats import VENDORS, vendor
from agent_reach.catalog.formats.base import ToolCall, Vendor
from agent_reach.core.action import Action
from agent_reach.core.call import MAX_LABEL, Call, trace_of
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest
from agent_reach.core.ids import new_trace_id
from agent_reach.core.jsontext import fingerprint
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


async def dispatch(runtime: Runtime, turn: Turn, form: str, message: Any) -> Dispatched:
    """`message` is as the vendor's API gave it: a dict, or its SDK's object."""
    vendor_format = vendor(form)
    if hasattr(message, "model_dump"):
        message = message.model_dump(mode="json", exclude_none=True)
    if not isinstance(message, dict) or message.keys() & {"choices", "candidates"}:
        raise BadRequest("message must be the model's message itself, such as choices[0].message")
    calls = vendor_format.calls(message)
    if not calls and (other := next((name for name, each in VENDORS.items() if _has_calls(each, message)), None)):
        raise BadRequest(f"the message's tool calls are in the format {other}, not {form}")
    actions = await run_calls(runtime, turn, calls)
    return Dispatched(vendor_format.results(list(zip(calls, actions, strict=True))) if calls else [], actions)


async def run_calls(runtime: Runtime, turn: Turn, calls: Sequence[ToolCall]) -> list[Action]:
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
        )
        for call in calls
    ]
    return list(await asyncio.gather(*(driver.call(runtime, call) for call in made)))


def _key(runtime: Runtime, turn: Turn, call: ToolCall) -> str | None:
    """The call's idempotency key. Within a named session, a write whose id was seen before is not sent again."""
    compiled = runtime.snapshot.registry.index.find(call.name)
    is_read = compiled is not None and not compiled.tool.writes
    return (
        fingerprint("tool call", ascii(turn.session), ascii(call.id))
        if turn.session and call.id and not is_read
        else None
    )


def _has_calls(vendor_format: Vendor, message: dict[str, Any]) -> bool:
    try:
        return bool(vendor_format.calls(message))
    except BadRequest:
        return False
