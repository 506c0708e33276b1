"""Streamable HTTP through the SDK, in every revision that it serves."""

import asyncio

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from agent_reach.core.jsontext import fingerprint
from agent_reach.doors.asgi import Message, Receive, Send
from agent_reach.doors.mcp.results import Client
from agent_reach.doors.mcp.server import ToolServer
from agent_reach.gateway import Gateway

_CLIENT = "agent_reach.client"


class Sessions:
    def __init__(self, gateway: Gateway, stateless: bool) -> None:
        self._background = gateway.pipeline.background
        self._server = ToolServer(gateway, lambda context: context.request.scope[_CLIENT])
        self._manager = StreamableHTTPSessionManager(self._server, stateless=stateless)
        self._posts = 0

    async def start(self) -> None:
        started = asyncio.Event()
        self._background.spawn(self._run(started))
        await started.wait()

    async def serve(self, scope: Message, receive: Receive, send: Send, client: Client) -> None:
        # The SDK lets only the identity that opened a session use it.
        identity = fingerprint(client.caller.user_name, client.caller.agent_name)
        scope["user"], scope[_CLIENT] = AuthenticatedUser(AccessToken(token="", client_id=identity, scopes=[])), client
        is_post = scope["method"] == "POST"
        self._posts += is_post
        try:
            await self._manager.handle_request(scope, receive, send)
        finally:
            self._posts -= is_post

    async def _run(self, started: asyncio.Event) -> None:
        """When the gateway stops, calls in flight get their answers, and then the idle streams end."""
        async with self._manager.run():
            started.set()
            await self._background.stopping.wait()
            self._server.close()
            for _ in range(1200):
                if not self._posts:
                    break
                await asyncio.sleep(0.05)
