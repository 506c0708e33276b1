"""Routes for metrics."""

from collections.abc import Iterator
from typing import Any, get_args

from fastapi import APIRouter, Response

from agent_reach.core.action import Status
from agent_reach.doors.rest.common import CurrentCaller, CurrentGateway, answer
from agent_reach.services.metrics import latencies
from agent_reach.store.metrics import ByTool

router = APIRouter(tags=["metrics"])
_BOUNDS_MS = [2**power for power in range(17)]
_COUNTERS = {
    "calls": "Calls that were made",
    "sent": "Calls that were sent, or whose system could not be reached",
    "succeeded": "Sent calls that ended ok",
    "repaired": "Calls whose arguments were repaired",
    "fallbacks": "Calls that a fallback took",
    "decided": "Calls that a person decided",
    "settled": "Unknown writes that were resolved",
    "reply_bytes": "Size of the replies",
    "summary_bytes": "Size of their summaries",
}


@router.get("/v1/stats")
async def get_stats(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    window: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Response:
    """Rates and latency, in all and by tool. `window` is a length such as 15m or 7d; `since` and `until` are times."""
    return answer(await gateway.metrics.summary(caller, window, since, until))


@router.get("/metrics")
async def get_metrics(gateway: CurrentGateway, caller: CurrentCaller) -> Response:
    """The counts of the whole store, for Prometheus."""
    from prometheus_client import generate_latest

    metrics: Any = _Collector(await gateway.metrics.counts(caller))
    return Response(generate_latest(metrics), media_type="text/plain; version=0.0.4; charset=utf-8")


class _Collector:
    """A Prometheus collector that presents the stored counts as counters and a latency histogram."""

    def __init__(self, by_tool: ByTool) -> None:
        self._by_tool = by_tool

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

        for name, meaning in _COUNTERS.items():
            counter = CounterMetricFamily(f"reach_{name}", meaning, labels=["tool"])
            for tool, counts in self._by_tool.items():
                counter.add_metric([tool], counts[name])
            yield counter
        outcomes = CounterMetricFamily("reach_outcomes", "Statuses that calls came to", labels=["tool", "status"])
        seconds = HistogramMetricFamily("reach_latency_seconds", "Time of sent calls", labels=["tool"])
        for tool, counts in self._by_tool.items():
            for status in counts.keys() & get_args(Status):
                outcomes.add_metric([tool, status], counts[status])
            spread = latencies(counts)
            buckets = [(str(ms / 1000), sum(n for bound, n in spread if bound < ms * 1.01)) for ms in _BOUNDS_MS]
            seconds.add_metric([tool], [*buckets, ("+Inf", sum(n for _, n in spread))], counts["latency_ms"] / 1000)
        yield from (outcomes, seconds)
