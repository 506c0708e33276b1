"""Guards that protect the other system."""

import asyncio
import threading
import time

from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from agent_reach.core.call import Call
from agent_reach.core.caller import OWNER
from support.people import FOR_MEI, write_config
from support.upstream import Answer, schema
from support.waiting import soon

ONCE = {"max_attempts": 1}


async def statuses(*calls):
    return [action.status for action in await asyncio.gather(*calls)]


async def test_a_retry_storm_stays_within_the_rate(upstream, open_reach):
    tool = upstream.tool("down", Answer({}, 503), rate={"qps": 20, "burst": 10})
    reach = await open_reach(tool, breaker={"failures": 10_000}, retry={"max_attempts": 5, "interval_ms": 10})

    async def insist():
        for _ in range(10):
            await reach.call("down")
            await asyncio.sleep(0.05)

    began = time.monotonic()
    await asyncio.gather(*(insist() for _ in range(40)))
    assert 10 < len(upstream.received) <= 10 + 20 * (time.monotonic() - began)


async def test_busy_says_when_to_try_again_and_leaves_keys_and_replays_alone(upstream, open_reach):
    reach = await open_reach(
        upstream.write("pay", args=schema(n="integer"), gate="none"), limiter={"per_connector_qps": 0.01}
    )
    first, second, again = [await reach.call("pay", {"n": n}, idempotency_key=f"k{n}") for n in (1, 2, 1)]
    assert (second.status, second.error["retryable"]) == ("busy", True) and "Try again in" in second.summary
    assert (again.action_id, again.flags) == (first.action_id, ["replayed"])
    assert await statuses(*(reach.call("reach_status", {"action_id": first.action_id}) for _ in range(3))) == ["ok"] * 3


async def test_duplicates_that_arrive_together_share_one_place(upstream, open_reach):
    reach = await open_reach(
        upstream.write("pay", Answer({}, after=0.2), gate="none", max_concurrency=1, lock={"key": "k"})
    )
    assert await statuses(*(reach.call("pay", idempotency_key="k") for _ in range(6))) == ["ok"] * 6
    assert len(upstream.received) == 1


async def test_a_half_open_breaker_lets_one_probe_through(upstream, open_reach):
    recovered = threading.Event()
    tool = upstream.tool("flaky", Answer({}, 500), Answer({}, 404), Answer({}, 500), Answer({}, after=recovered))
    reach = await open_reach(tool, breaker={"failures": 2, "reset_s": 1}, retry=ONCE)
    assert [(await reach.call("flaky")).status for _ in range(4)] == ["error", "error", "error", "busy"]
    await asyncio.sleep(1)
    probe = asyncio.create_task(reach.call("flaky"))
    await soon(lambda: len(upstream.received) == 4)
    assert await statuses(*(reach.call("flaky") for _ in range(5))) == ["busy"] * 5
    recovered.set()
    assert (await probe).status == (await reach.call("flaky")).status == "ok"


async def test_an_open_breaker_does_not_hide_an_unknown_write(upstream, open_reach):
    reach = await open_reach(upstream.write("pay", Answer({}, 500), gate="none"), breaker={"failures": 1})
    first = await reach.call("pay")
    again = await reach.call("pay")
    assert (again.action_id, again.status) == (first.action_id, "unknown")


async def test_a_lock_holds_across_gateways_and_an_approved_call_waits_for_it(upstream, open_reach, store):
    finish = threading.Event()
    lock = {"key": "order:{{ args.id }}"}
    slow = upstream.write("slow", Answer({}, after=finish), args=schema(id="string"), gate="none", lock=lock)
    tools = [
        slow,
        upstream.write("asked", args=schema(id="string"), lock=lock),
        upstream.tool("peek", args=schema(id="string"), lock=lock),
    ]
    one = await open_reach(*tools, store=store)
    other = await open_reach(*tools, store=store)
    holder = asyncio.create_task(one.call("slow", {"id": "1"}))
    await soon(lambda: upstream.received)
    assert await statuses(other.call("peek", {"id": "1"}), other.call("peek", {"id": "2"})) == ["busy", "ok"]
    approval = asyncio.create_task(other.decide((await other.call("asked", {"id": "1"})).action_id, approve=True))
    await asyncio.sleep(0.3)
    assert not upstream.got("asked")
    finish.set()
    assert await statuses(holder, approval) == ["ok", "ok"]


async def test_an_approved_call_that_stays_busy_stays_pending(upstream, tmp_path):
    config = write_config(tmp_path, [upstream.write("pay", args=schema(n="integer"), rate={"qps": 0.001})])
    async with Gateway(load_config(config), approved_wait_s=0.1) as gateway:
        first, second = [await gateway.call(Call("pay", {"n": n}, OWNER)) for n in (1, 2)]
        await gateway.approvals.decide(OWNER, first.action_id, True)
        held = await gateway.approvals.decide(OWNER, second.action_id, True)
        assert (held.status, held.decision) == ("pending", None) and "rate limit" in held.warnings[0]
        assert (await gateway.approvals.decide(OWNER, second.action_id, False)).status == "rejected"


async def test_a_locks_own_wait_does_not_stretch_an_approved_calls(upstream, tmp_path):
    finish = threading.Event()
    lock = {"key": "books", "wait_s": 600}
    tools = upstream.tool("audit", Answer({}, after=finish), lock=lock), upstream.write("pay", lock=lock)
    async with Gateway(load_config(write_config(tmp_path, tools)), approved_wait_s=0.1) as gateway:
        holder = asyncio.create_task(gateway.call(Call("audit", {}, OWNER)))
        await soon(lambda: upstream.received)
        waiting = await gateway.call(Call("pay", {}, OWNER))
        assert (await gateway.approvals.decide(OWNER, waiting.action_id, True)).status == "pending"
        finish.set()
        assert (await holder).status == "ok"


async def test_the_cache_is_per_caller_and_arguments_and_keeps_no_failure(upstream, open_reach):
    tool = upstream.tool(
        "stock",
        Answer({}, 404),
        {"left": 3, "pin": 1},
        args=schema(sku="string"),
        stale_accept=60,
        result={"redact": "pin"},
    )
    reach = await open_reach(tool)
    asked = [("1", FOR_MEI), ("1", FOR_MEI), (1, FOR_MEI), ("2", FOR_MEI), ("1", {"user": "mei"})]
    actions = [await reach.call("stock", {"sku": sku}, **who) for sku, who in asked]
    assert ["cached" in action.flags for action in actions] == [False, False, True, False, False]
    assert actions[2].output == {"left": 3, "pin": "***"} and "s ago" in actions[2].summary
