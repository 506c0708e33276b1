"""Bounds a workflow's work. The rules of `tasks/flow.py` hold here too.

A clock and a cancel are not in the history, so a flow may halt for them only past the last operation that any run of it
has begun. The halt is saved with the next operation's progress, and a replay halts at the same evaluation. So a release
must not change how a flow's evaluations are counted.
"""

import math
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

from agent_reach.core.budget import TooCostly
from agent_reach.core.task import Halt, HaltCause, Progress
from agent_reach.tasks.active import ActiveTask, TaskCancelled
from agent_reach.tasks.turns import Turns

T = TypeVar("T")
#: Runs a coroutine on the gateway's event loop.
OnGateway = Callable[[Coroutine[Any, Any, Any]], Awaitable[Any]]
#: The CPU time of a task's expressions and templates, and what each of its calls adds to that.
CPU_S = 60
CPU_PER_CALL_S = 0.25
MAX_CALLS = 200_000
#: The outcomes that its later steps can read, and all that are in its history, which has each poll's too.
MAX_KEPT = 256 << 20
MAX_HISTORY = 1 << 30
LIMITS = {"seconds": CPU_S, "calls": MAX_CALLS, "kept": MAX_KEPT >> 20, "history": MAX_HISTORY >> 20}
#: All flows share one event loop. One computes there only for this long at a stretch, and only on this much data.
INLINE_S = 0.005
INLINE_BYTES = 64 << 10
#: Parsing is far slower for each byte than evaluating.
INLINE_PARSE_BYTES = 4 << 10


class Halted(Exception):
    """Raised when a flow may compute no more."""

    def __init__(self, cause: HaltCause) -> None:
        self.cause = cause


class Budget:
    """Runs a flow's evaluations. Without an `ActiveTask`, it runs each at once and bounds nothing."""

    def __init__(self, progress: Progress, turns: Turns, host: tuple[ActiveTask, OnGateway] | None) -> None:
        self._progress = progress
        self._turns = turns
        self._host = host
        self._evaluations = 0
        self._yielded_at = 0.0
        self.kept_bytes = 0

    async def evaluate(self, work: Callable[[], T], inline_bytes: int = INLINE_BYTES) -> T:
        """Raises Halted. `work` may be run twice, and in another thread, so it must change nothing."""
        if self._host is None:
            return work()
        task, on_gateway = self._host
        turns = self._turns
        self._evaluations += 1
        if task.earlier_halt and task.earlier_halt.evaluation == self._evaluations:
            self._halt(task.earlier_halt.cause)
        may_halt = turns.count >= task.earlier_turn
        seconds = self._seconds_left(task) if may_halt else math.inf
        is_small = task.size + self.kept_bytes + turns.last.get("size", 0) <= inline_bytes
        if is_small and task.stopwatch.used_s < self._yielded_at + INLINE_S:
            with suppress(TooCostly):
                return task.stopwatch.run(work, INLINE_S)
        try:
            result: T = await on_gateway(task.compute(work, seconds, is_cancellable=may_halt))
        except TooCostly:
            self._halt("cpu")
        except TaskCancelled:
            self._halt("cancel")
        finally:
            self._yielded_at = task.stopwatch.used_s
        return result

    def _seconds_left(self, task: ActiveTask) -> float:
        """Raises Halted if the task has reached any of its limits."""
        turns = self._turns
        seconds = CPU_S + CPU_PER_CALL_S * turns.calls - task.stopwatch.used_s
        if seconds <= 0:
            self._halt("cpu")
        if turns.calls + turns.judgements > MAX_CALLS:
            self._halt("calls")
        if self.kept_bytes > MAX_KEPT or turns.history_bytes > MAX_HISTORY:
            self._halt("size")
        return seconds

    def _halt(self, cause: HaltCause) -> NoReturn:
        self._progress.halt = Halt(self._evaluations, cause)
        raise Halted(cause)
