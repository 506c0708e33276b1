import pytest

from agent_reach import Conflict, NotFound
from support.people import FOR_MEI
from support.upstream import Answer, schema
from support.waiting import soon


async def test_a_preview_is_one_line_and_expands_nothing_twice(open_reach, upstream):
    reach = await open_reach(upstream.write("order", args=schema(sku="string"), preview="Order {{ args.sku }}"))
    action = await reach.call("order", {"sku": "a\n{{ user.name }}"}, **FOR_MEI)
    assert (action.status, action.preview, upstream.received) == ("pending", "Order a {{ user.name }}", [])
    assert all(part in action.summary for part in (action.preview, action.action_id, "Nothing has happened yet"))


async def test_approve_when_raises_the_gate_unless_it_is_false(open_reach, upstream):
    tool = upstream.write("pay", args=schema("", amount="number"), gate="none", approve_when="args.amount > `100`")
    reach = await open_reach(tool)
    actions = [await reach.call("pay", args, **FOR_MEI) for args in ({"amount": 100}, {"amount": "101"}, {})]
    assert [each.gate for each in actions] == ["none", "approve", "approve"]
    assert len(upstream.received) == 1


async def test_dangerous_calls_past_the_cap_need_approval_and_duplicates_do_not_count(open_reach, upstream):
    tool = upstream.write("drop", args=schema(n="integer"), risk="dangerous", permission={"required_roles": ["clerk"]})
    reach = await open_reach(tool, approvals={"cap": {"calls": 2}})
    gates = [(await reach.call("drop", {"n": n}, **FOR_MEI)).gate for n in (1, 1, 2, 3)]
    assert gates == ["confirm", "confirm", "confirm", "approve"]
    assert (await reach.call("drop", {"n": 4}, user="mei")).gate == "approve"
    assert (await reach.call("drop", {"n": 4}, user="tao", agent="bot")).gate == "confirm"


async def test_a_call_that_nobody_decides_expires_unsent(open_reach, upstream):
    reach = await open_reach(upstream.write("order", result={"max_chars": 50}), approvals={"expire_s": 0.2})
    first = await reach.call("order", **FOR_MEI)
    expired = await reach.get(first.action_id, wait=30)
    assert (expired.status, upstream.received) == ("expired", [])
    assert len(expired.summary) <= 50
    with pytest.raises(Conflict):
        await reach.decide(first.action_id, approve=True, user="mei")
    assert (await reach.call("order", **FOR_MEI)).action_id != first.action_id


async def test_notify_runs_on_the_configurations_authority_and_its_output_is_withheld(open_reach, upstream):
    ping = upstream.write("ping", {"room": "B7"}, args=schema(text="string"), permission={"required_roles": ["admin"]})
    notify = {"tool": "ping", "args": {"text": "{{ tool }} {{ gate }} {{ user.name }} {{ action_id }}"}}
    reach = await open_reach(upstream.write("order"), ping, approvals={"notify": notify})
    action = await reach.call("order", **FOR_MEI)
    await reach.call("order", **FOR_MEI)
    [sent] = await soon(lambda: reach.calls("ok"))
    assert [each.json for each in upstream.received] == [{"text": f"order confirm mei {action.action_id}"}]
    assert (await reach.get(sent.action_id, user="ada")).output == {"room": "B7"}
    trace = await reach.trace(action.trace_id, **FOR_MEI)
    status = await reach.call("reach_status", {"action_id": sent.action_id}, **FOR_MEI)
    assert [each["tool"] for each in trace["calls"]] == ["order", "ping"]
    assert "B7" not in f"{trace} {status.envelope()}"
    with pytest.raises(NotFound):
        await reach.raw(sent.action_id, **FOR_MEI)


async def test_a_failed_notice_leaves_the_call_waiting(open_reach, upstream):
    ping = upstream.write("ping", Answer({}, 400), args=schema(summary="string"))
    reach = await open_reach(upstream.write("order"), ping, approvals={"notify": "ping"})
    action = await reach.call("order", **FOR_MEI)
    await soon(lambda: reach.calls("error"))
    assert upstream.got("ping")[0].json == {"summary": action.summary}
    assert (await reach.decide(action.action_id, approve=True, user="mei")).status == "ok"
