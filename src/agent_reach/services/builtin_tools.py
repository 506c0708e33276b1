"""The tools that the gateway itself offers to every caller."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.mcp import mcp_tool
from agent_reach.channels.base import Request, Sender
from agent_reach.core.action import Action
from agent_reach.core.call import MAX_LABEL
from agent_reach.core.errors import BadRequest, NotFound, StoreUnavailable
from agent_reach.core.jsontext import dumps
from agent_reach.core.reply import LARGE, BadArgument, NotSent, Reply
from agent_reach.core.text import cut, inline
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.records import CallRecords
from agent_reach.services.search import ToolSearch

SEARCH_CHARS = 8000
_ACTION_ID = {"type": "string", "description": "The action_id of an earlier call."}


@dataclass(frozen=True, slots=True)
class _Services:
    """The services that the built-in tools use."""

    runtime: Runtime
    records: CallRecords
    tool_search: ToolSearch


Handler = Callable[[_Services, Request], Awaitable[Reply]]


async def _raw(services: _Services, request: Request) -> Reply:
    action = await services.records.stored(request.caller, request.args["action_id"])
    fetch = partial(services.records.raw_part, request.caller, action.action_id, request.args.get("query"))
    revealed = Reply(await fetch(reveal=True)) if action.reveals else None
    return Reply(await fetch(reveal=False), size=LARGE + 1, revealed=revealed)  # of unknown size


async def _status(services: _Services, request: Request) -> Reply:
    records = services.records
    action = await records.stored(request.caller, request.args["action_id"])
    action = records.shown(request.caller, action)
    reply = _status_of(action)
    if action.reveals:
        reply.revealed = _status_of(await records.revealed(request.caller, action))
    return reply


def _status_of(action: Action) -> Reply:
    facts = {"action_id": action.action_id, "tool": action.tool, "status": action.status, "summary": action.summary}
    return Reply({**facts, "output": action.output}, summary=f"{action.status}: {action.summary}")


async def _search(services: _Services, request: Request) -> Reply:
    runtime = services.runtime
    say = runtime.snapshot.say
    index = runtime.snapshot.registry.index
    query = request.args["query"]
    found = await services.tool_search.search(request.caller, query, trace_id=request.trace_id, session=request.session)
    if not found.match:
        return Reply({"match": False, "tools": []}, summary=say("no_tool_fits"))
    tools = [mcp_tool(index.latest[hit.name]) for hit in found.tools if hit.name in index.latest]
    lines = [say("found_tools")]
    room = SEARCH_CHARS - 200
    for tool in tools:  # a schema is shown whole or not at all
        about = f"{tool['name']}: {cut(inline(tool['description']), 600)}"
        schema = dumps(tool["inputSchema"])
        lines.append(
            f"{about}\n  {schema}" if len(about) + len(schema) < room - 700 * (len(tools) - len(lines)) else about
        )
        room -= len(lines[-1]) + 1
    return Reply({"match": True, "tools": tools}, summary="\n".join(lines))


async def _call(services: _Services, request: Request) -> Reply:
    """The pipeline unwraps `reach_call` before it runs, so only one inside another gets here."""
    raise BadArgument(services.runtime.snapshot.say("nested_call"))


def _schema(required: str, **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [required]}


_BUILTINS: list[tuple[Handler, dict[str, Any]]] = [
    (
        _raw,
        {
            "name": "reach_raw",
            "description": "Fetch any part of an earlier call's whole reply, when its summary was cut short.",
            "input_schema": _schema(
                "action_id",
                action_id=_ACTION_ID,
                query={"type": "string", "description": "JMESPath, such as rows[10:20] or rows[?qty < `5`].sku"},
            ),
        },
    ),
    (
        _status,
        {
            "name": "reach_status",
            "description": "See what became of a call that was pending, running or unknown.",
            "input_schema": _schema("action_id", action_id=_ACTION_ID),
            "result": {"max_chars": 2020},  # a summary of the usual length, and its status
        },
    ),
    (
        _search,
        {
            "name": "reach_search",
            "description": "Find the tools for a job, with their arguments. Use it when no tool that you have fits.",
            "input_schema": _schema("query", query={"type": "string", "description": "What you want to do."}),
            "result": {"max_chars": SEARCH_CHARS},
            "timeout": 60,
        },
    ),
    (
        _call,
        {
            "name": "reach_call",
            "description": "Call a tool that reach_search found.",
            "input_schema": _schema(
                "tool",
                tool={"type": "string", "minLength": 1, "maxLength": MAX_LABEL, "description": "The tool's name."},
                args={"type": "object", "description": "Its arguments."},
            ),
            "risk": "write",  # so that no client takes it for harmless; the tool that it names has its own gate
            "gate": "none",
        },
    ),
]


class _BuiltinSender(Sender):
    """The sender of a built-in tool, which answers from the gateway's own services."""

    risk = "read"

    def __init__(self, services: _Services, handler: Handler) -> None:
        self._services = services
        self._handler = handler

    async def send(self, request: Request) -> Reply:
        try:
            return await self._handler(self._services, request)
        except (NotFound, BadRequest) as error:
            raise BadArgument(str(error)) from None
        except StoreUnavailable as error:
            raise NotSent("store_unavailable", str(error), transient=True) from None


def builtin_tools(runtime: Runtime, tool_search: ToolSearch, builder: Builder) -> list[CompiledTool]:
    services = _Services(runtime, CallRecords(runtime), tool_search)
    return [
        builder.without_defaults().build(
            declaration, "the gateway", sender=_BuiltinSender(services, handler), builtin=True
        )
        for handler, declaration in _BUILTINS
    ]
