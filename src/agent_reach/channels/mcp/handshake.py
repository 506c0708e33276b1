"""Agrees on a revision with a server: by `server/discover` in 2026-07-28, and by `initialize` in the earlier ones."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from agent_reach.channels.mcp.attempt import McpAttempt
from agent_reach.channels.mcp.protocol import HANDSHAKE_REVISIONS, META, REVISION, UNSUPPORTED_REVISION
from agent_reach.channels.mcp.requester import CLIENT_INFO, Requester
from agent_reach.core.reply import Failure, Unanswered

#: An older server may ignore a method that it does not know.
DISCOVER_S = 10


class Offer(msgspec.Struct, rename="camel"):
    """What a server promises of its tools, resources or prompts."""

    list_changed: bool | None = None
    subscribe: bool | None = None


class ServerCapabilities(msgspec.Struct):
    """What a server offers, as far as the gateway uses it."""

    tools: Offer | None = None
    resources: Offer | None = None
    prompts: Offer | None = None
    logging: dict[str, Any] | None = None


class _Discovered(msgspec.Struct, rename="camel"):
    """The result of `server/discover`."""

    supported_versions: list[str]
    capabilities: ServerCapabilities
    meta: dict[str, Any] | None = msgspec.field(default=None, name="_meta")


class _Initialized(msgspec.Struct, rename="camel"):
    """The result of `initialize`."""

    protocol_version: str
    capabilities: ServerCapabilities
    server_info: Any = None


@dataclass(frozen=True, slots=True)
class Greeting:
    """What a server says of itself."""

    offered: ServerCapabilities
    name: str | None


async def greet(requester: Requester, capabilities: dict[str, Any], *, by_handshake: bool) -> Greeting:
    """Without `by_handshake`, the newest revision comes first. `capabilities` are for the earlier ones."""
    if not by_handshake and (greeting := await _discover(requester)):
        return greeting
    attempt = McpAttempt(method="initialize")
    try:
        return await _initialize(requester, attempt, capabilities)
    except Failure:
        # A server that was slow to start may have taken the first request after all, and kept to its revision.
        is_newer = attempt.error and attempt.error.code == UNSUPPORTED_REVISION
        if is_newer and not by_handshake and (greeting := await _discover(requester)):
            return greeting
        raise


async def _discover(requester: Requester) -> Greeting | None:
    """None for any answer but that of a server of 2026-07-28. A failure of the network says nothing, and is raised."""
    requester.transport.version = REVISION
    requester.transport.is_stateless = True
    attempt = McpAttempt(method="server/discover")
    try:
        async with asyncio.timeout(DISCOVER_S):
            result = await requester.send(attempt, {})
        found = msgspec.convert(result, _Discovered, strict=False)
    except (TimeoutError, msgspec.ValidationError):
        return None
    except Failure:
        if attempt.error is None:
            raise
        return None
    if REVISION not in found.supported_versions:
        return None
    return Greeting(found.capabilities, _name_in((found.meta or {}).get(f"{META}serverInfo")))


async def _initialize(requester: Requester, attempt: McpAttempt, capabilities: dict[str, Any]) -> Greeting:
    transport = requester.transport
    transport.version = None
    transport.is_stateless = False
    params = {"protocolVersion": HANDSHAKE_REVISIONS[-1], "capabilities": capabilities, "clientInfo": CLIENT_INFO}
    found = msgspec.convert(await requester.send(attempt, params), _Initialized, strict=False)
    if found.protocol_version not in HANDSHAKE_REVISIONS:
        raise ConnectionError(f"it speaks the unknown revision {found.protocol_version}")
    transport.version = found.protocol_version
    transport.listen()
    with suppress(Unanswered):  # the listing that follows shows whether the session is there
        await transport.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
    return Greeting(found.capabilities, _name_in(found.server_info))


def _name_in(about: Any) -> str | None:
    name = about.get("name") if isinstance(about, dict) else None
    return name if isinstance(name, str) else None
