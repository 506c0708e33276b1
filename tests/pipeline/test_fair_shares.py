import asyncio
import threading
from collections import Counter

from agent_reach.pipeline.stages.share import COMMON_PLACES, OWN_PLACES
from agent_reach.store.pending import MAX_PENDING
from support.people import FOR_MEI
from support.upstream import Answer, schema
from support.waiting import soon

NUMBERED = schema(n="integer")


async def test_a_caller_may_have_only_so_many_calls_waiting_on_all_nodes(store, open_reach, upstream):
    tool = upstream.write("pay", args=NUMBERED)
    nodes = [await open_reach(tool, store=store) for _ in range(2)]
    reach = nodes[0]

    async def burst(numbers):
        return await asyncio.gather(*(nodes[n % 2].call("pay", {"n": n}, **FOR_MEI) for n in numbers))

    first = await reach.call("pay", {"n": 0}, idempotency_key="k", **FOR_MEI)
    made = await burst(range(1, MAX_PENDING + 10))
    assert Counter(each.status for each in made) == {"pending": MAX_PENDING - 1, "busy": 10}
    refused = next(each for each in made if each.status == "busy")
    assert "approved or rejected" in refused.summary
    for keys in ({}, {"idempotency_key": "k"}):
        assert (await reach.call("pay", {"n": 0}, **keys, **FOR_MEI)).action_id == first.action_id
    for other in ({"user": "tao", "agent": "bot"}, {"user": "mei"}):
        assert (await reach.call("pay", {"n": -1}, **other)).status == "pending"
    await reach.decide(first.action_id, approve=False, user="mei")
    assert sorted(each.status for each in await burst([-2, -3])) == ["busy", "pending"]
    await reach.tasks.start(steps=[{"id": "pay", "tool": "pay", "args": {"n": -4}}], **FOR_MEI)

    async def step_waits():
        return (await reach.calls("pending", limit=1, **FOR_MEI))[0].args == {"n": -4}

    await soon(step_waits)
    assert upstream.received == []


async def test_one_callers_slow_calls_leave_room_for_others(open_reach, upstream):
    gate = threading.Event()
    slow = upstream.tool("slow", lambda request: Answer({}, after=gate if request.query["n"] != ["0"] else 0))
    reach = await open_reach({**slow, "input_schema": NUMBERED, "timeout": 120})
    flood = asyncio.gather(*(reach.call("slow", {"n": n}, user="mei") for n in range(1, 530)))
    try:
        await soon(lambda: len(upstream.received) == COMMON_PLACES + OWN_PLACES)
        assert (await reach.call("slow", {"n": 0}, user="tao")).status == "ok"
        assert len(upstream.received) == COMMON_PLACES + OWN_PLACES + 1
    finally:
        gate.set()
    assert {each.status for each in await flood} == {"ok"}
