"""Answers an MCP request, whichever transport it came by."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from agent_reach.app.gateway import Gateway
from agent_reach.catalog.formats import list_tools
from agent_reach.channels.mcp.protocol import (
    HANDSHAKE_REVISIONS,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    META,
    METHOD_NOT_FOUND,
    REVISION,
)
from agent_reach.core.errors import ReachError
from agent_reach.core.jsontext import encode
from agent_reach.doors.asgi import INTERNAL
from agent_reach.doors.mcp import schemas
from agent_reach.doors.mcp.context import RequestContext
from agent_reach.doors.mcp.elicitation import topic_of
from agent_reach.doors.mcp.jsonrpc import JsonRpcError, Result
from agent_reach.doors.mcp.notices import Notices
from agent_reach.doors.mcp.reads import Reads, as_rpc_error
from agent_reach.doors.mcp.relay import TOPIC, Paused, Relay
from agent_reach.doors.mcp.results import Client, server_info, text_result
from agent_reach.doors.mcp.tool_calls import ToolRequest
from agent_reach.services.resources import Resources

Handler = Callable[[RequestContext, Client, Any], Awaitable[Result]]
_CAPABILITIES: dict[str, dict[str, bool]] = {
    "completions": {},
    "logging": {},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "tools": {"listChanged": True},
}
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}
_CACHEABLE = ("/list", "/read", "/discover")
_SERVER_INFO = f"{META}serverInfo"


class GatewayServer:
    """Routes each request to the gateway's tools, resources, prompts or notices."""

    def __init__(self, gateway: Gateway, source_wait_s: float = 0) -> None:
        """For its first `source_wait_s`, a request waits for the sources that are still starting."""
        self._gateway = gateway
        self._sources_due_at = time.monotonic() + source_wait_s
        resources = Resources(gateway.runtime)
        self._notices = Notices(gateway, resources)
        self._relay = Relay(gateway)
        reads = Reads(gateway, self._relay, resources)
        page = schemas.PageParams
        shared: dict[str, tuple[Any, Handler]] = {
            "tools/list": (page, self._list_tools),
            "tools/call": (schemas.ToolParams, self._call_tool),
            "resources/list": (page, partial(reads.list_page, "resources")),
            "resources/templates/list": (page, partial(reads.list_page, "resourceTemplates")),
            "resources/read": (schemas.ResourceParams, reads.read),
            "prompts/list": (page, partial(reads.list_page, "prompts")),
            "prompts/get": (schemas.PromptParams, reads.prompt),
            "completion/complete": (schemas.CompletionParams, reads.complete),
        }
        self._stateless_handlers = {**shared, "subscriptions/listen": (schemas.ListenParams, self._notices.listen)}
        self._session_handlers = {
            **shared,
            "resources/subscribe": (schemas.ResourceParams, self._notices.subscribe),
            "resources/unsubscribe": (schemas.ResourceParams, self._notices.unsubscribe),
            "logging/setLevel": (schemas.LogLevelParams, self._notices.set_log_level),
        }

    async def close(self) -> None:
        await self._notices.close()

    async def answer(self, context: RequestContext, client_of: Callable[[], Client]) -> bytes:
        """Gives the reply with the request's result, or raises JsonRpcError and nothing else."""
        try:
            result = await self._result_of(context, client_of)
            if context.is_stateless:
                result = _as_stateless(context.method, result)
            return encode({"jsonrpc": "2.0", "id": context.id, "result": result})
        except JsonRpcError:
            raise
        except Exception as error:
            self._gateway.runtime.report("an MCP request failed", error)
            raise JsonRpcError(INTERNAL_ERROR, INTERNAL) from None
        finally:
            context.on_cancel.clear()  # so that no cycle keeps the request in memory

    def initialize(self, context: RequestContext) -> bytes:
        """As `answer`, for the handshake. It never waits, so the session is ready for the client's next message."""
        params = schemas.checked(context.params, schemas.InitializeParams)
        revision = (
            params.protocol_version if params.protocol_version in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
        )
        if context.session:
            context.session.revision = revision
            context.session.capabilities = params.capabilities.as_dict()
        result = {"protocolVersion": revision, "serverInfo": server_info(), **self._description()}
        return encode({"jsonrpc": "2.0", "id": context.id, "result": result})

    async def _result_of(self, context: RequestContext, client_of: Callable[[], Client]) -> Result:
        route = (self._stateless_handlers if context.is_stateless else self._session_handlers).get(context.method)
        if route is None:
            return self._about_the_server(context)
        if not context.revision:
            raise JsonRpcError(INVALID_PARAMS, "Received request before initialization was complete")
        schema, handler = route
        params = schemas.checked(context.params, schema)
        try:
            client = client_of()
            if context.session:
                self._notices.note_request(context.session, client.caller, _list_asked_for(context.method, client))
            if (left_s := self._sources_due_at - time.monotonic()) > 0:
                await self._gateway.sources.wait_for_listings(left_s)
            if topic_of(context) == TOPIC:
                return await self._relay.resume(context, client.caller)
            return await handler(context, client, params)
        except Paused as paused:
            return paused.result
        except ReachError as error:
            if context.method == "tools/call":
                return text_result(self._gateway.secrets.text(str(error)))
            raise as_rpc_error(self._gateway, context, error) from None

    def _about_the_server(self, context: RequestContext) -> Result:
        if context.method == "server/discover" and context.is_stateless:
            return {"supportedVersions": [REVISION], **self._description()}
        if context.method == "ping" and not context.is_stateless:
            return {}
        raise JsonRpcError(METHOD_NOT_FOUND, "Method not found", context.method)

    def _description(self) -> Result:
        return {"capabilities": _CAPABILITIES, "instructions": self._gateway.snapshot.say("mcp_instructions")}

    async def _list_tools(self, context: RequestContext, client: Client, _: Any) -> Result:
        tools = [each for each in self._gateway.tools(client.caller) if each.builtin or not client.search_only]
        return {"tools": list_tools(tools, "mcp")}

    def _call_tool(self, context: RequestContext, client: Client, params: schemas.ToolParams) -> Awaitable[Result]:
        return ToolRequest(self._gateway, self._relay, context, client, params).answer()


def _as_stateless(method: str, result: Result) -> Result:
    """With the fields that 2026-07-28 adds to every result, and to those that a client might cache."""
    result = {"resultType": "complete", **result, "_meta": {**result.get("_meta", {}), _SERVER_INFO: server_info()}}
    if method.endswith(_CACHEABLE) and result["resultType"] == "complete":
        result.update(_NOT_CACHED)
    return result


def _list_asked_for(method: str, client: Client) -> str | None:
    """The built-in tools never change."""
    is_listing = method.endswith("/list") and not (client.search_only and method == "tools/list")
    return method.partition("/")[0] if is_listing else None
