"""The server's ASGI app: it checks the origin, the token and the request's size, then routes to a door."""

import asyncio
from importlib import import_module
from typing import cast

from agent_reach.app.gateway import Gateway
from agent_reach.core.action import timestamp
from agent_reach.core.caller import Caller
from agent_reach.core.errors import Forbidden, ReachError, Unauthorized
from agent_reach.core.jsontext import decode, encode
from agent_reach.doors import cors, well_known
from agent_reach.doors.asgi import (
    FOR_FRONT_ENDS,
    INTERNAL,
    PROBLEM,
    TOKEN_HOLDER,
    App,
    Headers,
    Message,
    Receive,
    Send,
    TooManyRequests,
    header,
    parse_json,
    problem,
    read_body,
    replay_body,
    respond,
    status_of,
)
from agent_reach.doors.mcp.door import McpDoor
from agent_reach.doors.open_requests import OpenRequests, holder_of
from agent_reach.doors.rest.call import post_call
from agent_reach.doors.wrong_tokens import WrongTokenLog

#: As the log names them. Any other path is the REST API's, and is not logged, since it could hold a token.
_DOORS = {"/mcp": "/mcp", "/mcp/": "/mcp", "/metrics": "/metrics"}
_MCP = ("/mcp", "/mcp/")
_SERVER_ERROR = -32000


class GatewayApp:
    """The ASGI application in front of every HTTP door.

    It serves `POST /v1/calls` and `/mcp` directly, for speed, and leaves the rest of the API to FastAPI.
    """

    def __init__(self, gateway: Gateway, max_open: int, shares_port: bool = False) -> None:
        self._gateway = gateway
        self._api: App | None = None
        self._mcp = McpDoor(gateway, stateless=shares_port)
        self._open_requests = OpenRequests(max_open)
        self.wrong_tokens = WrongTokenLog()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        try:
            if b"origin" in headers and self._is_for_web_pages(scope["path"], headers):
                send = cors.readable_by(headers[b"origin"], send)  # for the refusals below too
                if cors.is_preflight(scope, headers):  # a browser sends no token with it
                    return await cors.answer_preflight(headers, send)
            await self._route(scope, headers, receive, send)
        except ReachError as error:
            status = status_of(error)
            detail = self._gateway.secrets.text(str(error))
            more = well_known.headers_for(error, self._gateway.snapshot.settings, scope)
            if status in (403, 429, 503) and _is_from_an_mcp_client(scope):
                await respond(send, status, _as_json_rpc(status, detail), more=more)
            else:
                await respond(send, status, problem(status, detail, scope["path"]), PROBLEM.encode(), more)
        except Exception as error:
            self._gateway.runtime.report("a request failed", error)
            if "caller" not in scope:  # FastAPI answers first, and then raises
                await respond(send, 500, problem(500, INTERNAL), PROBLEM.encode())

    async def _route(self, scope: Message, headers: Headers, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path == "/healthz":
            return await respond(send, 200, self._health())
        if path in ("/", "/console") or path.startswith("/console/"):
            from agent_reach.doors.console.door import serve  # a server that nobody looks at never loads it

            return await serve(self._gateway, self.wrong_tokens, scope, receive, send)
        if path.startswith(well_known.PREFIX):
            return await well_known.serve_metadata(self._gateway.snapshot.settings, scope, send)
        caller = await self._authenticate(scope, headers)
        holder = holder_of(caller)
        scope[TOKEN_HOLDER] = holder
        if not self._open_requests.enter(holder):
            raise TooManyRequests(self._gateway.snapshot.say("too_many_requests", limit=self._open_requests.limit))
        try:
            return await self._serve(caller, scope, headers, receive, send)
        finally:
            self._open_requests.leave(holder)

    async def _serve(self, caller: Caller, scope: Message, headers: Headers, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if self._gateway.snapshot.has_per_user_credentials:
            await self._gateway.sources.greet(caller)
        body = await read_body(headers, receive)
        if path == "/v1/calls" and scope["method"] == "POST":
            return await respond(send, 200, await post_call(self._gateway, caller, headers, body))
        if path in _MCP:
            return await self._mcp.serve(scope, receive, send, caller, headers, body)
        if body:  # treated as JSON whatever `curl -d` calls it, and checked for depth
            parse_json(body)
            scope["headers"] = [*{**headers, b"content-type": b"application/json"}.items()]
        if self._api is None:  # FastAPI is slow to import, and a gateway that only takes calls never needs it
            module = await asyncio.to_thread(import_module, f"{__package__}.rest.api")
            self._api = cast(App, self._api or module.make_api(self._gateway))
        scope["caller"] = caller
        return await self._api(scope, replay_body(body, receive), send)

    def _is_for_web_pages(self, path: str, headers: Headers) -> bool:
        """Raises Forbidden for another page at `/mcp`. A desktop chat application may send any origin."""
        is_allowed = cors.is_allowed(self._gateway.snapshot.settings.server, headers)
        if path in _MCP and not is_allowed:
            raise Forbidden("this origin is not in server.allowed_origins")
        return is_allowed and (path in _MCP or path.startswith(FOR_FRONT_ENDS))

    def _health(self) -> bytes:
        """Anyone may ask, so it tells when an edit was refused, and not why."""
        refused = self._gateway.watcher.refused
        return encode({"status": "ok", "edit_refused_at": timestamp(refused.at)} if refused else {"status": "ok"})

    async def _authenticate(self, scope: Message, headers: Headers) -> Caller:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        try:
            if scheme.lower() == b"bearer":
                named_user = header(headers, b"x-reach-user") or None
                if caller := await self._gateway.authenticator.by_token(token.strip(), named_user):
                    return caller
            raise Unauthorized(self._gateway.snapshot.say("token_wrong" if token else "token_needed"))
        except Unauthorized:
            if scheme:  # a request without the header has tried no token
                self.wrong_tokens.note(_DOORS.get(scope["path"], "the REST API"), scope)
            raise


def _is_from_an_mcp_client(scope: Message) -> bool:
    accepted = dict(scope["headers"]).get(b"accept", b"")
    return scope["path"] in _MCP and b"text/event-stream" in accepted


def _as_json_rpc(status: int, detail: str) -> bytes:
    """The problem as a JSON-RPC error too, since an MCP client shows its user the reason of no other body."""
    fields = decode(problem(status, detail))
    return encode(
        {**fields, "jsonrpc": "2.0", "id": None, "error": {"code": _SERVER_ERROR, "message": fields["detail"]}}
    )
