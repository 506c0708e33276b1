"""What the servers' names for the end of an answer mean. Compatible servers borrow each other's."""

from typing import Any

from agent_reach.catalog.formats.base import EarlyStop
from agent_reach.core.text import cut, inline

_WHOLE = {
    "completed",
    "end",
    "end_turn",
    "eos",
    "eos_token",
    "finish_reason_unspecified",
    "function_call",
    "normal",
    "stop",
    "stop_sequence",
    "tool_call",
    "tool_calls",
    "tool_use",
}
_LENGTH = {"length", "max_output_tokens", "max_tokens", "model_context_window_exceeded", "model_length"}
_FILTER = {
    "blocklist",
    "content_filter",
    "guardrail_intervened",
    "model_armor",
    "prohibited_content",
    "recitation",
    "refusal",
    "safety",
    "sensitive",
    "spii",
}


def early_stop_of(reason: Any) -> EarlyStop | None:
    """A name that is not known here does not count as a whole answer."""
    name = str(reason or "stop").lower()
    if name in _WHOLE:
        return None
    if name in _LENGTH:
        return EarlyStop("length", name)
    if name in _FILTER:
        return EarlyStop("filter", name)
    return EarlyStop("other", cut(inline(name), 60))
