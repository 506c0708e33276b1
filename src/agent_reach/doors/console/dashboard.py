"""The dashboard: metrics over time, in total and by tool."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from starlette.responses import Response

from agent_reach.core.action import timestamp
from agent_reach.core.errors import BadRequest
from agent_reach.doors.console import calls
from agent_reach.doors.console.rendering import duration, link, percent
from agent_reach.doors.console.visit import Routes, Visit

#: The seconds in a step, the number of steps, and how a step's start is written.
RANGES = {
    "1h": (120, 30, "%H:%M"),
    "24h": (3600, 24, "%H:%M"),
    "7d": (21600, 28, "{day} %H:%M"),
    "30d": (86400, 30, "{day}"),
}
RATES = ("success_rate", "repair_rate", "intercept_rate", "fallback_rate", "rejection_rate")
MAX_TOOLS = 100


@dataclass(frozen=True, slots=True)
class Point:
    """A point on a chart. `x` and `y` are percentages from the top left, so that the chart fits any width."""

    x: float
    y: float
    start: float
    text: str


@dataclass(frozen=True, slots=True)
class Chart:
    """The data that the dashboard's template draws as one SVG chart."""

    #: The labels of the scale, from the top down.
    scale: list[str]
    #: A step with nothing to measure is None, and breaks its line.
    lines: list[list[Point | None]]


async def show(visit: Visit) -> Response:
    span = visit.query_value("range") or "24h"
    tool = visit.query_value("tool") or None
    metrics = visit.gateway.metrics
    if span not in RANGES:
        raise BadRequest(f"range must be one of {', '.join(RANGES)}")
    step_s, count, pattern = RANGES[span]
    steps = await metrics.series(visit.caller, step_s, count, tool)
    start = steps[0]["start"]
    summary = await metrics.summary(visit.caller, since=timestamp(start))
    failures = await metrics.failures(visit.caller, start)
    sees_all = visit.caller.is_person_with("admin")
    ranked = sorted(summary["by_tool"].items(), key=lambda each: (-failures.get(each[0], 0), -each[1]["calls"]))
    failing = [(name, failures[name], rates) for name, rates in ranked if failures.get(name) and tool in (None, name)]
    return await visit.page.render(
        "dashboard",
        span=span,
        ranges=RANGES,
        tool=tool,
        total=summary["by_tool"].get(tool) if tool else summary,
        by_tool=ranked[:MAX_TOOLS],
        failing=failing[:MAX_TOOLS],
        visible_failures=failures if sees_all else await visit.gateway.call_records.failures(visit.caller, start),
        failed_calls=partial(link, calls.PATH, status=calls.ANY_FAILURE, since=_as_typed(visit, start)),
        charts=_charts(steps),
        steps=steps,
        pattern=pattern,
        rates=RATES,
    )


def _as_typed(visit: Visit, moment: float) -> str:
    """In local time, with its offset only within the hour that a clock repeats."""
    local = datetime.fromtimestamp(moment, visit.gateway.snapshot.now().tzinfo)
    return local.isoformat(" ", "minutes") if local.fold else f"{local:%Y-%m-%d %H:%M}"


def _charts(steps: list[dict[str, Any]]) -> dict[str, Chart]:
    starts = [step["start"] for step in steps]
    latencies = ([step["latency_ms"][part] for step in steps] for part in ("p50", "p99"))
    charts = {
        "calls": _chart(starts, "{:,.0f}".format, 2, [step["calls"] or None for step in steps]),
        "latency": _chart(starts, duration, 2, *latencies),
    }
    for rate in RATES:
        charts[rate] = _chart(starts, percent, 1 if rate == "success_rate" else 0.1, [step[rate] for step in steps])
    return charts


def _chart(starts: list[float], write: Callable[[float], str], min_top: float, *series: list[float | None]) -> Chart:
    """A chart of these series, whose scale reaches at least `min_top`."""
    top = _round_up(max([min_top, *(value for values in series for value in values if value)]))

    def point(step: int, value: float) -> Point:
        x = (step + 0.5) / len(starts)
        y = 1 - value / top
        return Point(round(100 * x, 2), round(100 * y, 2), starts[step], write(value))

    lines = [[None if value is None else point(step, value) for step, value in enumerate(each)] for each in series]
    return Chart([write(top), write(top / 2), write(0)], lines)


def _round_up(value: float) -> float:
    """Rounds up to a number whose half is round too."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * factor for factor in (1, 2, 4, 6, 8, 10) if unit * factor >= value)


ROUTES: Routes = {("GET", "/console/dashboard"): show}
