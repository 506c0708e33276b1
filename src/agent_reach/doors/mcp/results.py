"""An MCP client's call as a Call, and an Action as its result."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from agent_reach.app.gateway import Gateway
from agent_reach.core.action import Action
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller
from agent_reach.core.errors import ReachError
from agent_reach.core.events import Listener
from agent_reach.core.text import cut
from agent_reach.doors.mcp.blocks import blocks_of, has_blocks
from agent_reach.pipeline.outcome import MAX_MESSAGE

_KEY_IN_META = "agent-reach/idempotency_key"


class Client(msgspec.Struct, frozen=True):
    """An MCP client's caller, session and options, as its transport gives them."""

    caller: Caller
    session: str | None = None
    traceparent: str | None = None
    #: Only the built-in tools are listed.
    search_only: bool = False
    idempotency_key: str | None = None

    def call(self, name: str, args: Any, meta: dict[str, Any], listener: Listener) -> Call:
        """What `_meta` gives wins over the headers. Raises BadRequest."""
        parent = meta.get("traceparent")
        key = meta.get(_KEY_IN_META)
        return Call(
            name,
            args,
            self.caller,
            self.session,
            idempotency_key=self.idempotency_key if key is None else key,
            traceparent=parent if isinstance(parent, str) else self.traceparent,
            listener=listener,
        )


@cache
def server_info() -> dict[str, str]:
    return {"name": "agent-reach", "version": version("agent-reach-gateway")}


async def result_of(gateway: Gateway, viewer: Caller, action: Action, revision: str) -> dict[str, Any]:
    """The action as an MCP result: its summary, and then its files and links."""
    about = {"action_id": action.action_id, "trace_id": action.trace_id, "status": action.status, "flags": action.flags}
    if action.url and action.link:
        about["url"] = action.url
    result = {**text_result(action.summary, action.failed), "_meta": {"agent-reach/call": about}}
    if action.structured and _says_it_all(action):
        result["structuredContent"] = action.output
    is_status = action.tool == "reach_status" and action.status == "ok"
    shown = await _awaited(gateway, viewer, action) if is_status else action
    if has_blocks(shown):
        result["content"] += await blocks_of(gateway, shown, revision)
    return result


def _says_it_all(action: Action) -> bool:
    """Some clients show a model the structured content in place of the text, so the text must add no caveat."""
    has_caveat = action.warnings or not {"truncated"}.issuperset(action.flags)
    return action.status == "ok" and isinstance(action.output, dict) and not has_caveat


async def _awaited(gateway: Gateway, viewer: Caller, status: Action) -> Action:
    """The call that `reach_status` tells of. One that waited for a yes has no other way to give its files."""
    with suppress(ReachError):
        action = await gateway.call_records.stored(viewer, status.args["action_id"])
        if not gateway.call_records.is_withheld(viewer, action):
            return action
    return status


def text_result(text: str, failed: bool = True) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def error_for(outcome: object, listener: Listener) -> dict[str, Any] | None:
    """A server's own JSON-RPC error, where this client's revision has it and the client could act on it."""
    needed = listener.requirement
    if needed is None or (isinstance(outcome, Action) and not outcome.failed):  # a fallback may have answered
        return None
    if "elicitations" in needed.data:
        is_for_it = listener.holds_session and "url" in listener.capabilities.get("elicitation", {})
    else:
        is_for_it = not listener.holds_session
    error = {"code": needed.code, "message": cut(needed.message, MAX_MESSAGE), "data": needed.data}
    return error if is_for_it else None
