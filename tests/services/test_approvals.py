import asyncio

import pytest

from agent_reach import Conflict, Forbidden, NotFound
from support.people import FOR_MEI, USERS, listed
from support.upstream import HANG_UP, schema

FINANCE = {"approver_roles": ["finance"]}


@pytest.mark.parametrize(
    ("gate", "caller", "refused", "decider"),
    [
        ("confirm", "mei", ["fin", "ada"], "mei"),
        ("confirm", None, ["ada"], "fin"),
        ("confirm", "customer", ["ada"], "fin"),
        ("approve", "mei", ["mei", "ada"], "fin"),
        ("approve", "fin", ["fin"], None),
    ],
)
async def test_only_the_right_person_says_yes(open_reach, upstream, gate, caller, refused, decider):
    reach = await open_reach(upstream.write("pay", gate=gate, permission=FINANCE), external_users={"roles": []})
    waiting = (await reach.call("pay", user=caller, agent="bot")).action_id
    for who in [*({"user": name} for name in refused), {"user": caller, "agent": "bot"}, {"agent": "superbot"}]:
        with pytest.raises(Forbidden):
            await reach.decide(waiting, approve=True, **who)
    with pytest.raises(NotFound):
        await reach.decide(waiting, approve=True, user="tao")
    assert upstream.received == []
    done = await reach.decide(waiting, approve=True, user=decider)
    assert (done.status, done.decision["by"], len(upstream.received)) == ("ok", decider or "owner", 1)


@pytest.mark.parametrize(("gate", "person"), [("approve", "mei"), ("confirm", "fin")])
async def test_the_user_or_an_approver_may_always_reject(open_reach, upstream, gate, person):
    reach = await open_reach(upstream.write("pay", gate=gate, permission=FINANCE))
    waiting = (await reach.call("pay", **FOR_MEI)).action_id
    assert (await reach.decide(waiting, approve=False, user=person)).status == "rejected"
    with pytest.raises(Conflict):
        await reach.decide(waiting, approve=True)
    assert upstream.received == []


async def test_of_many_decisions_on_two_gateways_one_counts(open_reach, upstream):
    tool = upstream.write("pay", args=schema(n="integer"), bind={"ref": "{{ action_id }}"})
    gateways = [await open_reach(tool), await open_reach(tool)]
    waiting = (await gateways[0].call("pay", {"n": "7"}, **FOR_MEI)).action_id
    decisions = (each.decide(waiting, approve=True, user="mei") for each in gateways * 6)
    results = await asyncio.gather(*decisions, return_exceptions=True)
    assert [each.status for each in results if not isinstance(each, Conflict)] == ["ok"]
    assert [each.json for each in upstream.received] == [{"n": 7, "ref": waiting}]


async def test_a_call_that_never_waited_cannot_be_decided(open_reach, upstream):
    reach = await open_reach(upstream.tool("stock"))
    with pytest.raises(Conflict):
        await reach.decide((await reach.call("stock", **FOR_MEI)).action_id, approve=True, user="mei")


@pytest.mark.parametrize(
    ("keys", "settings", "status"),
    [
        ({"path": "/v2"}, {}, "error"),
        ({"version": "2.0.0"}, {}, "error"),
        ({"bind": {"vip": "yes"}}, {}, "error"),
        ({"permission": {"required_roles": ["finance"]}}, {}, "denied"),
        ({}, {"agents": []}, "denied"),
        ({}, {"users": listed(USERS | {"mei": {"roles": ["guest"]}})}, "denied"),
    ],
)
async def test_a_yes_is_checked_against_todays_configuration(open_reach, upstream, keys, settings, status):
    waiting = await (await open_reach(upstream.write("pay"))).call("pay", **FOR_MEI)
    later = await open_reach(upstream.write("pay", **keys), **settings)
    assert (await later.decide(waiting.action_id, approve=True, user="mei")).status == status
    assert ((await later.get(waiting.action_id)).status, upstream.received) == (status, [])


async def test_a_gate_raised_while_a_call_waits_passes_it_to_the_approvers(open_reach, upstream):
    waiting = (await (await open_reach(upstream.write("pay"))).call("pay", **FOR_MEI)).action_id
    later = await open_reach(upstream.write("pay", gate="approve", permission=FINANCE))
    with pytest.raises(Forbidden):
        await later.decide(waiting, approve=True, user="mei")
    [listed_call] = await later.calls("pending", user="fin")
    assert (listed_call.gate, listed_call.decision, upstream.received) == ("approve", None, [])
    assert (await later.decide(waiting, approve=True, user="fin")).status == "ok"


@pytest.mark.parametrize(("person", "applied", "status"), [("mei", True, "ok"), ("fin", False, "error")])
async def test_an_unknown_write_is_resolved_once_by_a_person(open_reach, upstream, person, applied, status):
    reach = await open_reach(upstream.write("pay", HANG_UP, gate="none", permission=FINANCE))
    lost = (await reach.call("pay", **FOR_MEI)).action_id
    for who in (FOR_MEI, {"user": "ada"}):
        with pytest.raises(Forbidden):
            await reach.resolve(lost, applied=True, **who)
    resolved = await reach.resolve(lost, applied=applied, output={"id": 1}, user=person)
    assert (resolved.status, resolved.output) == (status, {"id": 1} if applied else None)
    with pytest.raises(Conflict):
        await reach.resolve(lost, applied=not applied, user=person)
    assert len(upstream.received) == 1
