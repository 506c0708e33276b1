"""Arguments that are costly to check get the right verdict, or a clear refusal, and hold up no other call."""

import asyncio
from decimal import Decimal

import pytest

from agent_reach import BadRequest, repair_arguments
from support.upstream import schema

#: Its first branch fails only after exponential backtracking.
SLOW = r"^(?:(\w+\s?(?!!))*x|a+!)$"
DAYS = schema(days={"type": "array", "items": {"type": "string", "format": "date"}})


@pytest.mark.parametrize(
    ("items", "is_unique"),
    [
        ([10**60 + n for n in range(5000)], True),
        ([*(10**60 + n for n in range(5000)), 10**60], False),
        ([{"a": Decimal(f"1.{n:030}1")} for n in range(2000)], True),
        ([1, True, "1", [1], [True], 0, False, None], True),
        ([{"a": [1], "b": 2}, {"b": 2.0, "a": [1.0]}], False),
        ([1e23, 10**23], False),
        ([0, -0.0], False),
        ([Decimal("0.12345678901234567890"), Decimal("0.1234567890123456789")], False),
    ],
)
def test_unique_items_are_compared_by_value(items, is_unique):
    errors = repair_arguments(schema(ids={"type": "array", "uniqueItems": True}), {"ids": items}).errors
    assert [error.partition(" (")[0] for error in errors] == ([] if is_unique else ["ids must not repeat an item"])


async def test_a_pattern_that_backtracks_gets_its_true_verdict(open_reach, upstream):
    args = schema(
        "",
        fits={"type": "string", "pattern": SLOW},
        never={"type": "string", "not": {"pattern": SLOW}},
        named={"type": "object", "patternProperties": {SLOW: {"type": "integer"}}},
        keys={"type": "object", "propertyNames": {"pattern": SLOW}},
    )
    reach = await open_reach(upstream.write("check", args=args, gate="none"))
    matching = "a" * 13 + "!"
    other = "a" * 13 + "b!"
    for given, status in [
        ({"fits": matching}, "ok"),
        ({"fits": other}, "param_error"),
        ({"never": matching}, "param_error"),
        ({"never": other}, "ok"),
        ({"named": {matching: "x"}}, "param_error"),
        ({"named": {other: "x"}}, "ok"),
        ({"keys": {matching: 1}}, "ok"),
        ({"keys": {other: 1}}, "param_error"),
    ]:
        assert (await reach.call("check", given)).status == status, given
    assert f"fits must match {SLOW}" in (await reach.call("check", {"fits": other})).summary
    assert "fits takes too long to match" in (await reach.call("check", {"fits": "a" * 40 + "!"})).summary


async def test_arguments_past_their_time_are_refused_while_other_calls_go_on(open_reach, upstream):
    args = schema(text={"type": "string", "pattern": "(?=.*x)a"}, password="string")
    reach = await open_reach(upstream.tool("scan", args=args), upstream.tool("stock"))
    costly = asyncio.create_task(reach.call("scan", {"text": "a" * 900_000, "password": "hunter2-hunter2"}))
    await asyncio.sleep(0.05)
    assert (await reach.call("stock", user="mei")).status == "ok" and not costly.done()
    refused = await costly
    assert refused.status == "param_error" and "take more than 5 s to check" in refused.summary
    assert "hunter2" not in str((await reach.get(refused.action_id)).args) and not upstream.got("scan")
    assert (await reach.call("scan", {"text": "a" * 3000 + "x", "password": "p"})).status == "ok"


async def test_a_call_that_moves_to_a_thread_is_repaired_and_told_once(open_reach, upstream):
    reach = await open_reach(upstream.write("plan_days", args=DAYS, risk="read"))
    action = await reach.call("planDays", {"days": [f"in {n} days" for n in range(1, 900)]})
    assert action.status == "ok" and len(set(upstream.got("plan_days")[0].json["days"])) == 899
    assert len(action.repairs) == 899 and action.summary.count("days[0]") == 1
    assert len(action.flags) == len(set(action.flags))


async def test_a_long_list_with_faults_is_told_by_its_first(open_reach, upstream):
    args = schema(rows={"type": "array", "items": schema(sku="string")})
    reach = await open_reach(upstream.write("save", args=args, gate="none"))
    action = await reach.call("save", {"rows": [{"sku": "1"}] * 3000 + [{}] * 3000})
    assert action.status == "param_error" and "rows[3000].sku is required" in action.summary


async def test_a_task_with_costly_input_is_checked_too(open_reach, upstream):
    workflow = {"input_schema": schema(code={"pattern": SLOW}), "steps": [{"id": "a", "tool": "stock"}]}
    reach = await open_reach(upstream.tool("stock"), workflows={"plan": workflow})
    with pytest.raises(BadRequest, match="code must match"):
        await reach.tasks.start("plan", {"code": "a" * 13 + "b!"})
