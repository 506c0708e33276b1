import asyncio

import pytest

from agent_reach import ConfigError
from support.model import Model, call
from support.people import FOR_MEI
from support.upstream import Answer, schema

BY_ID = schema(id="string")


async def test_exists_feeds_the_gate_and_is_asked_again_after_the_yes(upstream, open_reach):
    order = upstream.tool(
        "order", {"paid": True, "yuan": 900}, args=BY_ID, permission={"required_roles": "finance"}, stale_accept=60
    )
    exists = {"tool": "order", "require": "output.paid", "message": "{{ args.id }} is not paid", "as": "order"}
    refund = upstream.write(
        "refund", args=BY_ID, exists=exists, approve_when="order.yuan > `500`", preview="{{ order.yuan }} yuan"
    )
    reach = await open_reach(order, refund)
    waiting = await reach.call("refund", {"id": "A"}, **FOR_MEI)
    assert (waiting.gate, waiting.preview) == ("approve", "900 yuan")
    upstream.answer("order", {"paid": False, "yuan": 900})
    decided = await reach.decide(waiting.action_id, approve=True, user="ada")
    assert decided.status == "param_error" and "A is not paid" in decided.summary and not upstream.got("refund")
    checks = (await reach.trace(waiting.trace_id, user="mei"))["calls"][1:]
    assert [(each["tool"], each["output"]) for each in checks] == [("order", None)] * 2


@pytest.mark.parametrize(
    ("answer", "said"), [([], "did not find"), (Answer({}, 404), "did not find"), (Answer({}, 503), "try again")]
)
async def test_exists_tells_absence_from_an_outage(upstream, open_reach, answer, said):
    reach = await open_reach(
        upstream.tool("order", answer, args=BY_ID), upstream.write("refund", args=BY_ID, exists="order")
    )
    action = await reach.call("refund", {"id": "A"})
    assert action.status == "param_error" and said in action.summary


async def test_a_value_is_grounded_only_where_it_stands_whole(upstream, open_reach):
    seen = {"note": "订单SO-12已发货, 12.50", "n": 77, "rows": [{"id": f"R{n}"} for n in range(9000)]}
    reach = await open_reach(upstream.tool("look", seen), upstream.tool("use", args=schema(id={}), grounded="id"))
    await reach.call("look")
    good = ["SO-12", "77", 77, "R8999", ["R1", "R2"]]
    bad = ["SO", "12", "7", "R9000", ["R1", "X"], ""]
    assert [(await reach.call("use", {"id": each})).status for each in good + bad] == ["ok"] * 5 + ["param_error"] * 6


async def test_references_built_ins_failures_and_other_sessions_count_for_nothing(upstream, open_reach):
    look = upstream.tool("look", Answer({"id": "A1"}, 404), {"id": "A1"})
    tools = (
        look,
        upstream.tool("checked", exists="look"),
        upstream.tool("use", args=BY_ID, grounded="id"),
        upstream.tool("next", after="look"),
    )
    reach = await open_reach(*tools)
    await reach.call("look", session="s")
    await reach.call("checked", session="s")
    elsewhere = await reach.call("look", session="t")
    await reach.call("reach_raw", {"action_id": elsewhere.action_id}, session="s")
    for session, status in [("s", "param_error"), ("t", "ok")]:
        assert (await reach.call("use", {"id": "A1"}, session=session)).status == status
        assert (await reach.call("next", session=session)).status == status


async def test_a_session_ends_after_its_silence(upstream, open_reach):
    reach = await open_reach(
        upstream.tool("look"), upstream.tool("next", after="look"), retention={"session_hours": 0.0001}
    )
    await reach.call("look")
    await asyncio.sleep(0.5)
    assert [(await reach.call("next")).status for _ in range(2)] == ["param_error"] * 2


async def test_what_the_user_said_in_a_chat_is_grounded(upstream, open_reach):
    model = Model(upstream, call("use", id="SO9"), call("use", id="SO8"), "done")
    reach = await open_reach(upstream.tool("use", args=BY_ID, grounded="id"), model=model.settings())
    assert [each.status for each in (await reach.chat("use SO9", session="s")).calls] == ["ok", "param_error"]


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"exists": "writer"}, "must be a read"),
        ({"after": "loop"}, "circular"),
        ({"grounded": "idd"}, "idd"),
        ({"fallback": "gone"}, "gone"),
    ],
)
async def test_a_guard_that_cannot_work_stops_start_up(upstream, open_reach, keys, named):
    with pytest.raises(ConfigError, match=named):
        await open_reach(
            upstream.tool("t", args=BY_ID, **keys), upstream.write("writer"), upstream.tool("loop", exists="t")
        )
