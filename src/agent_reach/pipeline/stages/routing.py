"""Orders a read and its fallbacks by their recent success and latency."""

import math
from dataclasses import dataclass

#: The weight of the newest call in a tool's record.
RECENCY = 0.3
#: Once in this many calls, another tool goes first, to show whether it has recovered.
EXPLORE_EVERY = 20


@dataclass(slots=True)
class _TrackRecord:
    """Moving averages of one tool's success and latency."""

    success: float = 1
    seconds: float | None = None


class Router:
    """The order in which `routing: adaptive` tries a read and its fallbacks."""

    def __init__(self, names: list[str]) -> None:
        self._records = {name: _TrackRecord() for name in names}
        self._calls = 0

    def order(self) -> list[str]:
        """Reliable tools first, then fast ones. Where they are about equal, the declared order holds."""
        ranked = sorted(self._records, key=self._rank)
        self._calls += 1
        turn, rest = divmod(self._calls, EXPLORE_EVERY)
        if not rest and len(ranked) > 1:
            ranked.insert(0, ranked.pop(1 + (turn - 1) % (len(ranked) - 1)))
        return ranked

    def record(self, name: str, worked: bool, seconds: float) -> None:
        record = self._records[name]
        record.success += RECENCY * (worked - record.success)
        if worked:
            record.seconds = (
                seconds if record.seconds is None else record.seconds + RECENCY * (seconds - record.seconds)
            )

    def _rank(self, name: str) -> tuple[int, float]:
        record = self._records[name]
        # Latency counts in doublings above 25 ms, so that noise does not move traffic.
        slowness = math.inf if record.seconds is None else max(math.ceil(math.log2(record.seconds / 0.025 + 1e-9)), 0)
        return -round(record.success * 2 - 0.01), slowness
