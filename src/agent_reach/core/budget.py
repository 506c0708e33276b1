"""How long work on a caller's input may take: briefly on the event loop, and for longer in a thread."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

from agent_reach.core.keyed_lock import KeyedLock

T = TypeVar("T")
#: How long one piece of work may hold the event loop before it starts again in a thread.
ON_THE_LOOP_S = 0.01
#: The CPU time that it then has.
MAX_CPU_S = 5
#: How long one caller's pieces may hold the loop in a row. After that they get half of its time.
_BURST_S = 0.02
#: Shorter work is not counted, since reading and answering its request costs more.
_NEGLIGIBLE_S = 0.0002
#: A piece that seems to take longer was held up by something else, such as the garbage collector or a paused process.
_MAX_CHARGE_S = 0.1
_THREADS = 4
_MAX_DEBTORS = 1000


class NeedsThread(Exception):
    """The work is too long for the event loop. `FairWork` catches this, and runs the work again in a thread."""


class TooCostly(Exception):
    """The work has used up its CPU time."""


class LoopBudget:
    """The time that is left to work on the event loop.

    Its second half is CPU time, so that short work which a busy machine held up does not queue behind long work.
    """

    __slots__ = ("_deadline", "_next_look")

    def __init__(self, began: float) -> None:
        self._next_look = began + ON_THE_LOOP_S / 2
        self._deadline: float | None = None

    def check(self) -> None:
        if time.perf_counter() > self._next_look:  # the thread's clock is a system call
            used = time.thread_time()
            if self._deadline is None:
                self._deadline = used + ON_THE_LOOP_S / 2
            if used >= self._deadline:
                raise NeedsThread
            self._next_look = time.perf_counter() + self._deadline - used


class ThreadBudget:
    """The CPU time that is left to work in this thread. Waiting for a busy machine costs none."""

    __slots__ = ("_deadline", "_next_look")

    def __init__(self) -> None:
        self._deadline = time.thread_time() + MAX_CPU_S
        self._next_look = 0.0

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.thread_time()

    def spend(self, seconds: float) -> None:
        """Counts time that another process took."""
        self._deadline -= seconds
        self._next_look = 0.0

    def check(self) -> None:
        now = time.perf_counter()
        if now >= self._next_look:  # the thread's clock is a system call
            left = self.seconds_left
            if left <= 0:
                raise TooCostly
            self._next_look = now + left


#: None outside the gateway's work for a caller, where nothing is bounded.
BUDGET: ContextVar[LoopBudget | ThreadBudget | None] = ContextVar("budget", default=None)


def check_budget() -> None:
    """For each turn of a loop whose length a caller decides. Raises NeedsThread or TooCostly."""
    if budget := BUDGET.get():
        budget.check()


def leave_the_loop() -> None:
    """Before one long step. Raises NeedsThread on the event loop."""
    if isinstance(BUDGET.get(), LoopBudget):
        raise NeedsThread


class FairWork:
    """Runs synchronous work on callers' input so that no caller holds up the others.

    Work starts on the event loop. If it raises NeedsThread it is run again in a thread, so it must be safe to repeat.
    Each caller has one thread at a time, and these are not the threads on which other blocking work waits.
    """

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "agent-reach-input")
        self._loop_turns = KeyedLock()
        self._thread_turns = KeyedLock()
        #: By caller, when it will have left the loop to the others for as long as it has held it.
        self._repaid_at: dict[str, float] = {}

    async def run(self, caller: str, work: Callable[[], T], *, is_long: bool = False) -> T:
        """`is_long` sends it straight to a thread."""
        if not is_long:
            if self._repaid_at and self._pause_for(caller) > 0:
                await self._wait_for_turn(caller)
            began = time.perf_counter()
            token = BUDGET.set(LoopBudget(began))
            try:
                return work()
            except NeedsThread:
                pass
            finally:
                BUDGET.reset(token)
                if (spent := time.perf_counter() - began) > _NEGLIGIBLE_S:
                    self._charge(caller, began, min(spent, _MAX_CHARGE_S))
        return await self._in_thread(caller, work)

    def _pause_for(self, caller: str) -> float:
        return self._repaid_at.get(caller, 0) - _BURST_S - time.perf_counter()

    def _charge(self, caller: str, began: float, spent: float) -> None:
        if len(self._repaid_at) > _MAX_DEBTORS:
            self._repaid_at = {each: at for each, at in self._repaid_at.items() if at > began}
        self._repaid_at[caller] = max(self._repaid_at.get(caller, 0), began) + 2 * spent

    async def _wait_for_turn(self, caller: str) -> None:
        release = await self._loop_turns.acquire(caller)
        try:
            await asyncio.sleep(self._pause_for(caller))
        finally:
            release()

    async def _in_thread(self, caller: str, work: Callable[[], T]) -> T:
        release = await self._thread_turns.acquire(caller)
        running = asyncio.get_running_loop().run_in_executor(self._threads, within_budget, work)

        def finished(future: asyncio.Future[T]) -> None:
            release()
            future.exception()  # or asyncio would log the refusal of a caller who has hung up, with nothing masked

        running.add_done_callback(finished)
        return await asyncio.shield(running)  # a caller who hangs up gets no second thread


def within_budget(work: Callable[[], T]) -> T:
    """Runs the work in this thread, which is not the event loop's, with MAX_CPU_S to spend."""
    token = BUDGET.set(ThreadBudget())
    try:
        return work()
    finally:
        BUDGET.reset(token)
