"""Calls the methods of a user's check, which may block, hang or raise."""

import asyncio
import inspect
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from agent_reach.connectors.threads import MAX_THREADS, in_a_thread
from agent_reach.core.action import CHECK_STAGE, Action
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.checks import Check, Decision, ProposedCall

log = logging.getLogger("agent_reach")


class CheckRunner:
    """One user's check in one gateway. It keeps the check to its time limit, and tells it of outcomes in order."""

    def __init__(self, check: Check, background: BackgroundTasks, report: Callable[[str, BaseException], None]) -> None:
        self.name = check.name
        self._check = check
        self._background = background
        self._report = report
        self._threads = asyncio.Semaphore(MAX_THREADS)
        #: The delivery of the latest outcome, which waits for the one before it.
        self._observing: asyncio.Task[None] | None = None

    async def decide(self, call: ProposedCall) -> Decision | None:
        """None if the check failed, which is logged."""
        failed = f"the check {self.name} failed, so {call.action_id} ({call.tool}) was denied"
        timeout = self._check.timeout
        if not await _has_ended(self._observing, timeout):
            log.error("%s: after %g s it was still observing earlier calls", failed, timeout)
            return None
        deadline = time.monotonic() + timeout
        decision = None
        try:
            async with asyncio.timeout(timeout) as limit:
                decision = await self._invoke(self._check.decide, call)
        except Exception as error:
            if not limit.expired():
                self._report(failed, error)
                return None
        if limit.expired() or time.monotonic() > deadline:  # an `async def` that blocks cannot be interrupted
            log.error("%s: it took over its timeout of %g s; if it blocks, make it a plain def", failed, timeout)
            return None
        if not isinstance(decision, Decision):
            given = f"the class {decision.__name__}" if isinstance(decision, type) else type(decision).__name__
            log.error("%s: it must return Allow(), Deny(reason) or RaiseGate(reason), not %s", failed, given)
            return None
        return decision

    def observe(self, action: Action) -> None:
        is_listening = type(self._check).observe is not Check.observe
        if is_listening and self.name in checks_seen_by(action):
            self._observing = self._background.spawn(self._deliver(action.copy(), self._observing))

    async def _deliver(self, action: Action, previous: asyncio.Task[None] | None) -> None:
        await _has_ended(previous)
        try:
            async with asyncio.timeout(self._check.timeout):
                await self._invoke(self._check.observe, action)
        except Exception as error:
            self._report(f"the check {self.name} failed to observe {action.action_id}", error)

    async def _invoke(self, method: Callable[[Any], Any], argument: Any) -> Any:
        try:
            if inspect.iscoroutinefunction(method):
                return await method(argument)
            await self._threads.acquire()
            result = await in_a_thread(partial(method, argument), self._threads.release)
            return await result if inspect.isawaitable(result) else result  # from a decorated `async def`
        except SystemExit as error:
            raise RuntimeError("a check may not end the process") from error
        except asyncio.CancelledError as error:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise RuntimeError("something that the check awaited was cancelled") from error


def checks_seen_by(action: Action) -> set[str]:
    """The names of the users' checks that have decided on this call."""
    return {mark["check"] for mark in action.timeline if mark["stage"] == CHECK_STAGE and "check" in mark}


async def _has_ended(task: asyncio.Task[None] | None, within_s: float | None = None) -> bool:
    """Waits for the task, if there is one. Giving up leaves it running."""
    if task is None or task.done():
        return True
    await asyncio.wait([task], timeout=within_s)
    return task.done()
