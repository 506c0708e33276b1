"""One connection to an MCP server, from its handshake to its end."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio

from agent_reach.channels.mcp.attempt import BRIEF_S, McpAttempt
from agent_reach.channels.mcp.handshake import ServerCapabilities, greet
from agent_reach.channels.mcp.incoming import Incoming
from agent_reach.channels.mcp.lists import LISTS, MAX_LISTED
from agent_reach.channels.mcp.open_calls import OpenCalls
from agent_reach.channels.mcp.questions import Questioner
from agent_reach.channels.mcp.requester import Requester
from agent_reach.channels.mcp.routing import ArgumentHeaders, argument_headers
from agent_reach.channels.mcp.server import ListChanged, McpServer
from agent_reach.channels.mcp.subscriptions import Subscriptions
from agent_reach.channels.mcp.transport import Transport
from agent_reach.core.jsontext import encode
from agent_reach.core.reply import MAX_REPLY, TURNED_AWAY, Failure, Refused, Unanswered

MAX_PAGES = 1000


class McpConnection:
    """One session with an MCP server, which sends each request once. `McpLink` replaces it when it ends."""

    def __init__(self, transport: Transport, server: McpServer, called: threading.Event) -> None:
        """`called` is set before the first call goes out."""
        self.server = server
        self.say = transport.say
        self.called = called
        self.requester = Requester(transport)
        self.offered = ServerCapabilities()
        #: Whether it speaks 2026-07-28, which has no handshake.
        self.is_stateless = False
        #: Its tools may have changed, or its health is in doubt.
        self.stale = asyncio.Event()
        self.ended = asyncio.Event()
        #: The least severe level that the server has been told to log.
        self.log_level: str | None = None
        self.calls = OpenCalls()
        self.questioner = Questioner(server.may_ask, self.say)
        self.incoming = Incoming(transport, self.calls, self.questioner, lambda notice: server.notify(notice))
        self.incoming.handlers = {
            "notifications/tools/list_changed": lambda _: self.stale.set(),
            "notifications/resources/list_changed": lambda _: self.announce("resources"),
            "notifications/prompts/list_changed": lambda _: self.announce("prompts"),
        }
        self.subscriptions = Subscriptions(self)
        #: The latest listings, until the server says that they have changed.
        self.listed: dict[str, list[Any]] = {}
        #: For the tools that want some of their arguments repeated as HTTP headers.
        self.argument_headers: dict[str, ArgumentHeaders] = {}

    @property
    def lost(self) -> bool:
        return self.ended.is_set()

    @asynccontextmanager
    async def opened(self, *, by_handshake: bool) -> AsyncIterator[None]:
        """Without `by_handshake`, the newest revision comes first."""
        transport = self.requester.transport
        transport.take = self.incoming.take
        transport.on_end = self.end
        try:
            await transport.open()
            greeting = await greet(self.requester, self.questioner.session_capabilities, by_handshake=by_handshake)
            self.offered = greeting.offered
            self.is_stateless = transport.is_stateless
            namespace = self.server.namespace
            # A person knows the server by its prefix, if it has one.
            self.questioner.server_name = namespace.prefix.strip("_-. ") or greeting.name or namespace.label
            yield
        finally:
            self.incoming.close()
            with anyio.CancelScope(shield=True):
                await transport.close()

    def announce(self, kind: str) -> None:
        self.listed = {key: each for key, each in self.listed.items() if LISTS[key].capability != kind}
        self.server.notify(ListChanged(kind))

    async def list_all(self, key: str) -> list[Any]:
        """Every page of a listing, with each item as the server wrote it. Many servers list tools unannounced.

        Too many tools are a failure. Any other listing is cut just past the limit.
        """
        is_offered = getattr(self.offered, LISTS[key].capability) is not None
        if not is_offered and key != "tools":
            return []
        items: dict[bytes, Any] = {}
        cursors: list[str | None] = [None]
        while len(cursors) <= MAX_PAGES and sum(map(len, items)) <= MAX_REPLY:
            page = await self._page(key, cursors[-1], may_be_refused=cursors[-1] == "" or not is_offered)
            items |= await asyncio.to_thread(_by_content, page.get(key))
            if len(items) > MAX_LISTED and key == "tools":
                break
            cursor = page.get("nextCursor")
            if len(items) > MAX_LISTED or not isinstance(cursor, str) or cursor in cursors:
                if key == "tools" and self.is_stateless and self.server.address.url:
                    self.argument_headers = await asyncio.to_thread(argument_headers, items)
                return list(items.values())[: MAX_LISTED + 1]
            cursors.append(cursor)
        raise Refused("too_large", f"it lists more than {MAX_LISTED} {key}, {MAX_PAGES} pages or {MAX_REPLY >> 20} MiB")

    async def tell(self, method: str, params: dict[str, Any]) -> None:
        """For a brief request whose result is empty. Raises a Failure."""
        try:
            async with asyncio.timeout(BRIEF_S):
                await self.requester.send(McpAttempt(method=method), params)
        except TimeoutError:
            raise Unanswered("timeout", self.say("timeout", seconds=BRIEF_S), transient=True) from None

    async def _page(self, key: str, cursor: str | None, *, may_be_refused: bool) -> dict[str, Any]:
        attempt = McpAttempt(method=LISTS[key].method)
        try:
            return await self.requester.send(attempt, {} if cursor is None else {"cursor": cursor})
        except Failure as failure:
            is_unknown_method = attempt.is_unknown_method and key != "tools"
            is_final = attempt.error and not (failure.transient or failure.busy or failure.code in TURNED_AWAY)
            if is_final and (may_be_refused or is_unknown_method):
                return {}
            raise

    def end(self) -> None:
        self.ended.set()
        self.stale.set()


def _by_content(items: Any) -> dict[bytes, Any]:
    """A page that is given twice then adds nothing."""
    return {encode(each): each for each in items} if isinstance(items, list) else {}
