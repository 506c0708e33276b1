"""Anthropic's Messages."""

from collections.abc import Sequence
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.base import EarlyStop, ToolCall, Vendor, member, objects
from agent_reach.catalog.formats.schemas import vendor_schema
from agent_reach.catalog.formats.stop_reasons import early_stop_of
from agent_reach.core.action import Action
from agent_reach.core.names import portable


class Anthropic(Vendor):
    """The format with `tool_use` and `tool_result` content blocks."""

    def tool(self, compiled: CompiledTool) -> dict[str, Any]:
        schema = vendor_schema(compiled)
        return {"name": portable(compiled.tool.name), "description": compiled.shown_description, "input_schema": schema}

    def early_stop(self, reply: dict[str, Any]) -> EarlyStop | None:
        if explanation := member(reply, "stop_details").get("explanation"):
            return EarlyStop("refusal", str(explanation))
        return early_stop_of(reply.get("stop_reason", "end_turn") or "unfinished")  # as is what a broken stream leaves

    def calls(self, message: dict[str, Any]) -> list[ToolCall]:
        blocks = [] if isinstance(message.get("content"), str) else objects(message, "content")
        uses = (block for block in blocks if block.get("type") == "tool_use")
        return [ToolCall.of(use.get("id"), use.get("name"), use.get("input")) for use in uses]

    def results(self, answered: Sequence[tuple[ToolCall, Action]]) -> list[dict[str, Any]]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id or "", "content": action.summary, "is_error": action.failed}
            for call, action in answered
        ]
        return [{"role": "user", "content": blocks}]
