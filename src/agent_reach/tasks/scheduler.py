"""Schedules and posted events. Each firing has a key, so on several nodes it starts one task."""

import logging
import time
from datetime import datetime, tzinfo
from functools import partial
from typing import Any

from agent_reach.config.starters import Schedule, Trigger, firings
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, Forbidden, ReachError
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import fingerprint
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.outages import until_store_is_back
from agent_reach.store.starters import Firing, ScheduleStore
from agent_reach.tasks.firing import spec_to_start
from agent_reach.tasks.service import TaskService

log = logging.getLogger("agent_reach")
#: A firing that is noticed later than this was missed, and is not made up.
LATE_S = 30
#: How long a firing waits out a store outage: a minute, plus the time to notice that the store is back.
STORE_WAIT_S = 90


class Scheduler:
    """Starts tasks when a schedule is due or a trigger's event is posted."""

    def __init__(self, runtime: Runtime, service: TaskService) -> None:
        self._runtime = runtime
        self._service = service
        self._store = ScheduleStore(runtime.journal.database)
        self._next: dict[tuple[str, str, str | None], float] = {}

    async def tick(self) -> float:
        """Fires the schedules that are due, and gives the seconds until it is worth looking again."""
        snapshot = self._runtime.snapshot
        settings = snapshot.settings
        now = time.time()
        known = self._next
        self._next = {}
        for schedule in settings.schedules:
            key = (schedule.name, schedule.cron, settings.timezone)
            due = known.get(key)
            self._next[key] = next_firing(schedule, now, snapshot.now().tzinfo) if due is None or due <= now else due
            if due is not None and now - LATE_S <= due <= now:
                self._runtime.background.spawn(self._fire(schedule, due))
        return min([1.0, *(max(due - time.time(), 0.01) for due in self._next.values())])

    async def event(self, sender: Caller, name: str, event_id: str, data: Any) -> list[str]:
        """The ids of the tasks that this event has started, now or when it was first sent."""
        check_label("id", event_id or 0)
        snapshot = self._runtime.snapshot
        triggers = [each for each in snapshot.settings.triggers if each.event == name and each.source is None]
        allowed = [each for each in triggers if _may_send(sender, each)]
        if triggers and not allowed:
            raise Forbidden(f'you may not send the event "{name}"')
        keys = [fingerprint("event", name, event_id, _trigger_key(trigger)) for trigger in allowed]
        event = {"event": data, "event_id": event_id}
        try:
            specs = await self._service.prepare(
                sender, lambda: [spec_to_start(self._service, snapshot, trigger, event) for trigger in allowed]
            )
        except ExpressionError as error:
            raise BadRequest(f"data: {error}") from None
        chosen = {key: spec for key, spec in zip(keys, specs, strict=True) if spec}
        return await self._service.start_once(chosen, list(dict.fromkeys(keys))) if keys else []

    async def _fire(self, schedule: Schedule, due: float) -> None:
        firing = await self._start(schedule, due)
        record = partial(self._store.record, schedule.name, firing)
        await until_store_is_back(record, self._runtime.background, time.time() + STORE_WAIT_S)

    async def _start(self, schedule: Schedule, due: float) -> Firing:
        key = fingerprint("schedule", schedule.name, due)
        try:
            spec = spec_to_start(self._service, self._runtime.snapshot, schedule, {})
            assert spec
            start = partial(self._service.start_once, {key: spec}, [key])
            (task_id,) = await until_store_is_back(start, self._runtime.background, due + STORE_WAIT_S)
        except (ReachError, ExpressionError) as error:
            problem = self._runtime.secrets.text(str(error))
            # A BadRequest's message may quote the input.
            logged = "its workflow or its input was refused" if isinstance(error, BadRequest) else problem
            log.error("the schedule %s did not start its task: %s", schedule.name, logged)
            return Firing(due, problem=problem)
        return Firing(due, task_id)


def next_firing(schedule: Schedule, moment: float, zone: tzinfo | None) -> float:
    upcoming = firings(schedule.cron, datetime.fromtimestamp(int(moment), zone))
    while True:
        firing = upcoming.get_next(datetime)
        # When the clocks go back, a time of day comes twice. Only a cron line with no fixed hour fires at both.
        is_repeat = firing.utcoffset() != firing.replace(fold=0).utcoffset()
        if not is_repeat or "*" in schedule.cron.split()[-4:][0] or schedule.cron == "@hourly":
            return float(firing.timestamp())


def _may_send(sender: Caller, trigger: Trigger) -> bool:
    """Whether the token's holder may send this event. A user whom an agent names does not count."""
    if sender.client is not None and sender.agent:  # many people hold a token of that client, and it narrows them
        return False
    if trigger.senders is not None:
        holder = sender.agent or sender.user
        return holder is None or holder.name_among(trigger.senders) is not None
    if sender.agent:
        return sender.agent.name == trigger.agent
    return sender.is_person_with("admin") or bool(sender.user and sender.user.name_among([trigger.user]))


def _trigger_key(trigger: Trigger) -> list[Any]:
    """Identifies a trigger by what it starts, so that reordering the triggers does not make an old event new."""
    return [
        trigger.workflow,
        trigger.user,
        trigger.agent,
        *(each and each.source for each in (trigger.input, trigger.prompt)),
    ]
