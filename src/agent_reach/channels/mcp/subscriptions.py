"""Keeps one session subscribed to its server's changes: those of its lists, and of the resources that are watched."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

import anyio

from agent_reach.channels.mcp.attempt import BRIEF_S, McpAttempt
from agent_reach.channels.mcp.handshake import ServerCapabilities
from agent_reach.channels.mcp.incoming import Incoming
from agent_reach.channels.mcp.messages import request_id
from agent_reach.channels.mcp.protocol import META
from agent_reach.channels.mcp.requester import Requester
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure, Refused

RETRY_S = 5


class SubscribedConnection(Protocol):
    """What subscriptions need of their connection."""

    requester: Requester
    incoming: Incoming
    say: Translator
    stale: asyncio.Event
    ended: asyncio.Event
    is_stateless: bool
    offered: ServerCapabilities

    async def tell(self, method: str, params: dict[str, Any]) -> None: ...


class Subscriptions:
    """One subscription for each resource, however many clients watch it."""

    def __init__(self, connection: SubscribedConnection) -> None:
        self._connection = connection
        self._watchers: dict[str, list[Callable[[], None]]] = {}
        self._turn = asyncio.Lock()
        #: For 2026-07-28, whose one stream is opened anew when the resources change.
        self._outdated = asyncio.Event()
        self._renewed = asyncio.Event()
        connection.incoming.handlers["notifications/resources/updated"] = self._take_update

    @property
    def is_watched(self) -> bool:
        return bool(self._watchers)

    @asynccontextmanager
    async def watching(self, uri: str, updated: Callable[[], None]) -> AsyncIterator[None]:
        """Raises a Failure."""
        offered = self._connection.offered.resources
        if not (offered and offered.subscribe):
            raise Refused("no_subscriptions", self._connection.say("source_no_subscriptions"))
        try:
            async with self._turn:
                self._watchers.setdefault(uri, []).append(updated)
                if len(self._watchers[uri]) == 1:
                    await self._tell("resources/subscribe", uri)
            yield
        finally:
            await self._leave(uri, updated)

    async def listen(self) -> None:
        """Keeps the stream open on which 2026-07-28 sends notices. For tools, periodic listing is the fallback."""
        while self._connection.is_stateless:
            self._outdated.clear()
            if wanted := self._wanted():
                await self._listen_until_outdated(wanted)
            with anyio.move_on_after(RETRY_S):
                await self._outdated.wait()

    async def _listen_until_outdated(self, wanted: dict[str, Any]) -> None:
        async def hold_open() -> None:
            with suppress(Failure):
                await self._connection.requester.send(attempt, {"notifications": wanted})
            group.cancel_scope.cancel()

        def take_acknowledgement(params: dict[str, Any]) -> None:
            meta = params.get("_meta")
            if isinstance(meta, dict) and request_id(meta.get(f"{META}subscriptionId")) == attempt.id:
                self._connection.stale.set()  # for whatever changed before this
                if not self._outdated.is_set():
                    self._renewed.set()

        def take_cancellation(params: dict[str, Any]) -> None:
            if request_id(params.get("requestId")) == attempt.id:
                group.cancel_scope.cancel()

        attempt = McpAttempt(method="subscriptions/listen")
        async with anyio.create_task_group() as group:
            self._connection.incoming.handlers["notifications/subscriptions/acknowledged"] = take_acknowledgement
            self._connection.incoming.handlers["notifications/cancelled"] = take_cancellation
            group.start_soon(hold_open)
            await self._outdated.wait()
            group.cancel_scope.cancel()

    def _wanted(self) -> dict[str, Any]:
        offers = {kind: getattr(self._connection.offered, kind) for kind in ("tools", "resources", "prompts")}
        lists = {f"{kind}ListChanged": True for kind, each in offers.items() if each and each.list_changed}
        return {**lists, "resourceSubscriptions": list(self._watchers)} if self._watchers else lists

    async def _leave(self, uri: str, updated: Callable[[], None]) -> None:
        with suppress(KeyError, ValueError):
            self._watchers[uri].remove(updated)
        async with self._turn:
            if self._watchers.get(uri) == []:
                del self._watchers[uri]
                with suppress(Failure):
                    await self._tell("resources/unsubscribe", uri)

    async def _tell(self, method: str, uri: str) -> None:
        if self._connection.ended.is_set():
            return
        if not self._connection.is_stateless:
            await self._connection.tell(method, {"uri": uri})
            return
        self._renewed.clear()
        self._outdated.set()
        if method == "resources/subscribe":
            with anyio.move_on_after(BRIEF_S):
                await self._renewed.wait()
                return
            raise Refused("no_subscriptions", self._connection.say("source_no_subscriptions"))

    def _take_update(self, params: dict[str, Any]) -> None:
        """A server may name a part of what was subscribed to. Watchers are told only that theirs has changed."""
        changed = str(params.get("uri"))
        for uri, watchers in self._watchers.items():
            if changed == uri or changed.startswith(f"{uri.rstrip('/')}/"):
                for updated in watchers:
                    updated()
