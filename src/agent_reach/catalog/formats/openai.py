"""OpenAI's Chat Completions, which most other servers speak too."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agent_reach.arguments import loose_json
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.base import EarlyStop, ToolCall, Vendor, first_of, member, objects
from agent_reach.catalog.formats.schemas import vendor_schema
from agent_reach.catalog.formats.stop_reasons import early_stop_of
from agent_reach.core.action import Action
from agent_reach.core.jsontext import decode
from agent_reach.core.names import portable


class OpenAI(Vendor):
    """The format with `tool_calls`, each answered by a message of the role `tool`."""

    def tool(self, compiled: CompiledTool) -> dict[str, Any]:
        function = {"name": portable(compiled.tool.name), "description": compiled.shown_description}
        return {"type": "function", "function": {**function, "parameters": vendor_schema(compiled)}}

    def message(self, reply: dict[str, Any]) -> dict[str, Any]:
        choice = first_of(reply, "choices")
        return member(choice, "message") or choice

    def early_stop(self, reply: dict[str, Any]) -> EarlyStop | None:
        if refusal := self.message(reply).get("refusal"):
            return EarlyStop("refusal", str(refusal))
        choice = first_of(reply, "choices")
        if reply.get("error") or choice.get("error"):
            return early_stop_of("error")
        # A router also gives its provider's own reason, in words of which only the known ones can be trusted.
        native = early_stop_of(choice.get("native_finish_reason"))
        reason = choice.get("finish_reason", "stop") or "unfinished"  # as is what a broken stream leaves
        return early_stop_of(reason) or (native if native and native.kind != "other" else None)

    def calls(self, message: dict[str, Any]) -> list[ToolCall]:
        functions = ((call.get("id"), member(call, "function")) for call in objects(message, "tool_calls"))
        return [ToolCall.of(call_id, each.get("name"), unpacked(each.get("arguments"))) for call_id, each in functions]

    def results(self, answered: Sequence[tuple[ToolCall, Action]]) -> list[dict[str, Any]]:
        return [{"role": "tool", "tool_call_id": call.id or "", "content": action.summary} for call, action in answered]


def unpacked(arguments: Any) -> Any:
    """OpenAI's APIs send arguments as JSON text, so only text that is not a sound object counts as a repair."""
    with suppress(ValueError):
        if isinstance(arguments, str) and isinstance(decode(arguments), dict):
            return loose_json.parse(arguments)  # which refuses what has two readings
    return arguments
