"""The schedules and subscriptions as an admin sees them. All of it comes from the configuration and the store."""

import time
from dataclasses import dataclass

from agent_reach.auth import rights
from agent_reach.config.starters import Schedule, Trigger
from agent_reach.core.caller import Caller
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.starters import Firing, ScheduleStore
from agent_reach.store.subscriptions import Standing, SubscriptionStore
from agent_reach.tasks.scheduler import next_firing
from agent_reach.tasks.subscriptions.declared import declared_subscriptions


@dataclass(frozen=True, slots=True)
class ScheduleView:
    """A schedule with its last and next firing."""

    schedule: Schedule
    last: Firing | None
    next_at: float


@dataclass(frozen=True, slots=True)
class SubscriptionView:
    """A subscription and how it stands. One with no triggers has been removed, and still has tasks that wait."""

    label: str
    triggers: tuple[Trigger, ...]
    max_open: int
    standing: Standing


class StarterOverview:
    """Lists what starts tasks without a caller."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._schedules = ScheduleStore(runtime.journal.database)
        self._subscriptions = SubscriptionStore(runtime.journal)

    async def schedules(self, viewer: Caller) -> list[ScheduleView]:
        self._require_admin(viewer)
        snapshot = self._runtime.snapshot
        schedules = snapshot.settings.schedules
        firings = await self._schedules.last_firings([each.name for each in schedules])
        zone = snapshot.now().tzinfo
        return [
            ScheduleView(schedule, last, next_firing(schedule, time.time(), zone))
            for schedule, last in zip(schedules, firings, strict=True)
        ]

    async def subscriptions(self, viewer: Caller) -> list[SubscriptionView]:
        self._require_admin(viewer)
        store = self._subscriptions
        declared = declared_subscriptions(self._runtime.snapshot)
        views = [
            SubscriptionView(each.label, each.triggers, each.max_open, await store.standing(name))
            for name, each in declared.items()
        ]
        for name, backlog in (await store.backlogs()).items():
            if name not in declared:
                views.append(SubscriptionView(backlog.label, (), backlog.max_open, await store.standing(name)))
        return views

    def _require_admin(self, viewer: Caller) -> None:
        rights.require_admin(viewer, self._runtime.snapshot.say("starters_need_admin"))
