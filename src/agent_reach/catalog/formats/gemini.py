"""Gemini's generateContent."""

from collections.abc import Sequence
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.base import EarlyStop, ToolCall, Vendor, first_of, member, objects
from agent_reach.catalog.formats.gemini_schema import gemini_schema
from agent_reach.catalog.formats.schemas import vendor_schema, with_argument_names
from agent_reach.catalog.formats.stop_reasons import early_stop_of
from agent_reach.core.action import Action
from agent_reach.core.names import IDENTIFIER, portable


class Gemini(Vendor):
    """The format with `functionCall` and `functionResponse` parts."""

    def tool(self, compiled: CompiledTool) -> dict[str, Any]:
        declaration: dict[str, Any] = {"name": portable(compiled.tool.name), "description": compiled.shown_description}
        schema = vendor_schema(compiled)
        if schema["properties"]:  # an object without properties is refused
            declaration["parameters"] = with_argument_names(gemini_schema(schema), IDENTIFIER)
        return declaration

    def message(self, reply: dict[str, Any]) -> dict[str, Any]:
        candidate = first_of(reply, "candidates")
        return member(candidate, "content") or candidate

    def early_stop(self, reply: dict[str, Any]) -> EarlyStop | None:
        candidate = first_of(reply, "candidates")
        return early_stop_of(candidate.get("finishReason") or candidate.get("finish_reason"))

    def calls(self, message: dict[str, Any]) -> list[ToolCall]:
        # The REST API writes functionCall, and the Python SDK function_call.
        found = (member(part, "functionCall", "function_call") for part in objects(message, "parts"))
        return [ToolCall.of(call.get("id"), call.get("name"), call.get("args")) for call in found if call]

    def results(self, answered: Sequence[tuple[ToolCall, Action]]) -> list[dict[str, Any]]:
        parts = []
        for call, action in answered:
            response = {"name": call.name, "response": {"error" if action.failed else "output": action.summary}}
            parts.append({"functionResponse": {"id": call.id, **response} if call.id else response})
        return [{"role": "user", "parts": parts}]
