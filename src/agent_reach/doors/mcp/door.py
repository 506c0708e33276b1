"""The `/mcp` endpoint: streamable HTTP. `GatewayApp` has already checked the origin, the token and the size."""

import asyncio
import math
import time
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qs

from agent_reach.app.gateway import Gateway
from agent_reach.channels.mcp import protocol
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest
from agent_reach.doors.asgi import Headers, Message, Receive, Send, header, respond
from agent_reach.doors.mcp import jsonrpc
from agent_reach.doors.mcp.context import DEFAULT_LOG_LEVEL, NOWHERE, RequestContext
from agent_reach.doors.mcp.headers import VERSION, accepted, check_arguments, check_routing, is_json
from agent_reach.doors.mcp.jsonrpc import ClientMessage, JsonRpcError
from agent_reach.doors.mcp.responses import McpResponse, SlowResponses
from agent_reach.doors.mcp.results import Client
from agent_reach.doors.mcp.server import GatewayServer
from agent_reach.doors.mcp.sessions import HttpSession, SessionTable

#: The revision of a request that names none.
_UNNAMED_REVISION = "2025-03-26"
#: In 2026-07-28. Any other error of a well-formed request has the status 200.
_STATUSES = {
    protocol.METHOD_NOT_FOUND: 404,
    jsonrpc.HEADER_MISMATCH: 400,
    protocol.MISSING_CAPABILITY: 400,
    protocol.UNSUPPORTED_REVISION: 400,
}
_CANCELLED = JsonRpcError(jsonrpc.REQUEST_CANCELLED, "Request cancelled")


class _HttpRefusal(JsonRpcError):
    """Raised to refuse a request with an HTTP status, before it is served."""

    def __init__(self, status: int, message: str, headers: Headers | None = None) -> None:
        super().__init__(protocol.INTERNAL_ERROR if status >= 500 else protocol.INVALID_REQUEST, message)
        self.status = status
        self.headers = headers


class _HttpRequest(NamedTuple):
    """A request to the endpoint, with its body read."""

    scope: Message
    receive: Receive
    send: Send
    client: Client
    headers: Headers
    body: bytes


class McpDoor:
    """Serves MCP over HTTP, in 2026-07-28 and in the sessions of the earlier revisions."""

    def __init__(self, gateway: Gateway, *, stateless: bool) -> None:
        """`stateless` is for workers, where a client's next request may reach another process."""
        self._gateway = gateway
        self._keeps_sessions = not stateless
        self._sessions = SessionTable()
        self._slow = SlowResponses()

    async def serve(
        self, scope: Message, receive: Receive, send: Send, caller: Caller, headers: Headers, body: bytes
    ) -> None:
        parent = headers.get(b"traceparent", b"").decode("latin-1") or None
        label = header(headers, b"x-reach-session")
        key = header(headers, b"idempotency-key")
        client = Client(caller, label, parent, _is_search_mode(scope["query_string"]), key)
        request = _HttpRequest(scope, receive, send, client, headers, body)
        revision = headers[VERSION].decode("latin-1") if VERSION in headers else _UNNAMED_REVISION
        try:
            if revision not in protocol.HANDSHAKE_REVISIONS:
                await self._serve_stateless(request, revision)
            elif self._keeps_sessions:
                await self._serve_in_session(request)
            else:
                await self._serve_without_session(request, revision)
        except _HttpRefusal as refusal:
            await respond(send, refusal.status, refusal.reply_to(None), more=refusal.headers)
        except JsonRpcError as error:
            await respond(send, 400, error.reply_to(jsonrpc.id_in(body)))

    @cached_property
    def _server(self) -> GatewayServer:
        """Made for the first request, when the gateway is open."""
        server = GatewayServer(self._gateway)
        background = self._gateway.runtime.background

        async def close_with_the_gateway() -> None:
            await background.stopping.wait()
            await server.close()

        background.spawn(close_with_the_gateway())
        return server

    async def _serve_stateless(self, request: _HttpRequest, revision: str) -> None:
        """In 2026-07-28 a client cancels a request by closing its connection."""
        message = _posted(request, needs_events=False)
        request_id = message.request_id
        if request_id is None:
            if message.method is None:
                raise _HttpRefusal(400, "In this revision a client posts no responses")
            if revision != protocol.REVISION:
                raise jsonrpc.unsupported(revision)
            return await respond(request.send, 202, b"")
        context = RequestContext(request_id, message, NOWHERE)
        _, takes_events = accepted(request.headers[b"accept"])
        is_listening = context.method == "subscriptions/listen"
        if is_listening and not takes_events:
            raise _HttpRefusal(406, "Not Acceptable: Client must accept text/event-stream")
        check_routing(context, request.scope, request.headers)
        context.open_envelope()
        name = context.params.get("name")
        if context.method == "tools/call" and isinstance(name, str):
            compiled = self._gateway.snapshot.registry.index.find(name)
            if compiled and compiled.mirrors_arguments:
                await check_arguments(context, request.scope, compiled)
        # Clients limit an event's size, so a slow result stays JSON for one that has asked for nothing else.
        wants_events = (
            is_listening or bool(context.log_level or context.capabilities) or "progressToken" in context.meta
        )
        response = McpResponse(self._slow, request.receive, request.send, {}, takes_events and wants_events)
        response.on_hangup = context.cancel
        return await self._answer(context, request.client, response)

    async def _serve_without_session(self, request: _HttpRequest, revision: str) -> None:
        message = _posted(request)
        request_id = message.request_id
        if request_id is None:
            return await respond(request.send, 202, b"")
        context = RequestContext(request_id, message, NOWHERE)
        context.revision = revision
        context.log_level = DEFAULT_LOG_LEVEL
        return await self._answer(context, request.client, McpResponse(self._slow, request.receive, request.send, {}))

    async def _serve_in_session(self, request: _HttpRequest) -> None:
        session_id = request.headers.get(b"mcp-session-id")
        if session_id is None:
            return await self._open_session(request)
        session = self._sessions.find(request.client.caller, session_id)
        if session is None:
            raise _HttpRefusal(404, "Session not found")
        try:
            if request.scope["method"] == "GET":
                return await self._stream_notices(request, session)
            if request.scope["method"] == "DELETE":
                self._sessions.remove(session)
                return await respond(request.send, 200, b"", more=session.headers)
            return await self._post_in_session(request, session)
        finally:
            session.used_at = time.monotonic()

    async def _open_session(self, request: _HttpRequest) -> None:
        is_for_a_session = request.scope["method"] in ("GET", "DELETE")
        message = None if is_for_a_session else _posted(request, allowed=b"GET, POST, DELETE")
        if message is None or message.method != "initialize" or message.request_id is None:
            raise _HttpRefusal(400, "Bad Request: Missing session ID")
        session = HttpSession(request.client.caller)
        context = RequestContext(message.request_id, message, NOWHERE)
        context.join(session)
        try:
            reply = self._server.initialize(context)
        except JsonRpcError as error:
            return await respond(request.send, 200, error.reply_to(context.id))
        if not self._sessions.add(session):
            raise _HttpRefusal(503, "Too many open sessions")
        return await respond(request.send, 200, reply, more=session.headers)

    async def _post_in_session(self, request: _HttpRequest, session: HttpSession) -> None:
        """In the earlier revisions a dropped connection is no cancellation."""
        message = _posted(request, allowed=b"GET, POST, DELETE")
        request_id = message.request_id
        if request_id is None:
            session.take(message)
            return await respond(request.send, 202, b"", more=session.headers)
        response = McpResponse(self._slow, request.receive, request.send, session.headers)
        context = RequestContext(request_id, message, response)
        context.join(session)
        context.on_cancel.append(lambda: response.end(200, _CANCELLED.reply_to(request_id)))
        session.begin(context)
        try:
            return await self._answer(context, request.client, response)
        finally:
            session.forget(context)

    async def _stream_notices(self, request: _HttpRequest, session: HttpSession) -> None:
        """Until the client hangs up, the session ends or the gateway stops."""
        _, takes_events = accepted(request.headers.get(b"accept", b""))
        if not takes_events:
            raise _HttpRefusal(406, "Not Acceptable: Client must accept text/event-stream")
        if session.outlet is not NOWHERE:
            raise _HttpRefusal(409, "Conflict: Only one SSE stream is allowed per session")
        ended = asyncio.Event()
        response = McpResponse(self._slow, request.receive, request.send, session.headers)
        response.on_hangup = ended.set
        response.ping()
        session.outlet = response
        session.on_end.append(ended.set)
        try:
            await self._gateway.runtime.background.pause(math.inf, ended)
        finally:
            session.outlet = NOWHERE
            session.on_end.remove(ended.set)
            await response.finish(200, b"")

    async def _answer(self, context: RequestContext, client: Client, response: McpResponse) -> None:
        context.outlet = response
        status = 200
        try:
            if context.method == "initialize" and not context.is_stateless:
                reply = self._server.initialize(context)
            else:
                reply = await self._server.answer(context, lambda: client)
        except JsonRpcError as error:
            status = _STATUSES.get(error.code, 200) if context.is_stateless else 200
            reply = error.reply_to(context.id)
        except asyncio.CancelledError:
            response.abandon()
            raise
        await response.finish(status, reply)


def _posted(request: _HttpRequest, allowed: bytes = b"POST", needs_events: bool = True) -> ClientMessage:
    """Raises JsonRpcError."""
    if request.scope["method"] != "POST":
        raise _HttpRefusal(405, "Method Not Allowed", {b"allow": allowed})
    if not is_json(request.headers):
        raise _HttpRefusal(400, "Content-Type must be application/json")
    takes_json, takes_events = accepted(request.headers.get(b"accept", b""))
    if not takes_json or (needs_events and not takes_events):
        raise _HttpRefusal(406, "Not Acceptable: Client must accept both application/json and text/event-stream")
    return jsonrpc.parse(request.body)


def _is_search_mode(query: bytes) -> bool:
    mode = parse_qs(query.decode("latin-1")).get("tools", ["all"])[-1] if query else "all"
    if mode not in ("all", "search"):
        raise BadRequest('tools must be "all" or "search"')
    return mode == "search"
