"""Keeps each declared subscription running on exactly one node."""

import asyncio
import time
from contextlib import suppress

from agent_reach.core.errors import ConfigError
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.leases import LEASE_S
from agent_reach.store.subscriptions import SubscriptionStore
from agent_reach.tasks.service import TaskService
from agent_reach.tasks.subscriptions.declared import DeclaredSubscription, declared_subscriptions
from agent_reach.tasks.subscriptions.subscription import ROOM_POLL_S, Subscription
from agent_reach.tasks.workflow import Workflow

TICK_S = 0.5
#: How long opening a gateway waits for its subscriptions' first attempts to connect.
START_WAIT_S = 2.0
#: An outage of the store lets every lease run out. Once it can be written again, a holder gets this long to renew.
GRACE_S = 3.0


class SubscriptionKeeper:
    """Takes the subscriptions that no living node holds, follows edits, and starts the tasks that wait their turn."""

    def __init__(self, runtime: Runtime, service: TaskService) -> None:
        self._runtime = runtime
        self._service = service
        self._store = SubscriptionStore(runtime.journal)
        self._running: dict[str, Subscription] = {}
        #: Until the store has been asked, a subscription that was removed may have left tasks waiting.
        self._has_backlog = True
        #: For each subscription whose holder's lease has run out, since when the store could have renewed it.
        self._lapsed_at: dict[str, float] = {}

    async def start(self) -> None:
        self._runtime.background.spawn(self._stop_with_gateway())
        await self.tick()
        with suppress(TimeoutError):
            async with asyncio.timeout(START_WAIT_S):
                for subscription in list(self._running.values()):
                    await subscription.tried.wait()

    async def tick(self) -> float:
        """Gives the seconds until it is worth looking again."""
        declared = declared_subscriptions(self._runtime.snapshot)
        self._follow_edits(declared)
        if declared:
            await self._claim(declared)
        if declared or self._has_backlog:
            await self._start_waiting(declared)
        return ROOM_POLL_S if self._has_backlog else TICK_S

    def _follow_edits(self, declared: dict[str, DeclaredSubscription]) -> None:
        """One whose connection must change is stopped, and claimed again once it has ended."""
        for name, subscription in list(self._running.items()):
            if subscription.has_ended:
                del self._running[name]
            elif name not in declared or declared[name].source.options != subscription.options:
                subscription.stop()

    async def _claim(self, declared: dict[str, DeclaredSubscription]) -> None:
        renewed_at = self._runtime.journal.lease.renewed_at
        holdings = await self._store.holdings(declared)
        self._lapsed_at = {name: at for name, at in self._lapsed_at.items() if holdings.get(name) == "lapsed"}
        for name, holding in holdings.items():
            if subscription := self._running.get(name):
                if holding == "ours":
                    subscription.sole_until = renewed_at + LEASE_S
                else:
                    subscription.stop()
            elif holding == "lapsed" and not await self._has_had_its_grace(name):
                continue
            elif holding != "theirs" and self._has_tools(declared[name]):
                await self._take(declared[name])

    async def _has_had_its_grace(self, name: str) -> bool:
        if name not in self._lapsed_at:
            await self._store.renew_lease()
            self._lapsed_at[name] = time.monotonic()
        return time.monotonic() - self._lapsed_at[name] >= GRACE_S

    async def _take(self, declared: DeclaredSubscription) -> None:
        background = self._runtime.background
        if not background.stopping.is_set() and await self._store.acquire(declared.id):
            subscription = Subscription(self._runtime, self._service, declared)
            if not background.stopping.is_set():
                self._running[declared.id] = subscription
                background.spawn(subscription.run())

    def _has_tools(self, declared: DeclaredSubscription) -> bool:
        """False in a program that has yet to register a step's tool, where every message would be refused."""
        snapshot = self._runtime.snapshot
        try:
            for name in {trigger.workflow for trigger in declared.triggers if trigger.workflow}:
                Workflow.parse(snapshot.settings.workflows.get(name, {})).check_tools(snapshot.registry.index)
        except ConfigError:
            return False
        return True

    async def _start_waiting(self, declared: dict[str, DeclaredSubscription]) -> None:
        """Those of a subscription that has been removed start too: their source will not deliver them again."""
        backlogs = await self._store.backlogs()
        self._has_backlog = bool(backlogs)
        for name, backlog in backlogs.items():
            max_open = declared[name].max_open if name in declared else backlog.max_open
            if await self._store.start_waiting(name, backlog.label, max_open):
                self._service.wake.set()

    async def _stop_with_gateway(self) -> None:
        await self._runtime.background.stopping.wait()
        for subscription in self._running.values():
            subscription.stop()
