"""Call counts, rates and latencies, for admins and monitors."""

import asyncio
import re
import time
from collections import defaultdict
from typing import Any

from agent_reach.core.caller import OWNER, Caller
from agent_reach.core.errors import BadRequest, Forbidden
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.records import CallRecords
from agent_reach.services.times import parse_time
from agent_reach.store.metrics import STEP, ByTool, Counts, add_up, new_counts

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Metrics:
    """Computes rates and latency percentiles from the stored counts, after checking the viewer's role."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def summary(
        self, viewer: Caller, window: str | None = None, since: str | None = None, until: str | None = None
    ) -> dict[str, Any]:
        """`window` is a length of time, such as 15m, that ends at `until`. With no bounds, all time."""
        if window and since:
            raise BadRequest("give either window or since")
        zone = self._runtime.snapshot.now().tzinfo
        end = parse_time("until", until, zone) or time.time()
        start = end - _seconds(window) if window else parse_time("since", since, zone)
        if start and until and start > end:
            raise BadRequest("since must be before until")
        by_tool = await self.counts(viewer, start, end)
        return {**_rates(_total(by_tool)), "by_tool": {tool: _rates(by_tool[tool]) for tool in sorted(by_tool)}}

    async def series(self, viewer: Caller, step_s: int, steps: int, tool: str | None = None) -> list[dict[str, Any]]:
        """The metrics of each of the last steps, with its `start`. Steps under an hour reach back two hours."""
        offset = self._runtime.snapshot.now().utcoffset()
        shift = offset.total_seconds() // 3600 * 3600 if offset else 0  # so that a day begins at local midnight
        first = ((time.time() + shift) // step_s - steps + 1) * step_s - shift
        rows = await self._rows(viewer, first, first + steps * step_s)

        def work() -> list[dict[str, Any]]:
            slots = [new_counts() for _ in range(steps)]
            for start, body in rows:
                add_up(slots[max(int((start - first) // step_s), 0)], body)
            chosen = (slot[tool] if tool else _total(slot) for slot in slots)
            return [{"start": first + place * step_s, **_rates(each)} for place, each in enumerate(chosen)]

        return await asyncio.to_thread(work)

    async def failures(self, viewer: Caller, since: float) -> dict[str, int]:
        """By tool, how many of everyone's calls since then stand as failed.

        The calls themselves are counted, since a person may resolve or correct one long after it was made.
        """
        _check_role(viewer)
        return await CallRecords(self._runtime).failures(OWNER, since)

    async def counts(self, viewer: Caller, since: float | None = None, until: float = 1e18) -> ByTool:
        rows = await self._rows(viewer, since, until)
        total = new_counts()

        def work() -> None:
            for _, body in rows:
                add_up(total, body)

        await asyncio.to_thread(work)
        return total

    async def _rows(self, viewer: Caller, since: float | None, until: float) -> list[tuple[float, str]]:
        _check_role(viewer)
        return await self._runtime.journal.metrics.rows(since, until)


def may_see_metrics(viewer: Caller) -> bool:
    """Whether the viewer has the role admin or monitor. Agents count too, since a scraper may use an agent's token."""
    return all({"admin", "monitor"} & set(party.roles) for party in (viewer.user, viewer.agent) if party)


def latencies(counts: Counts) -> list[tuple[float, float]]:
    """Each upper bound in milliseconds, rising, and how many calls lay between it and the one before."""
    return sorted((STEP ** (int(name) + 1), count) for name, count in counts.items() if name[-1].isdigit())


def _check_role(viewer: Caller) -> None:
    if not may_see_metrics(viewer):
        raise Forbidden("metrics need the role admin or monitor")


def _seconds(window: str) -> float:
    if found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)([smhd]?)", window.strip()):
        return float(found[1]) * _UNITS[found[2]]
    raise BadRequest("window must be a length of time such as 90s, 15m, 24h or 7d")


def _total(by_tool: ByTool) -> Counts:
    total: Counts = defaultdict(int)
    for counts in by_tool.values():
        for name, count in counts.items():
            total[name] += count
    return total


def _rates(counts: Counts) -> dict[str, Any]:
    def share(part: str, whole: str) -> float | None:
        """A call that began before the window may end within it."""
        return min(counts[part] / counts[whole], 1) if counts[whole] else None

    spread = latencies(counts)
    kept = share("summary_bytes", "reply_bytes")
    timed = sum(count for _, count in spread)
    return {
        "calls": counts["calls"],
        "sent": counts["sent"],
        "success_rate": share("succeeded", "sent"),
        "latency_ms": {
            "mean": round(counts["latency_ms"] / timed, 2) if timed else None,
            "p50": _quantile(counts, 0.5 * timed),
            "p99": _quantile(counts, 0.99 * timed),
        },
        "repair_rate": share("repaired", "calls"),
        "intercept_rate": share("param_error", "calls"),
        "fallback_rate": share("fallbacks", "sent"),
        "rejection_rate": share("rejected", "decided"),
        "compression": None if kept is None else 1 - kept,
    }


def _quantile(counts: Counts, rank: float) -> float | None:
    """The mean latency of the histogram bucket that holds the call of that rank."""
    for name in sorted((name for name in counts if name[-1].isdigit()), key=int):
        rank -= counts[name]
        if rank <= 0:
            return round(max(counts[f"{name}ms"] / counts[name], STEP ** int(name)), 2)
    return None
