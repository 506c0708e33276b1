"""The tools that the gateway itself offers to every caller."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.outline import SCHEMA_TOOL
from agent_reach.channels.base import Request, Sender
from agent_reach.core.action import OPEN, Action
from agent_reach.core.call import MAX_LABEL
from agent_reach.core.errors import BadRequest, NotFound, StoreUnavailable
from agent_reach.core.reply import BadArgument, NotSent, Reply
from agent_reach.core.tool import DEFAULT_MAX_CHARS, MAX_RAW_CHARS
from agent_reach.pipeline import waiting
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.raw_parts import raw_reply
from agent_reach.services.records import CallRecords
from agent_reach.services.search import ToolSearch
from agent_reach.services.tool_details import SCHEMA_CHARS, SEARCH_CHARS, found_tools, schema_part

MAX_STATUS_WAIT_S = 60
_ACTION_ID = {"type": "string", "description": "The action_id of an earlier call."}


@dataclass(frozen=True, slots=True)
class _Services:
    """The services that the built-in tools use."""

    runtime: Runtime
    records: CallRecords
    tool_search: ToolSearch


Handler = Callable[[_Services, Request], Awaitable[Reply]]


async def _raw(services: _Services, request: Request) -> Reply:
    return await raw_reply(services.records, request, services.runtime.snapshot)


async def _status(services: _Services, request: Request) -> Reply:
    records = services.records
    action = await waiting.caught_up(services.runtime, await records.stored(request.caller, request.args["action_id"]))
    wait_s = float(request.args.get("wait") or 0)
    action = await waiting.wait_while(services.runtime, action, OPEN, wait_s, give_up_on_stop=True)
    action = records.shown(request.caller, action)
    reply = _status_of(action)
    if action.reveals:
        reply.revealed = _status_of(await records.revealed(request.caller, action))
    return reply


def _status_of(action: Action) -> Reply:
    facts = {"action_id": action.action_id, "tool": action.tool, "status": action.status, "summary": action.summary}
    if action.link:
        facts["url"] = action.link
    return Reply({**facts, "output": action.output}, summary=f"{action.status}: {action.summary}")


async def _search(services: _Services, request: Request) -> Reply:
    runtime = services.runtime
    say = runtime.snapshot.say
    index = runtime.snapshot.registry.index
    query = request.args["query"]
    found = await services.tool_search.search(request.caller, query, trace_id=request.trace_id, session=request.session)
    if not found.match:
        return Reply({"match": False, "tools": []}, summary=say("no_tool_fits"))
    return found_tools([index.latest[hit.name] for hit in found.tools if hit.name in index.latest], say)


async def _schema_part(services: _Services, request: Request) -> Reply:
    return schema_part(services.runtime.snapshot, request)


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
                query={
                    "type": "string",
                    "description": "JMESPath, such as rows[10:20], rows[-20:] or rows[?qty < `5`].sku",
                },
                offset={"type": "integer", "minimum": 0, "description": "Read it as text, from this character."},
                max_chars={
                    "type": "integer",
                    "minimum": 1,
                    "maximum": MAX_RAW_CHARS,
                    "description": f"How much to show at once. The default is {DEFAULT_MAX_CHARS}.",
                },
            ),
        },
    ),
    (
        _status,
        {
            "name": "reach_status",
            "description": "See what became of a call that was pending, running or unknown.",
            "input_schema": _schema(
                "action_id",
                action_id=_ACTION_ID,
                wait={
                    "type": "number",
                    "minimum": 0,
                    "maximum": MAX_STATUS_WAIT_S,
                    "description": "Seconds to wait for its outcome.",
                },
            ),
            "result": {"max_chars": 2020},  # a summary of the usual length, and its status
            "timeout": MAX_STATUS_WAIT_S + 30,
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
        _schema_part,
        {
            "name": SCHEMA_TOOL,
            "description": "Fetch a part of a tool's arguments, when its description or schema was shortened.",
            "input_schema": _schema(
                "tool",
                tool={"type": "string", "minLength": 1, "maxLength": MAX_LABEL, "description": "The tool's name."},
                path={"type": "string", "maxLength": 2000, "description": "Names joined by dots, such as order.lines"},
                offset={"type": "integer", "minimum": 0, "description": "Where to go on, if a reply says so."},
            ),
            "result": {"max_chars": SCHEMA_CHARS},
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
    builder = builder.without_defaults()
    return [
        builder.build(declaration, "the gateway", sender=_BuiltinSender(services, handler), builtin=True)
        for handler, declaration in _BUILTINS
    ]
