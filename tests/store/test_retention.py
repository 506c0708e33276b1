"""What is deleted with age, and what never is."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from agent_reach.core.errors import NotFound, ReachError
from support.people import FOR_MEI
from support.upstream import HANG_UP, Answer
from support.waiting import soon

REPORT = {"rows": [{"n": number, "text": "x" * 50} for number in range(500)]}


async def gone(fetch, *actions):
    async def probe():
        found = await asyncio.gather(*(fetch(each.action_id) for each in actions), return_exceptions=True)
        return all(isinstance(each, ReachError) for each in found)

    await soon(probe)


async def test_reads_go_after_calls_days_and_audited_calls_stay(open_reach, upstream, store):
    tools = upstream.tool("stock"), upstream.tool("pay", permission={"audit_level": "high"})
    reach = await open_reach(*tools, upstream.write("order", gate="none"), store=store, retention={"calls_days": 0})
    audited = [await reach.call("pay"), await reach.call("order", idempotency_key="k")]
    await gone(reach.get, await reach.call("stock"))
    assert [(await reach.get(each.action_id)).status for each in audited] == ["ok", "ok"]
    assert (await reach.call("order", idempotency_key="k")).flags == ["replayed"]


async def test_open_calls_and_live_duplicates_outlast_audit_days_but_keys_do_not(open_reach, upstream, store):
    reach = await open_reach(
        upstream.write("waits"),
        upstream.write("lost", HANG_UP, gate="none"),
        upstream.write("once", gate="none", duplicate={"within_s": 3600}),
        upstream.write("order", gate="none"),
        store=store,
        retention={"calls_days": 0, "audit_days": 0, "raw_hours": 0},
    )
    kept = [await reach.call(name, **FOR_MEI) for name in ("waits", "lost", "once")]
    order = await reach.call("order", idempotency_key="k")
    await gone(reach.get, order)
    assert [(await reach.get(each.action_id)).status for each in kept] == ["pending", "unknown", "ok"]
    assert (await reach.call("order", idempotency_key="k")).flags == []
    assert len(upstream.got("order")) == 2


async def test_a_raw_result_goes_after_raw_hours_unless_its_call_is_open(open_reach, upstream, store):
    tools = upstream.tool("report", REPORT), upstream.write("lost", Answer({"ref": 7}, 500), gate="none")
    keeping = await open_reach(*tools, store=store)
    lost = await keeping.call("lost")
    report = await keeping.call("report")
    assert await keeping.raw(report.action_id) == REPORT
    reach = await open_reach(*tools, store=store, retention={"raw_hours": 0})
    await gone(reach.raw, report)
    assert (await reach.get(report.action_id)).summary == report.summary
    assert await reach.raw(lost.action_id) == {"ref": 7}
    with pytest.raises(NotFound):
        await reach.raw(report.action_id)


async def test_counts_for_the_cap_go_once_their_window_has_passed(open_reach, upstream, tmp_path):
    tool = upstream.write("wipe", risk="dangerous", permission={"required_roles": ["clerk"]})
    counting = await open_reach(tool, store="sqlite:///store.db")
    assert (await counting.call("wipe", **FOR_MEI)).status == "pending"
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        assert connection.execute("SELECT * FROM tallies").fetchall()
        await open_reach(tool, store="sqlite:///store.db", approvals={"cap": {"per_s": 0.01}})
        await soon(lambda: not connection.execute("SELECT * FROM tallies").fetchall())
