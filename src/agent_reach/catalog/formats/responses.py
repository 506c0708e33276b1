"""OpenAI's Responses API."""

from collections.abc import Sequence
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.base import EarlyStop, ToolCall, Vendor, member, objects
from agent_reach.catalog.formats.openai import unpacked
from agent_reach.catalog.formats.schemas import vendor_schema
from agent_reach.catalog.formats.stop_reasons import early_stop_of
from agent_reach.core.action import Action
from agent_reach.core.errors import BadRequest
from agent_reach.core.names import portable


class Responses(Vendor):
    """The format with `function_call` items, each answered by a `function_call_output`."""

    def tool(self, compiled: CompiledTool) -> dict[str, Any]:
        return {
            "type": "function",
            "name": portable(compiled.tool.name),
            "description": compiled.shown_description,
            "parameters": vendor_schema(compiled),
            "strict": False,  # strict mode would have the model fill in every optional argument
        }

    def message(self, reply: dict[str, Any]) -> dict[str, Any]:
        if reply.get("type") == "function_call":
            raise BadRequest("message must be the whole response, which says whether its calls are complete")
        return reply

    def early_stop(self, reply: dict[str, Any]) -> EarlyStop | None:
        messages = [item for item in _items(reply, "message") if isinstance(item.get("content"), list)]
        for part in (part for item in messages for part in objects(item, "content")):
            if part.get("type") == "refusal":
                return EarlyStop("refusal", str(part.get("refusal")))
        statuses = [each.get("status") for each in (reply, *_items(reply, "function_call"), *messages)]
        reasons = [member(reply, "incomplete_details").get("reason"), reply.get("error") and "error", *statuses]
        return next(filter(None, map(early_stop_of, reasons)), None) or _at_its_limit(reply)

    def calls(self, message: dict[str, Any]) -> list[ToolCall]:
        return [
            ToolCall.of(item.get("call_id"), item.get("name"), unpacked(item.get("arguments")))
            for item in _items(message, "function_call")
        ]

    def results(self, answered: Sequence[tuple[ToolCall, Action]]) -> list[dict[str, Any]]:
        return [
            {"type": "function_call_output", "call_id": call.id or "", "output": action.summary}
            for call, action in answered
        ]


def _at_its_limit(reply: dict[str, Any]) -> EarlyStop | None:
    """llama.cpp calls a response `completed` that the limit has cut."""
    used = member(reply, "usage").get("output_tokens")
    limit = reply.get("max_output_tokens")
    is_reached = isinstance(used, int) and isinstance(limit, int) and used >= limit > 0
    return early_stop_of("max_output_tokens") if is_reached else None


def _items(reply: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    return [item for item in objects(reply, "output") if item.get("type") == kind]
