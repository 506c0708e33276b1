"""Runs a task's expressions and templates so that they can be stopped, and hold up no event loop."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from agent_reach.core.budget import BUDGET, ThreadBudget, TooCostly
from agent_reach.core.keyed_lock import KeyedLock
from agent_reach.core.task import TaskSpec
from agent_reach.tasks.slots import Share, Slots

T = TypeVar("T")
#: Called after each slice of work, with the CPU time of that slice.
Rest = Callable[[float], None]
SLICE_S = 0.002
#: They mostly rest. The users of one agent get half of them at most.
MAX_THREADS = 64


class _SlicedBudget(ThreadBudget):
    """A budget of any length, whose work may rest between slices."""

    def __init__(self, seconds: float, rest: Rest | None) -> None:
        self._rest = rest
        self._slice_began = time.thread_time()
        self._deadline = self._slice_began + seconds
        self._next_look = time.perf_counter() + SLICE_S

    def check(self) -> None:
        if time.perf_counter() < self._next_look:
            return
        now = time.thread_time()
        if now > self._deadline:
            raise TooCostly
        if self._rest:
            self._rest(now - self._slice_began)
        self._slice_began = now
        self._next_look = time.perf_counter() + SLICE_S


class Stopwatch:
    """Adds up the CPU time of the work that it runs."""

    def __init__(self) -> None:
        self.used_s = 0.0

    def run(self, work: Callable[[], T], seconds: float, rest: Rest | None = None) -> T:
        """After that much CPU time, the work's next `check_budget` raises TooCostly."""
        began = time.thread_time()
        token = BUDGET.set(_SlicedBudget(seconds, rest))
        try:
            return work()
        finally:
            BUDGET.reset(token)
            self.used_s += time.thread_time() - began


class Workers:
    """Threads for work that may be long. Each key has one at a time, and together they take about half a core."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_THREADS, "reach-workflows")
        self._turns = KeyedLock()
        self._slots = Slots(MAX_THREADS)
        self._working = 0

    async def inspect(self, spec: TaskSpec, work: Callable[[], T]) -> T:
        """For work that reads a stored task, such as parsing its steps. It does not wait for its caller's flows."""
        return await self.run(
            f"inspect {spec.owner}", spec.agent and f"inspect {spec.agent}", work, math.inf, Stopwatch()
        )

    async def run(self, key: str, agent: str | None, work: Callable[[], T], seconds: float, stopwatch: Stopwatch) -> T:
        """Raises TooCostly after that much CPU time. Cancelling this stops the work after its current slice."""
        abandoned = threading.Event()
        timed = partial(stopwatch.run, work, seconds, partial(self._rest, abandoned))
        share = Share(self._slots, agent or key, 1)
        release_turn = await self._turns.acquire(key)
        try:
            await share.take()
        except asyncio.CancelledError:
            release_turn()
            raise

        def finished(future: asyncio.Future[T]) -> None:
            self._working -= 1
            share.give_up()
            release_turn()
            future.exception()  # or asyncio would log that of abandoned work

        running = asyncio.get_running_loop().run_in_executor(self._threads, timed)
        self._working += 1
        running.add_done_callback(finished)
        try:
            return await asyncio.shield(running)
        finally:
            abandoned.set()

    def _rest(self, abandoned: threading.Event, worked_s: float) -> None:
        if abandoned.wait(worked_s * (2 * self._working - 1)):
            raise TooCostly
