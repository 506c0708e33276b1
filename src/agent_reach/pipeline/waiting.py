"""Waits for a stored call to change, and expires one that has waited too long for a person."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from agent_reach.core.action import Action, Status
from agent_reach.core.tool import DEFAULT_MAX_CHARS
from agent_reach.pipeline import outcome
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store import transitions

MIN_PAUSE_S = 0.05
CATCH_UP_S = 3


async def wait_while(
    runtime: Runtime, action: Action, statuses: tuple[Status, ...], seconds: float, *, give_up_on_stop: bool = False
) -> Action:
    """The action once it has none of these statuses, or as it is when the time is up."""
    return await wait_until(
        runtime, action, lambda now: now.status not in statuses, seconds, give_up_on_stop=give_up_on_stop
    )


async def wait_until(
    runtime: Runtime, action: Action, holds: Callable[[Action], bool], seconds: float, *, give_up_on_stop: bool
) -> Action:
    if holds(action) or seconds <= 0:
        return await expire_if_due(runtime, action)
    deadline = time.monotonic() + seconds
    background = runtime.background
    with runtime.watcher.watching(action) as watch:
        while True:
            watch.changed.clear()
            action = await runtime.records.action(action.action_id) or action
            action = await expire_if_due(runtime, action)
            left = deadline - time.monotonic()
            if holds(action) or left <= 0 or (give_up_on_stop and background.stopping.is_set()):
                return action
            watch.seen = action
            if action.status == "pending":
                left = min(left, max((action.expires_at or 0) - time.time(), MIN_PAUSE_S))
            if give_up_on_stop:
                await background.pause(left, watch.changed)
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(watch.changed.wait(), left)


async def caught_up(runtime: Runtime, action: Action) -> Action:
    """A call that mirrors a task, once the task has had a moment to hear that the step it waits for is answered."""
    step = await runtime.records.action(action.waits_on) if action.is_open and action.waits_on else None
    if step is None or step.is_open:
        return action

    def has_moved_on(now: Action) -> bool:
        return now.status != "running" and now.waits_on != step.action_id

    return await wait_until(runtime, action, has_moved_on, CATCH_UP_S, give_up_on_stop=True)


async def expire_overdue(runtime: Runtime) -> None:
    async for overdue in runtime.records.overdue():
        await asyncio.gather(*(expire_if_due(runtime, action) for action in overdue))


async def expire_if_due(runtime: Runtime, action: Action) -> Action:
    if action.status != "pending" or (action.expires_at or 0) > time.time():
        return action
    return await runtime.background.shielded(_expire(runtime, action))  # its reader may hang up meanwhile


async def _expire(runtime: Runtime, action: Action) -> Action:
    say = runtime.snapshot.say
    compiled = runtime.snapshot.registry.index.tool_of(action)
    limit = compiled.tool.result.max_chars if compiled else DEFAULT_MAX_CHARS
    outcome.end(action, "expired", say, say("expired"), say("unsent"), limit)
    action.mark("expire", False)
    if await runtime.journal.move(action, transitions.EXPIRE):
        runtime.announce(action)
        return action
    return await runtime.records.action(action.action_id) or action
