"""A rule that reads what the reply lacks says so."""

import pytest

REPLY = {"result": {"orders": [{"id": 1}, {"id": 2, "note": "late"}], "owner": None}}


@pytest.mark.parametrize(
    ("result", "misses"),
    [
        ({"select": "data.orders"}, True),
        ({"select": "result.orders[*].no"}, True),
        ({"select": "result.{rows: orders, total: count}"}, True),
        ({"select": "result.orders[?state == 'open']"}, True),
        ({"summary": "{{ output.data.orders }} orders are open"}, True),
        ({"summary": "Owned by {{ output.result.owner.name }}"}, True),
        ({"select": "sum(result.orders[].amount)"}, True),
        ({"select": "result.orders[?id > `0` && state == 'open']"}, True),
        ({"summary": "The sixth is {{ output.result.orders[5] }}"}, True),
        ({"select": "result.orders[?state == `null`]"}, False),
        ({"select": "result.orders[*].{id: id, note: note}"}, False),
        ({"select": "result.orders[?id > `5`]"}, False),
        ({"select": "result.owner.name"}, False),
        ({"summary": "{{ output.total || '0' }} orders for {{ args.who }}"}, False),
    ],
)
async def test_a_miss_is_a_warning_in_the_summary(open_reach, upstream, result, misses):
    action = await (await open_reach(upstream.tool("orders", REPLY, result=result))).call("orders")
    assert action.status == "ok"
    assert ("no such field" in action.summary, bool(action.warnings)) == (misses, misses)


async def test_a_miss_is_not_told_as_an_empty_result_or_with_a_gap(open_reach, upstream):
    selected = upstream.tool("selected", REPLY, result={"select": "data"})
    reach = await open_reach(selected, upstream.tool("worded", REPLY, result={"summary": "{{ output.n }} are open"}))
    first = (await reach.call("selected")).summary
    second = (await reach.call("worded")).summary
    assert "empty" not in first and "reach_raw" in first
    assert "are open" not in second and '"note":"late"' in second
