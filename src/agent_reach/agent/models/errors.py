"""Finds the error in a reply whose status is 200."""

from typing import Any

from agent_reach.core.jsontext import as_text

_ANSWER_KEYS = ("choices", "content", "output")


def error_in(reply: dict[str, Any]) -> str | None:
    """Its words, from any of the places where servers put them. `reply` may be one event of a stream."""
    holders = (reply, *(reply.get("choices") or []))
    error = next(filter(None, (each.get("error") for each in holders)), None)
    is_bare_message = isinstance(_message_of(reply), str) and not any(reply.get(key) for key in _ANSWER_KEYS)
    if error is None and (is_bare_message or "error" in (reply.get("type"), reply.get("object"))):
        error = reply
    return None if error is None else as_text(_message_of(error) or error)


def _message_of(error: Any) -> Any:
    return (error.get("message") or error.get("msg")) if isinstance(error, dict) else None
