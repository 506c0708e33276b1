"""Sends requests in one session: it numbers them, adds what the revision asks for, and classifies each failure."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from itertools import count
from typing import Any

from agent_reach.channels.mcp.attempt import BRIEF_S, McpAttempt
from agent_reach.channels.mcp.messages import RpcError
from agent_reach.channels.mcp.protocol import META
from agent_reach.channels.mcp.transport import Transport
from agent_reach.core.reply import Failure, Refused

CLIENT_INFO = {"name": "agent-reach", "version": version("agent-reach-gateway")}
_VERSION_KEY = f"{META}protocolVersion"
_CLIENT_KEY = f"{META}clientInfo"
_CAPABILITIES_KEY = f"{META}clientCapabilities"


class Requester:
    """The one way in which a request goes to a server."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        #: The server no longer knows the session.
        self.was_disowned = False
        self._ids = count(1)

    async def send(self, attempt: McpAttempt, params: dict[str, Any]) -> dict[str, Any]:
        """Sends one request once, and gives its result as it came. Raises a Failure."""
        transport = self.transport
        attempt.id = next(self._ids)
        message = {"jsonrpc": "2.0", "id": attempt.id, "method": attempt.method}
        if transport.is_stateless:
            meta = {
                _VERSION_KEY: transport.version,
                _CLIENT_KEY: CLIENT_INFO,
                _CAPABILITIES_KEY: attempt.capabilities,
                **params.get("_meta", {}),
            }
            message["params"] = {**params, "_meta": meta}
        elif params:
            message["params"] = params
        try:
            return await transport.request(attempt, message)
        except RpcError as error:
            attempt.error = error
            failure = attempt.explain(error, transport.say)
        if await self._is_disowned(attempt, failure):
            self.was_disowned = True
            transport.on_end()
            raise Refused(failure.code, failure.message, transient=True, resend=True)
        raise failure

    async def _is_disowned(self, attempt: McpAttempt, failure: Failure) -> bool:
        """The protocol says 404 for a lost session, and many servers say 400. A ping tells that from other causes."""
        if not attempt.may_be_disowned or failure.partly or attempt.method == "ping":
            return False
        ping = McpAttempt(method="ping")
        with suppress(Failure, TimeoutError):
            async with asyncio.timeout(BRIEF_S):
                await self.send(ping, {})
        return self.was_disowned or (ping.may_be_disowned and ping.status == attempt.status)
