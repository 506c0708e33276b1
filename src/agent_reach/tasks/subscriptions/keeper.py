"""Keeps each declared subscription running on exactly one node."""

import asyncio
import time
from contextlib import suppress

from agent_reach.core.errors import ConfigError, StoreUnavailable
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
#: An outage of the store lets every lease run out. After one, a holder gets this long to renew its own.
GRACE_S = 5.0


class SubscriptionKeeper:
    """Takes the subscriptions that no living node holds, follows edits, and starts the tasks that wait their turn."""

    def __init__(self, runtime: Runtime, service: TaskService) -> None:
        self._runtime = runtime
        self._service = service
        self._store = SubscriptionStore(runtime.journal)
        self._running: dict[str, Subscription] = {}
        #: Until the store has been asked, a subscription that was removed may have left tasks waiting.
        self._has_backlog = True
        self._store_seen_at: float | None = None
        self._patient_until = 0.0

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
        else:
            self._store_seen_at = None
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
        lease = self._runtime.journal.lease
        renewed_at = lease.renewed_at
        holders = await self._holders(declared)
        for name, (holder, is_alive) in holders.items():
            if subscription := self._running.get(name):
                if holder == lease.id:
                    subscription.sole_until = renewed_at + LEASE_S
                else:
                    subscription.stop()
                continue
            is_abandoned = not is_alive and time.monotonic() >= self._patient_until
            if (holder in (None, lease.id) or is_abandoned) and self._has_tools(declared[name]):
                await self._take(declared[name])

    async def _holders(self, declared: dict[str, DeclaredSubscription]) -> dict[str, tuple[str | None, bool]]:
        try:
            holders = await self._store.holders(declared)
        except StoreUnavailable:
            self._store_seen_at = -GRACE_S
            raise
        now = time.monotonic()
        if self._store_seen_at is not None and now - self._store_seen_at > GRACE_S:
            self._patient_until = now + GRACE_S
        self._store_seen_at = now
        return holders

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
