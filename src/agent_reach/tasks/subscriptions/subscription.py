"""One subscription on the node that holds it: connect, store each message's tasks, acknowledge, reconnect."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from agent_reach.channels.shared.subscribing import Delivery, SourceDown
from agent_reach.core.caller import Caller
from agent_reach.core.errors import Forbidden, StoreUnavailable
from agent_reach.core.library_logs import values_unlogged
from agent_reach.core.messages import Translator
from agent_reach.core.text import excerpt
from agent_reach.core.throttle import Throttle
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.outages import until_store_is_back
from agent_reach.store.starters import ConnectionState, SubscriptionRecord
from agent_reach.store.subscriptions import Arrival, LockLost, SubscriptionStore
from agent_reach.tasks.service import TaskService
from agent_reach.tasks.subscriptions.declared import DeclaredSubscription, declared_subscriptions
from agent_reach.tasks.subscriptions.intake import MAX_DETAIL, Intake
from agent_reach.tasks.subscriptions.link import SourceLink, Stopped
from agent_reach.tasks.subscriptions.recognition import Recognizer

log = logging.getLogger("agent_reach")
T = TypeVar("T")

FIRST_RETRY_S = 0.25
LAST_RETRY_S = 15.0
#: After a connection that lasted this long, the pause between attempts starts again from the first.
STEADY_S = 5.0
#: How often a subscription that has no room for a task looks again.
ROOM_POLL_S = 0.2
#: How many messages share one commit.
MAX_BATCH = 200
#: How many tasks may wait in the store for a source that cannot hold a burst itself.
MAX_WAITING = 100_000
#: How often the log repeats that a subscription has no room for a task.
FULL_LOG_S = 300.0
_say = Translator()


class Subscription:
    """Runs while this node holds the subscription's lock, and releases it at the end."""

    def __init__(self, runtime: Runtime, service: TaskService, declared: DeclaredSubscription) -> None:
        #: An edit that changes these ends it, and a new one takes its place.
        self.options = declared.source.options
        #: Until then, by the lease, no other node can have subscribed.
        self.sole_until = 0.0
        #: Set once the first attempt to connect has had an outcome.
        self.tried = asyncio.Event()
        self.has_ended = False
        self._runtime = runtime
        self._snapshot: ConfigSnapshot | None = None
        self._declared = declared
        self._service = service
        self._store = SubscriptionStore(runtime.journal)
        self._intake = Intake(runtime, service)
        self._stop = asyncio.Event()
        self._logged_refusals = Throttle(1.0)
        self._logged_full = Throttle(FULL_LOG_S)
        self._logged_reason: str | None = None

    def stop(self) -> None:
        """It first stores what has arrived, and acknowledges what it has stored."""
        self._stop.set()

    async def run(self) -> None:
        try:
            # A library would report each failed attempt, which is logged here once and with its reason.
            with values_unlogged(logging.CRITICAL), suppress(Stopped, LockLost):
                await self._stay_subscribed()
        finally:
            self.tried.set()
            with suppress(StoreUnavailable):
                await self._stored(partial(self._store.release, self._declared.id))
            self.has_ended = True

    async def _stay_subscribed(self) -> None:
        store_id = await self._stored(self._runtime.records.store_id)
        await self._report(ConnectionState("connecting", time.time()))
        pause = FIRST_RETRY_S
        down_since = time.time()
        while True:
            self._follow_edit()
            link = SourceLink(self._declared.source.subscriber(store_id, self._caller), self._stop)
            connected_at = None
            try:
                if not self._has_access():
                    raise SourceDown("no_access")
                await link.open()
                connected_at = time.time()
                await self._listen(link)
            except SourceDown as error:
                down = error
            finally:
                await link.close()
                await self._store_leftovers(link)
            if connected_at:
                down_since = time.time()
                pause = FIRST_RETRY_S if down_since - connected_at >= STEADY_S else pause
            await self._report_down(down, down_since, pause)
            await self._wait_to_retry(pause)
            pause = min(2 * pause, LAST_RETRY_S)

    async def _listen(self, link: SourceLink) -> None:
        """Ends only by raising."""
        record = await self._report(ConnectionState("connected", time.time(), link.subscriber.is_durable))
        self._log_connection(None)
        self.tried.set()
        recognizer = Recognizer(record.unacknowledged)
        room = 0
        while True:
            if room <= 0 and (room := await self._room(link)) <= 0:
                await link.idle(ROOM_POLL_S)
                continue
            deliveries = await link.receive(min(max(room // len(self._declared.triggers), 1), MAX_BATCH))
            self._follow_edit()
            # Its workflow or its user may be gone, so what the source can keep is left there.
            if self._stop.is_set() or not self._has_access():
                await self._admit([each for each in deliveries if each.handle is None], recognizer)
                raise Stopped if self._stop.is_set() else SourceDown("no_access")
            arrivals = await self._admit(deliveries, recognizer)
            await link.acknowledge(deliveries)
            settled = [each.key for each in arrivals if each.likeness and each.tasks]
            if not any(each.is_redelivered for each in deliveries):
                settled += recognizer.caught_up()
            if settled:
                await self._stored(partial(self._store.forget, self._declared.id, settled))
            room = room - sum(len(each.tasks) for each in arrivals) if deliveries else 0

    def _follow_edit(self) -> None:
        """Takes up the present configuration, so that an edit holds from the next message on."""
        snapshot = self._runtime.snapshot
        if snapshot is self._snapshot:
            return
        self._snapshot = snapshot
        if declared := declared_subscriptions(snapshot).get(self._declared.id):
            self._declared = declared
        else:
            self.stop()

    def _has_access(self) -> bool:
        """False if no trigger may start a task just now, so that every message would be refused and lost."""
        for trigger in self._declared.triggers:
            with suppress(Forbidden):
                self._runtime.snapshot.directory.caller(trigger.user, trigger.agent)
                return True
        return False

    async def _room(self, link: SourceLink) -> int:
        """How many more tasks may be stored before it looks again."""
        self._follow_edit()
        max_open = self._declared.max_open
        standing = await self._stored(partial(self._store.standing, self._declared.id))
        if standing.open >= max_open and self._logged_full.allows(None):
            log.warning("%s has as many open tasks as max_open allows (%d), so messages wait", self._name, max_open)
        free = max_open - standing.open - standing.waiting
        return free if free > 0 or link.subscriber.holds_bursts else MAX_WAITING - standing.waiting

    async def _admit(self, deliveries: list[Delivery], recognizer: Recognizer) -> list[Arrival]:
        """Puts these messages' tasks and refusals on disk. Raises LockLost."""
        declared = self._declared
        arrivals = [recognizer.arrival_of(each) for each in deliveries]
        for delivery, arrival in zip(deliveries, arrivals, strict=True):
            await self._intake.judge(declared, delivery, arrival)
        if not any(each.tasks or each.refusals for each in arrivals):
            return arrivals
        admit = partial(self._store.admit, declared.id, declared.label, declared.max_open)
        try:
            await self._stored(partial(admit, arrivals))
        except LockLost:
            # The new holder gets what the source delivers again, and may have received the later ones itself.
            pairs = zip(deliveries, arrivals, strict=True)
            ours = [arrival for each, arrival in pairs if each.handle is None and each.received_at < self.sole_until]
            await self._stored(partial(admit, ours, needs_lock=False))
            raise
        except StoreUnavailable:
            if any(each.handle is None for each in deliveries):
                log.error("%s stops while the store is unavailable, so its latest messages are lost", self._name)
            raise
        finally:
            self._service.wake.set()
        self._log_refusals(arrivals)
        return arrivals

    async def _store_leftovers(self, link: SourceLink) -> None:
        """Stores what is still in the buffer of a closed connection, and will never be delivered again."""
        buffer = link.subscriber.buffer
        while taken := buffer.take(MAX_BATCH):
            with suppress(LockLost):
                await self._admit([each for each in taken if each.handle is None], Recognizer({}))

    async def _wait_to_retry(self, seconds: float) -> None:
        await self._runtime.background.pause(seconds, self._stop)
        if self._stop.is_set() or self._runtime.background.stopping.is_set():
            raise Stopped

    async def _report(self, connection: ConnectionState) -> SubscriptionRecord:
        return await self._stored(partial(self._store.report, self._declared.id, connection))

    async def _report_down(self, down: SourceDown, since: float, pause: float) -> None:
        """It raises LockLost before a node that has woken from a stall could connect again."""
        detail = excerpt(self._runtime.secrets.text(down.detail), MAX_DETAIL)
        await self._report(
            ConnectionState("down", since, reason=down.reason, detail=detail, retry_at=time.time() + pause)
        )
        self._log_connection(f"{_say(f'subscription_{down.reason}')} {detail}".strip())
        self.tried.set()

    async def _stored(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Waits out an outage of the store, unless the gateway is stopping."""
        return await until_store_is_back(attempt, self._runtime.background)

    def _caller(self) -> Caller:
        trigger = self._declared.triggers[0]
        names = (trigger.user, trigger.agent) if self._declared.source.is_personal else ()
        return self._runtime.snapshot.directory.caller(*names)

    @property
    def _name(self) -> str:
        return f"the subscription {self._declared.events} ({self._declared.label})"

    def _log_connection(self, reason: str | None) -> None:
        """Each reason is logged once, and not at every attempt."""
        if reason is None:
            log.info("%s is connected", self._name)
        elif reason != self._logged_reason:
            log.warning("%s is not connected, and keeps trying. %s", self._name, reason)
        self._logged_reason = reason

    def _log_refusals(self, arrivals: list[Arrival]) -> None:
        """At most one line a second for each reason. The audit chain has every refusal."""
        for refusal in (each for arrival in arrivals for each in arrival.refusals):
            if self._logged_refusals.allows(refusal.reason):
                message = f"the message {refusal.message_id}" if refusal.message_id else "a message"
                log.warning("%s refused %s. %s", self._name, message, _say(f"message_{refusal.reason}"))
