"""`asyncio.timeout` for work that is nearly always quick, without a timer of the loop for each use."""

import asyncio
from types import TracebackType

#: Work that is still going on after about this long gets its own timer.
_TICK_S = 0.05


class TimeLimits:
    """Gives time limits that share one timer while they are young. Each still expires at its exact moment."""

    def __init__(self) -> None:
        self._young: set[TimeLimit] = set()
        self._ticking_in: asyncio.AbstractEventLoop | None = None

    def of(self, seconds: float) -> "TimeLimit":
        """For a `with` block in the current task, which raises TimeoutError if it lasts longer than this."""
        task = asyncio.current_task()
        assert task is not None
        loop = task.get_loop()
        limit = TimeLimit(task, loop.time() + seconds, self._young)
        if seconds <= _TICK_S:
            limit.reschedule(limit.deadline)
            return limit
        self._young.add(limit)
        if self._ticking_in is not loop:
            self._ticking_in = loop
            loop.call_later(_TICK_S, self._tick)
        return limit

    def _tick(self) -> None:
        self._ticking_in = None
        while self._young:
            limit = self._young.pop()
            limit.reschedule(limit.deadline)


class TimeLimit:
    """Cancels its task at the deadline, and turns that cancellation, but no other, into TimeoutError."""

    __slots__ = ("_cancellations", "_task", "_timer", "_young", "deadline", "has_expired")

    def __init__(self, task: asyncio.Task[object], deadline: float, young: "set[TimeLimit]") -> None:
        #: In loop time. None while there is no limit.
        self.deadline: float | None = deadline
        self.has_expired = False
        self._task = task
        self._young = young
        self._cancellations = task.cancelling()
        self._timer: asyncio.TimerHandle | None = None

    def __enter__(self) -> "TimeLimit":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stop_timer()
        if self.has_expired and self._task.uncancel() <= self._cancellations and kind is asyncio.CancelledError:
            raise TimeoutError from error

    def reschedule(self, deadline: float | None) -> None:
        """Only within its block, and before it has expired."""
        self._stop_timer()
        self.deadline = deadline
        if deadline is not None:
            self._timer = self._task.get_loop().call_at(deadline, self._expire)

    def _stop_timer(self) -> None:
        self._young.discard(self)
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _expire(self) -> None:
        self.has_expired = True
        self._task.cancel()
