"""Keeps a connection to one MCP server, and makes a new one whenever it ends."""

import asyncio
import logging
import math
import random
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import TaskGroup

from agent_reach.channels.base import Context
from agent_reach.channels.mcp.connection import McpConnection
from agent_reach.channels.mcp.endpoint import McpEndpoint, SessionIdentity
from agent_reach.channels.mcp.process import StdioTransport
from agent_reach.channels.mcp.roots import SessionRoots
from agent_reach.channels.mcp.server import McpServer
from agent_reach.channels.mcp.transport import Transport
from agent_reach.channels.mcp.web import HttpTransport
from agent_reach.core.action import CONNECT_REQUIRED
from agent_reach.core.caller import OWNER
from agent_reach.core.reply import TURNED_AWAY, Failure, NotSent, Refused
from agent_reach.credentials.oauth.personal import NO_ACCESS_TOKEN

log = logging.getLogger("agent_reach")
#: Long enough for a launcher that first downloads the server.
START_S = 120
LIST_S = 30
#: Listing again finds changes that were not announced, and a server that hangs.
RELIST_S = 60
NO_HANDSHAKE_S = 300
MIN_PAUSE_S = 0.25
MAX_PAUSE_S = 15
_PERSONAL_CODES = (CONNECT_REQUIRED, NO_ACCESS_TOKEN)

Listed = Callable[[list[Any]], Awaitable[None]]


class McpLink:
    """A lasting link to one MCP server, which reconnects with backoff and keeps its tool list current."""

    def __init__(
        self,
        server: McpServer,
        identity: SessionIdentity,
        context: Context,
        place: str,
        *,
        by_handshake: bool = False,
        roots: dict[str, Any] | None = None,
    ) -> None:
        """`roots` makes it one caller's own."""
        self._by_handshake = by_handshake
        self._roots = roots
        self._server = server
        self._address = server.address
        self.identity = identity
        self._context = context
        self._place = place
        self._connection: McpConnection | None = None
        self._cancel_scope = anyio.CancelScope()
        self._wanted = asyncio.Event()
        #: Set, and replaced, each time that a try to connect ends.
        self._attempt_ended = asyncio.Event()
        #: The last one that was logged.
        self.problem: str | None = None
        self._failure: Failure | None = None
        self._is_ending = False

    @property
    def was_turned_away(self) -> bool:
        """Whether the server refused the last try for who was asking."""
        return isinstance(self._failure, Refused) and self._failure.code in TURNED_AWAY

    @property
    def is_lost(self) -> bool:
        return self._connection is not None and self._connection.lost

    @property
    def is_watched(self) -> bool:
        return self._connection is not None and self._connection.subscriptions.is_watched

    async def run_once(self, listed: Listed) -> None:
        """Until its one session ends, or fails to begin."""
        with self._cancel_scope:
            await self._run_session(listed, asyncio.Event())

    async def run(self, listed: Callable[[list[Any] | None], Awaitable[None]]) -> None:
        """`listed` is given each listing, and None after each failure. With no credential, a refusal ends it."""
        with self._cancel_scope:
            async with anyio.create_task_group() as sessions:
                await self._reconnect(sessions, listed)

    async def _reconnect(self, sessions: TaskGroup, listed: Callable[[list[Any] | None], Awaitable[None]]) -> None:
        pause = MIN_PAUSE_S
        while True:
            began = anyio.current_time()
            replaceable = asyncio.Event()
            sessions.start_soon(self._run_session, listed, replaceable)
            await replaceable.wait()
            await listed(None)
            if self.was_turned_away and self.identity.caller is None:
                return
            pause = MIN_PAUSE_S if anyio.current_time() - began > MAX_PAUSE_S else min(pause * 2, MAX_PAUSE_S)
            await anyio.sleep(MIN_PAUSE_S)
            with anyio.move_on_after((pause - MIN_PAUSE_S) * random.uniform(0.8, 1)):
                await self._wanted.wait()

    def stop(self) -> None:
        self._cancel_scope.cancel()

    def end_session(self) -> None:
        """For `run_once`. Unlike `stop`, it lets calls finish, and tells the server."""
        self._is_ending = True
        if self._connection:
            self._connection.stale.set()

    def hurry(self) -> None:
        self._wanted.set()

    async def connection(self, seconds: float) -> McpConnection:
        """The live connection. If there is none, it waits for one attempt to connect. Raises NotSent."""
        if not self._connection or self._connection.lost:
            self.hurry()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._attempt_ended.wait()
        if self._connection and not self._connection.lost:
            return self._connection
        failure = self._failure
        pause = failure.retry_after if failure else None
        if isinstance(failure, NotSent):
            raise NotSent(failure.code, failure.message, transient=failure.transient, retry_after=pause)
        if failure and self.was_turned_away and self.identity.caller != OWNER:
            why = self._context.secrets.text(failure.message)[:300]
            raise NotSent(failure.code, self._context.say("source_refused_you", why=why))
        raise NotSent("unreachable", self._context.say("source_down"), transient=True, retry_after=pause)

    async def _run_session(self, listed: Listed, replaceable: asyncio.Event) -> None:
        """`replaceable` is set once the next session may begin."""
        try:
            await self._connect(listed, replaceable)
        except Exception as error:
            if not replaceable.is_set():
                self._note(error)
        finally:
            replaceable.set()

    async def _connect(self, listed: Listed, replaceable: asyncio.Event) -> None:
        called = threading.Event()
        server = self._server
        # A second process would not share the first one's state, so a command changes its revision as a whole.
        has_changed_over = bool(not self._address.url and server.need_a_session and server.may_shake_hands)
        by_handshake = self._by_handshake or has_changed_over
        connection = McpConnection(self._transport(called), server, called)
        connection.incoming.roots = SessionRoots(self._roots) if self._roots else None
        was_up = False
        was_reached = True
        try:
            with anyio.fail_after(LIST_S if self._address.url else START_S) as starting:
                async with connection.opened(by_handshake=by_handshake), anyio.create_task_group() as group:
                    await listed(await connection.list_all("tools"))
                    starting.deadline = math.inf
                    was_up = True
                    self._take_into_use(connection)
                    group.start_soon(connection.subscriptions.listen)
                    try:
                        await self._follow(connection, listed)
                    finally:
                        connection.end()
                        if connection.requester.was_disowned:  # its other calls may take long yet
                            replaceable.set()
                        await connection.calls.drain()
                        group.cancel_scope.cancel()
        except NotSent:
            was_reached = False
            raise
        finally:
            connection.end()
            if not was_up:
                if by_handshake and was_reached:
                    server.no_handshake_until = time.monotonic() + NO_HANDSHAKE_S
                self._end_attempt()
            if self._connection is connection:
                self._connection = None

    def _take_into_use(self, connection: McpConnection) -> None:
        self._connection = connection
        self.problem = None
        self._failure = None
        self._end_attempt()
        is_common = self.identity.caller in (None, OWNER) and not (self._by_handshake or self._roots)
        for kind in ("resources", "prompts"):
            if is_common and getattr(connection.offered, kind) is not None:
                connection.announce(kind)

    async def _follow(self, connection: McpConnection, listed: Listed) -> None:
        while not self._is_ending:
            with anyio.move_on_after(RELIST_S):
                await connection.stale.wait()
            connection.stale.clear()
            if self._is_ending:
                return
            if connection.lost:
                raise ConnectionError("the connection ended")
            try:
                with anyio.fail_after(LIST_S):
                    tools = await connection.list_all("tools")
            except TimeoutError:
                if not connection.calls:  # a server that does one thing at a time may only be busy
                    raise
            else:
                await listed(tools)
            await anyio.sleep(0.05)  # a burst of notices costs one listing

    def _transport(self, called: threading.Event) -> Transport:
        say = self._context.say
        if self._address.url:
            return HttpTransport(McpEndpoint(self._address.url, self._address.headers, self.identity, say), say)
        return StdioTransport(self._address, self._context, self._place, called)

    def _end_attempt(self) -> None:
        self._wanted.clear()
        self._attempt_ended.set()
        self._attempt_ended = asyncio.Event()

    def _note(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._failure = error if isinstance(error, Failure) else None
        problem = self._context.secrets.text(str(error) or type(error).__name__)[:500]
        is_about_the_person = self.was_turned_away or (self._failure and self._failure.code in _PERSONAL_CODES)
        if is_about_the_person and self.identity.caller != OWNER:
            return
        if problem != self.problem and not self._by_handshake:
            log.warning("%s: the MCP server is not available, and will be tried again: %s", self._place, problem)
        self.problem = problem
