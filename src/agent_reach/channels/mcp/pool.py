"""The sessions with one MCP server: one for all callers, and further ones where an account or roots are personal."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

from agent_reach.channels.base import Context, Request
from agent_reach.channels.mcp.connection import McpConnection
from agent_reach.channels.mcp.endpoint import SessionIdentity
from agent_reach.channels.mcp.exchange import Exchange
from agent_reach.channels.mcp.link import LIST_S, McpLink
from agent_reach.channels.mcp.listings import Listings
from agent_reach.channels.mcp.roots import roots_of
from agent_reach.channels.mcp.server import McpServer
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.caller import OWNER, Caller
from agent_reach.core.events import Listener
from agent_reach.core.jsontext import decode, encode
from agent_reach.core.reply import TURNED_AWAY, NotSent
from agent_reach.credentials.credential import OutboundCredential

log = logging.getLogger("agent_reach")
MAX_SESSIONS = 100
IDLE_S = 300
#: How often idle sessions are ended, and while no tools are known, someone is looked for who could list them.
TEND_S = 3
MAX_RETRY_S = 30

Listed = Callable[[list[Any] | None], Awaitable[None]]


class _Key(NamedTuple):
    """Which of a server's further sessions is meant."""

    #: With a per-user credential, the person's.
    account: str | None
    #: For a session with roots: the identity of the caller whose they are, and their JSON.
    owner: object = None
    roots: bytes | None = None
    #: It is of the earlier revisions, though the server speaks both.
    by_handshake: bool = False

    @property
    def lists_tools(self) -> bool:
        """Any other has a session beside it that lists them for the same account."""
        return self.owner is None and not self.by_handshake


@dataclass(eq=False)
class _Session:
    """A link that is made when it is needed, and how it is being used."""

    link: McpLink
    users: int = 0
    used_at: float = field(default_factory=time.monotonic)

    def release(self) -> None:
        self.users -= 1
        self.used_at = time.monotonic()


class _InUse(list[_Session]):
    """The sessions that a block has taken, which it releases as it ends."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for session in self:
            session.release()


class McpPool:
    """Gives each call a session that speaks as its caller, and reports the tools that all the sessions list."""

    def __init__(
        self, server: McpServer, credential: OutboundCredential | None, context: Context, place: str, listed: Listed
    ) -> None:
        """`listed` is given each change of the tools, and None after each failure."""
        self.server = server
        self._link_as = partial(McpLink, server, context=context, place=place)
        self._credential = credential
        self._say = context.say
        self._listed = listed
        # Where nothing is shared, this one shows no credential. Many servers list their tools to anyone.
        self._common = self._link_as(
            SessionIdentity(credential, None if credential and not credential.is_shared else OWNER)
        )
        self._common_tried = asyncio.Event()
        #: The least recently used comes first.
        self._sessions: dict[_Key, _Session] = {}
        self._links = {self._common}
        self._listings = Listings(MAX_SESSIONS)
        #: While no tools are known: for each account that could list them, when to try, and the last pause.
        self._retries: dict[str, tuple[float, float]] = {}
        self._place = place
        self._publishing = asyncio.Lock()
        self._tasks = BackgroundTasks()

    async def run(self) -> None:
        """Until `stop`."""
        per_user = self._credential if self._credential and self._credential.is_per_user else None
        self._tasks.spawn(self._common.run(self._common_listed if per_user else self._listed))
        try:
            await self._tasks.pause(LIST_S, self._common_tried)
            while not self._tasks.stopping.is_set():
                self._end_idle_sessions()
                if per_user:
                    await self._tend(per_user)
                await self._tasks.pause(TEND_S)
        finally:
            self.stop()
            await self._tasks.finish()

    def stop(self) -> None:
        self._tasks.stopping.set()
        for link in self._links:
            link.stop()

    def hurry(self) -> None:
        self._common.hurry()

    @asynccontextmanager
    async def connection_for(self, caller: Caller, seconds: float) -> AsyncIterator[McpConnection]:
        """For what is not a call. With roots, it is the caller's latest session. Raises NotSent."""
        with _InUse() as in_use:
            account, connection = await self._main_connection(in_use, caller, seconds)
            own = (key for key in reversed(self._sessions) if (key.account, key.owner) == (account, caller.identity))
            latest = next(own, None)
            yield await self._use(in_use, latest, caller, seconds) if latest else connection

    @asynccontextmanager
    async def exchange(self, request: Request, method: str, name: str) -> AsyncIterator[Exchange]:
        """Raises NotSent. No session is given up for another person's during the block."""
        caller = request.caller
        seconds = request.timeout / 3
        with _InUse() as in_use:
            account, connection = await self._main_connection(in_use, caller, seconds)
            key = _Key(account, by_handshake=self._is_better_in_a_session(connection, request.listener, name))
            takes_roots = "roots" in self.server.may_ask and (key.by_handshake or not connection.is_stateless)
            if takes_roots and (roots := request.kept or await roots_of(request.listener, self._say)):
                key = key._replace(owner=caller.identity, roots=encode(roots))
            if not key.lists_tools:
                try:
                    connection = await self._use(in_use, key, caller, seconds)
                except NotSent:
                    if not key.by_handshake:
                        raise
            yield Exchange(connection, request, method, name)

    async def _main_connection(
        self, in_use: _InUse, caller: Caller, seconds: float
    ) -> tuple[str | None, McpConnection]:
        """The caller's account, if they have one of their own, and the session that lists the tools for it."""
        account = await self._credential.account_of(caller) if self._credential else None
        if account is None:
            return None, await self._common.connection(seconds)
        return account, await self._use(in_use, _Key(account), caller, seconds)

    def _is_better_in_a_session(self, connection: McpConnection, listener: Listener, name: str) -> bool:
        """A client of the earlier revisions that can be asked meets the server as it would directly."""
        server = self.server
        if not (connection.is_stateless and server.address.url and server.may_shake_hands):
            return False
        can_be_asked = bool(connection.questioner.capabilities_of(listener))
        return can_be_asked and (listener.holds_session or name in server.need_a_session)

    async def _use(self, in_use: _InUse, key: _Key, caller: Caller, seconds: float) -> McpConnection:
        session = self._session_of(key, caller)
        session.users += 1
        in_use.append(session)
        return await session.link.connection(seconds)

    def _session_of(self, key: _Key, caller: Caller) -> _Session:
        if self._tasks.stopping.is_set():
            raise NotSent("unreachable", self._say("source_down"), transient=True)
        session = self._sessions.pop(key, None)
        if session is None or session.link.is_lost:
            self._make_room()
            roots = decode(key.roots) if key.roots else None
            link = self._link_as(SessionIdentity(self._credential), by_handshake=key.by_handshake, roots=roots)
            link.problem = self._common.problem
            session = _Session(link)
            self._links.add(link)
            self._tasks.spawn(self._keep(key, session))
        if key.account is not None:
            # The same person, with their latest access token. Templates see no agent, since agents share the session.
            session.link.identity.caller = Caller(caller.user, None, caller.client, caller.access_token)
        self._sessions[key] = session
        return session

    def _make_room(self) -> None:
        if len(self._sessions) < MAX_SESSIONS:
            return
        idle = next((key for key, each in self._sessions.items() if not each.users), None)
        if idle is None:
            raise NotSent("busy", self._say("source_full", limit=MAX_SESSIONS), busy=True, retry_after=1)
        self._sessions.pop(idle).link.end_session()

    async def _keep(self, key: _Key, session: _Session) -> None:
        async def listed(tools: list[Any]) -> None:
            if key.lists_tools:
                await self._take_listing(str(key.account), tools)

        try:
            await session.link.run_once(listed)
        finally:
            if key.lists_tools:
                self._common.problem = session.link.problem  # so that one outage is logged once
            self._links.discard(session.link)
            if self._sessions.get(key) is session:
                del self._sessions[key]

    def _end_idle_sessions(self) -> None:
        for key, session in list(self._sessions.items()):
            if not (session.users or session.link.is_watched) and time.monotonic() - session.used_at > IDLE_S:
                self._sessions.pop(key).link.end_session()

    async def _tend(self, credential: OutboundCredential) -> None:
        if self._listings.is_empty:
            with suppress(NotSent):
                await self._list_as_someone(credential)
        await self._listed(None)

    async def _list_as_someone(self, credential: OutboundCredential) -> None:
        """Each account is tried ever more rarely, and not again once the server has turned it away."""
        holders = await credential.holders()
        retries = {}
        for holder in holders:
            with suppress(NotSent):
                account = str(await credential.account_of(holder))
                due, pause = self._retries.get(account, (0, TEND_S))
                if time.monotonic() >= due and self._listings.is_empty:
                    pause = await self._try_listing(holder, pause)
                    due = time.monotonic() + pause
                retries[account] = (due, pause)
        self._retries = retries

    async def _try_listing(self, holder: Caller, pause: float) -> float:
        """Gives the pause before the next try."""
        try:
            async with self.connection_for(holder, LIST_S):
                pass
        except NotSent as failure:
            if failure.code in TURNED_AWAY:
                log.warning("%s: as %s, %s", self._place, holder.user_name, failure.message)
                return math.inf
        return min(2 * pause, MAX_RETRY_S)

    async def _common_listed(self, tools: list[Any] | None) -> None:
        if tools is not None:
            await self._take_listing("", tools)
        self._common_tried.set()

    async def _take_listing(self, account: str, tools: list[Any]) -> None:
        async with self._publishing:
            if self._listings.put(account, tools, {"", *(key.account or "" for key in self._sessions)}):
                await self._listed(self._listings.merged())
