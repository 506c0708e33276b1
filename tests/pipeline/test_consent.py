"""A yes covers what was seen, and whoever gives it is told what may have happened already."""

import sqlite3
from contextlib import closing

import pytest

from agent_reach import Forbidden, Reach
from support.console import Console
from support.people import FOR_MEI, USERS, listed, write_config
from support.upstream import HANG_UP, Answer, schema
from support.waiting import soon

LOOKED_UP = {"exists": [{"tool": "order", "as": "order"}], "preview": "Refund {{ order.yuan }}"}
REFUND = {"body": {"yuan": "{{ order.yuan }}"}}


@pytest.mark.parametrize(
    ("later", "sent"), [({"yuan": 9000, "views": 1}, []), ({"yuan": 10.0, "views": 2}, [{"yuan": 10}])]
)
async def test_only_a_change_in_what_the_request_carries_voids_a_yes(open_reach, upstream, later, sent):
    order = upstream.tool("order", {"yuan": 10, "views": 1}, later)
    reach = await open_reach(order, upstream.write("refund", execution=REFUND, **LOOKED_UP))
    waiting = await reach.call("refund", **FOR_MEI)
    done = await reach.decide(waiting.action_id, approve=True, user="mei")
    assert [each.json for each in upstream.got("refund")] == sent
    assert sent or (done.error["code"], "call it again" in done.summary) == ("request_changed", True)


@pytest.mark.parametrize(
    ("field", "is_sent"), [("csrf_token", True), ("token", True), ("card_token", False), ("pin", False)]
)
async def test_a_looked_up_secret_counts_unless_it_only_lets_the_request_in(open_reach, upstream, field, is_sent):
    order = upstream.tool("order", {"yuan": 10, field: "k3Qz81-first"}, {"yuan": 10, field: "k3Qz81-later"})
    refund = upstream.write("refund", execution={"body": {"with": f"{{{{ order.{field} }}}}"}}, **LOOKED_UP)
    reach = await open_reach(order, refund)
    await reach.decide((await reach.call("refund")).action_id, approve=True)
    assert [each.json for each in upstream.got("refund")] == [{"with": "k3Qz81-later"}] * is_sent


@pytest.mark.parametrize(("later", "is_sent"), [({"yuan": 100, "views": 1}, False), ({"yuan": 10, "views": 2}, True)])
async def test_a_call_stored_without_its_hash_is_judged_by_its_preview(tmp_path, upstream, later, is_sent):
    keys = {**LOOKED_UP, "preview": "Refund {{ order.yuan }} ({{ order.views }} views)"}
    tools = [
        upstream.tool("order", {"yuan": 10, "views": 1}, later),
        upstream.write("refund", execution=REFUND, **keys),
    ]
    async with Reach.from_config(write_config(tmp_path, tools)) as reach:
        waiting = await reach.call("refund")
    with closing(sqlite3.connect(tmp_path / ".reach" / "reach.db")) as store, store:
        store.execute("update actions set body = json_remove(body, '$.approved_requests')")
    async with Reach.from_config(write_config(tmp_path, tools)) as reach:
        await reach.decide(waiting.action_id, approve=True)
    assert len(upstream.got("refund")) == is_sent


async def test_the_decider_is_told_of_an_unknown_write_that_the_tool_took_as_a_fallback(open_reach, upstream, store):
    first = upstream.write("refund", Answer({}, 503), fallback="other", execution={"not_applied": [503]})
    reach = await open_reach(first, upstream.write("other", HANG_UP), store=store)
    lost = await reach.decide((await reach.call("refund", **FOR_MEI)).action_id, approve=True, user="mei")
    waiting = await reach.get((await reach.call("other", **FOR_MEI)).action_id, user="mei")
    assert [each["action_id"] for each in waiting.earlier_writes] == [lost.action_id]


async def test_a_fallback_does_not_send_what_has_changed_either(open_reach, upstream):
    first = upstream.write("refund", Answer({}, 503), fallback="other", execution={"not_applied": [503]}, **LOOKED_UP)
    other = upstream.write("other", execution=REFUND, **LOOKED_UP)
    reach = await open_reach(upstream.tool("order", {"yuan": 10}, {"yuan": 9000}), first, other)
    done = await reach.decide((await reach.call("refund")).action_id, approve=True)
    assert done.status == "error" and not upstream.got("other")


@pytest.mark.parametrize(
    ("execution", "is_sent"),
    [({"headers": {"X-To": "{{ user.department }}"}}, False), ({"credential": "signed"}, False), ({}, True)],
)
async def test_a_users_detail_counts_wherever_the_request_carries_it(tmp_path, upstream, execution, is_sent):
    send = {"headers": {"X-Signature": "{{ signature }}", "X-To": "{{ user.department }}"}}
    keys = {"credentials": {"signed": {"hmac": {"secret": "a-long-secret", "message": "{{ body }}", "send": send}}}}
    tools = [upstream.write("order", execution=execution)]
    async with Reach.from_config(write_config(tmp_path, tools, **keys)) as reach:
        waiting = await reach.call("order", **FOR_MEI)
    moved = listed({**USERS, "mei": {"roles": ["clerk"], "department": "north"}})
    async with Reach.from_config(write_config(tmp_path, tools, users=moved, **keys)) as reach:
        await reach.decide(waiting.action_id, approve=True, user="mei")
    assert len(upstream.received) == is_sent


async def test_the_decider_is_told_of_unknown_writes_and_of_the_same_one_done(open_api, upstream, store):
    order = upstream.write("order", HANG_UP, HANG_UP, {"id": 1}, args=schema(sku="string", n="number"))
    api = await open_api(order, store=store)

    async def ask(agent, user, **args):
        return (await api.client(agent, user).post("/v1/calls", json={"tool": "order", "args": args})).json()[
            "action_id"
        ]

    async def done(agent, user, **args):
        action_id = await ask(agent, user, **args)
        await api.client(user).post(f"/v1/calls/{action_id}/decision", json={"approve": True})
        return action_id

    async def told(action_id, *who):
        return [
            each["action_id"]
            for each in (await api.client(*who).get(f"/v1/calls/{action_id}")).json()["earlier_writes"]
        ]

    lost = await done("bot", "mei", sku="A", n=1)
    await done("bot", "tao", sku="A", n=1)
    same = await done("bot", "mei", sku="100%", n=2)
    await done("bot", "mei", sku="100%", n=3)
    waiting = await ask("superbot", "mei", n=2.0, sku="100%")
    assert await told(waiting, "mei") == await told(waiting, "ada") == [lost, same]
    assert await told(waiting, "superbot", "mei") == []
    async with Console(api.url) as console:
        await console.sign_in("mei")
        for page in [await console.open("/console"), await console.open("/console/call", id=waiting)]:
            assert "The same write was already done" in page.text and same in page.text


async def test_a_notice_and_a_workflows_call_tell_of_them_too(open_reach, upstream):
    tools = [
        upstream.write("order", HANG_UP, args=schema(n="integer")),
        upstream.write("tell", args=schema(summary="string")),
    ]
    steps = [{"id": "o", "tool": "order", "args": {"n": 2}}]
    workflows = {"restock": {"description": "restocks", "input_schema": schema(), "steps": steps}}
    reach = await open_reach(*tools, workflows=workflows, approvals={"notify": "tell"})
    lost = await reach.decide((await reach.call("order", {"n": 1}, **FOR_MEI)).action_id, approve=True)
    waiting = await reach.get((await reach.call("restock", **FOR_MEI)).action_id, user="mei")
    assert [each["action_id"] for each in waiting.earlier_writes] == [lost.action_id]
    assert await soon(
        lambda: any(f"checked: {lost.action_id}" in each.json["summary"] for each in upstream.got("tell"))
    )


@pytest.mark.parametrize(
    ("newest", "status"),
    [
        ({"gate": "approve"}, "pending"),
        ({"approve_when": "`true`"}, "pending"),
        ({"permission": {"required_roles": ["finance"]}}, "denied"),
        ({"risk": "dangerous"}, "denied"),
        ({"risk": "forbidden"}, "denied"),
        ({}, "ok"),
    ],
)
async def test_an_older_version_has_the_gate_and_roles_of_the_newest(open_reach, upstream, newest, status):
    old = upstream.write("refund", gate="none")
    reach = await open_reach(old, {**old, "version": "2.0.0", **newest})
    assert (await reach.call("refund@1.0.0", **FOR_MEI)).status == status


async def test_an_older_version_has_the_approvers_of_the_newest(open_reach, upstream):
    old = upstream.write("refund", gate="approve")
    reach = await open_reach(old, {**old, "version": "2.0.0", "permission": {"approver_roles": ["finance"]}})
    waiting = await reach.call("refund@1.0.0", **FOR_MEI)
    with pytest.raises(Forbidden):
        await reach.decide(waiting.action_id, approve=True, user="ada")
    assert (await reach.decide(waiting.action_id, approve=True, user="fin")).status == "ok"


async def test_paging_through_waiting_calls_loses_none(open_reach, upstream):
    workflows = {
        "restock": {
            "description": "restocks",
            "input_schema": schema(n="integer"),
            "steps": [{"id": "o", "tool": "order"}],
        }
    }
    reach = await open_reach(upstream.write("order"), workflows=workflows)
    for n in range(3):
        await reach.call("restock", {"n": n}, **FOR_MEI)
    found = []
    while page := await reach.calls("pending", limit=1, cursor=found[-1].action_id if found else None, user="mei"):
        found += page
    assert [each.tool for each in found] == ["order"] * 3
