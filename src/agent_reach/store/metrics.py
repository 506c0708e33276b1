"""Counts calls as their statuses are stored, so that no metric needs a scan of the calls themselves.

A process stores one row of counts a second. Rows are merged as they age: into minutes, hours, and at last one total.
"""

import math
import time
from collections import defaultdict
from functools import partial

from sqlalchemy import or_, select

from agent_reach.core.action import Action, Status
from agent_reach.core.ids import new_id
from agent_reach.core.jsontext import decode, dumps
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.tables import figures
from agent_reach.store.write_buffer import WriteBuffer

Counts = defaultdict[str, float]
ByTool = defaultdict[str, Counts]
MINUTE = 60
HOUR = 3600
TOTAL = -1
MINUTES_KEPT_S = 2 * HOUR
#: The counts of latency are named by number: count `n` holds those from STEP ** n milliseconds up to the next,
#: and `nms` their sum.
STEP = 2**0.25
NO_TOOL = "(unknown)"
_UNDER_WAY = ("pending", "running")
_BUCKETS = {n: (str(n), f"{n}ms") for n in range(-16, 101)}

_c = figures.c
_INSERT = insert_into(figures)
_AGED = select(_c.id, _c.start, _c.body).where(_c.span == param("span"), _c.start < param("before"))
_AGED = _AGED.order_by(_c.start).limit(200)
_ONE = select(_c.body).where(_c.id == param("id"))
_DELETE = figures.delete().where(_c.id == param("id"))
_ENDS_AFTER = or_(_c.start + _c.span > param("since"), _c.start >= param("since"))
_WITHIN = select(_c.start, _c.body).where(_ENDS_AFTER, _c.start < param("until"))


def new_counts() -> ByTool:
    return defaultdict(lambda: defaultdict(int))


def add_up(total: ByTool, body: str) -> None:
    for tool, counts in decode(body).items():
        into = total[tool]
        for name, count in counts.items():
            into[name] += count


class MetricsStore:
    """Per-tool counts of calls and their latencies, gathered in memory and saved to the `figures` table."""

    def __init__(self, database: Database, buffer: WriteBuffer) -> None:
        self._database = database
        self._buffer = buffer
        self._counts = new_counts()
        self._since = 0.0

    def count(self, action: Action, was: Status | None) -> None:
        """Counts a change of status that was stored. `was` is None for a new call."""
        if was in ("ok", "error"):  # a correction, of a call that has been counted
            return
        if not self._counts:
            self._since = time.time()
        counts = self._counts[action.tool if action.version else NO_TOOL]
        status = action.status
        if was is None:
            counts["calls"] += 1
            if action.repairs:
                counts["repaired"] += 1
        elif was == "unknown":
            counts["settled"] += 1
        if status in _UNDER_WAY or (status == "unknown" and action.task_id):
            return
        counts[status] += 1
        if was != "unknown" or action.task_id:
            _count_outcome(counts, action)
        if status == "ok" and action.sent:
            counts["succeeded"] += 1
            counts["reply_bytes"] += action.size
            counts["summary_bytes"] += min(len(action.summary.encode()), action.size)

    async def save(self) -> None:
        counts = self._counts
        self._counts = new_counts()
        if counts:
            body = dumps(counts)
            self._buffer.add(_INSERT, {"id": new_id("fig"), "span": 0, "start": self._since, "body": body}, len(body))

    async def rows(self, since: float | None, until: float) -> list[tuple[float, str]]:
        """When each begins, and its counts as JSON."""
        await self.save()
        await self._buffer.flush()
        return await self._database.read(lambda cursor: cursor.all(_WITHIN, since=since or -2, until=until))

    async def merge(self, keep_s: float) -> None:
        now = time.time()
        for span, into, age in ((0, MINUTE, MINUTE), (MINUTE, HOUR, MINUTES_KEPT_S), (HOUR, TOTAL, keep_s + HOUR)):
            while await self._database.read(partial(_aged, span, now - age)):
                await self._database.write(partial(_merge, span, now - age, into))


def _count_outcome(counts: Counts, action: Action) -> None:
    if action.decision:
        counts["decided"] += 1
    # A system that cannot be reached has failed as surely as one that answers 500.
    if not (action.sent or any(mark["stage"] == "execute" and "code" in mark for mark in action.timeline)):
        return
    counts["sent"] += 1
    if action.answered_by:
        counts["fallbacks"] += 1
    if action.task_id and action.escalated:  # its time is mostly a wait for a person
        return
    if action.status != "unknown" or action.timeline[-1]["stage"] != "recover":
        latency = action.latency_ms
        counts["latency_ms"] += latency
        count, total = _BUCKETS[min(math.floor(math.log(max(latency, 0.07), STEP)), 100)]
        counts[count] += 1
        counts[total] += latency


def _aged(span: int, before: float, cursor: Cursor) -> list[tuple[str, float, str]]:
    return cursor.all(_AGED, span=span, before=before)


def _merge(finer: int, before: float, span: int, cursor: Cursor) -> None:
    cursor.lock("figures")
    merged: defaultdict[int, ByTool] = defaultdict(new_counts)
    for row_id, start, body in _aged(finer, before, cursor):
        add_up(merged[0 if span == TOTAL else int(start // span * span)], body)
        cursor.run(_DELETE, id=row_id)
    for start, total in merged.items():
        row_id = f"{span}:{start}"
        if earlier := cursor.first(_ONE, id=row_id):
            add_up(total, earlier[0])
            cursor.run(_DELETE, id=row_id)
        cursor.run(_INSERT, id=row_id, span=span, start=start, body=dumps(total))
