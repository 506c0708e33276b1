"""Puts the chunks of a streamed chat completion together."""

from typing import Any

from agent_reach.agent.models.base import Json, ReplyBuilder, text_of
from agent_reach.core.jsontext import as_text

#: The fields whose text comes in pieces. Any other comes whole, and some servers repeat it in every chunk.
_IN_PIECES = ("content", "refusal", "reasoning_content", "reasoning", "reasoning_text", "thinking", "text", "summary")


class CompletionBuilder(ReplyBuilder):
    """Builds a chat completion from its chunks."""

    def __init__(self) -> None:
        self._message: Json = {}
        #: With its index, each call so far.
        self._calls: list[tuple[Any, Json]] = []
        self._finish_reason: Any = None
        self._usage: Any = None

    def add(self, event: Json) -> str:
        self._usage = event.get("usage") or self._usage
        choice: Json = next((each for each in event.get("choices") or [] if not each.get("index")), {})
        if choice.get("finish_reason"):
            self.has_ended = True
            if self._finish_reason in (None, "stop", "tool_calls"):  # a filter may have the last word, after a stop
                self._finish_reason = choice["finish_reason"]
        delta = dict(choice.get("delta") or {})
        for fragment in delta.pop("tool_calls", None) or []:
            self._add_fragment(fragment)
        _merge(self._message, delta)
        return text_of(delta.get("content"))

    def reply(self) -> Json:
        calls = [call for _, call in sorted(self._calls, key=lambda pair: pair[0] or 0)]
        message = {**self._message, "tool_calls": calls}
        return {"choices": [{"message": message, "finish_reason": self._finish_reason}], "usage": self._usage}

    def _add_fragment(self, fragment: Json) -> None:
        call = self._call_of(fragment)
        function = dict(fragment.get("function") or {})
        arguments = function.pop("arguments", None)
        name = function.pop("name", None) or ""
        _merge(call, {key: value for key, value in fragment.items() if key != "function"})
        _merge(call["function"], function)
        if name != call["function"]["name"]:
            call["function"]["name"] += name
        if arguments is not None:
            call["function"]["arguments"] += as_text(arguments)

    def _call_of(self, fragment: Json) -> Json:
        index = fragment.get("index")
        call_id = fragment.get("id")
        at_index: list[Json] = [call for place, call in reversed(self._calls) if place == index]
        if call_id and (known := next((call for call in at_index if call.get("id") == call_id), None)):
            return known
        if at_index and not _begins_another(at_index[0]["function"], fragment):
            return at_index[0]
        call: Json = {"function": {"name": "", "arguments": ""}}
        self._calls.append((index, call))
        return call


def _begins_another(last: Json, fragment: Json) -> bool:
    """Some servers give no index, or the same one to every call, and others repeat a call's name with each piece."""
    function = fragment.get("function") or {}
    if not (function.get("name") and last["name"]):
        return False
    is_after_arguments = last["arguments"].rstrip().endswith("}")
    is_new = function["name"] != last["name"] or as_text(function.get("arguments")).lstrip().startswith("{")
    return bool(fragment.get("id")) or (is_after_arguments and is_new)


def _merge(whole: Json, delta: Json) -> None:
    for key, piece in delta.items():
        known = whole.get(key)
        if piece is None or (known and not piece):
            continue
        if not known:
            whole[key] = piece
        elif isinstance(known, list) or isinstance(piece, list):
            whole[key] = _joined(_as_parts(known), _as_parts(piece))
        elif isinstance(known, dict) and isinstance(piece, dict):
            _merge(known, piece)
        elif key in _IN_PIECES:
            whole[key] += piece
        else:
            whole[key] = piece


def _as_parts(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _joined(parts: list[Any], more: list[Any]) -> list[Any]:
    for part in more:
        if parts and _continues(parts[-1], part):
            _merge(parts[-1], part)
        else:
            parts.append(part)
    return parts


def _continues(last: Any, part: Any) -> bool:
    """A signature closes its part, and one that is encrypted comes whole."""
    if not (isinstance(last, dict) and isinstance(part, dict)) or last.get("signature") or "data" in part:
        return False
    is_same_id = not (last.get("id") and part.get("id")) or last["id"] == part["id"]
    return is_same_id and (last.get("type"), last.get("index")) == (part.get("type"), part.get("index"))
