"""Idempotency keys and duplicates."""

import asyncio
import threading

import pytest

from support.people import FOR_MEI
from support.upstream import HANG_UP, Answer, schema
from support.waiting import soon, unused_port

ORDER = {"args": schema("sku", sku="string", qty="number"), "gate": "none"}
ONE = {"sku": "A", "qty": 1}


async def test_a_key_belongs_to_one_caller_and_one_request(open_reach, upstream, store):
    reach = await open_reach(upstream.write("order", **ORDER), upstream.write("other", **ORDER), store=store)

    def keyed(tool, args, user="mei"):
        return reach.call(tool, args, idempotency_key="k", user=user, agent="bot")

    together = await asyncio.gather(*(keyed("order", ONE) for _ in range(5)), keyed("order", {"qty": 1.0, "sku": "A"}))
    assert {(each.action_id, each.status) for each in together} == {(together[0].action_id, "ok")}
    assert sorted(each.flags for each in together) == [[]] + [["replayed"]] * 5
    assert (await keyed("order", {"sku": "B"})).status == (await keyed("other", ONE)).status == "param_error"
    assert len(upstream.received) == 1
    assert (await keyed("order", ONE, "tao")).flags == []


async def test_busy_and_unsent_calls_do_not_use_up_a_key(open_reach, upstream):
    closed = {"endpoint": f"http://127.0.0.1:{unused_port()}/"}
    order = upstream.write("order", Answer({}, 429), Answer({}, 422), **ORDER)
    reach = await open_reach(order, upstream.write("away", execution=closed, **ORDER))
    tries = [("order", {}), ("away", ONE), ("order", ONE), ("order", ONE), ("order", ONE)]
    calls = [await reach.call(tool, args, idempotency_key="k") for tool, args in tries]
    assert [each.status for each in calls] == ["param_error", "error", "busy", "error", "error"]
    assert [each.flags for each in calls] == [[], [], [], [], ["replayed"]]
    assert len(upstream.received) == 2


async def test_duplicate_key_says_which_writes_are_the_same(open_reach, upstream, store):
    tool = upstream.write("order", duplicate={"key": "{{args.sku}}", "within_s": 3600}, **ORDER)
    reach = await open_reach(tool, store=store)
    first = await reach.call("order", ONE)
    again = await reach.call("order", {"sku": "A", "qty": 9}, idempotency_key="new")
    assert (again.action_id, again.flags) == (first.action_id, ["duplicate"])
    assert (await reach.call("order", {"sku": "B"})).flags == (await reach.call("order", ONE, **FOR_MEI)).flags == []
    assert len(upstream.received) == 3


async def test_a_write_is_new_again_after_within_s_unless_its_key_met_the_duplicate(open_reach, upstream):
    reach = await open_reach(upstream.write("order", HANG_UP, {}, duplicate={"within_s": 0.05}, **ORDER))
    first = await reach.call("order", ONE)
    assert (await reach.call("order", ONE, idempotency_key="k")).flags == ["duplicate"]
    await reach.resolve(first.action_id, applied=True)
    await asyncio.sleep(0.1)
    assert (await reach.call("order", ONE, idempotency_key="k")).action_id == first.action_id
    assert (await reach.call("order", ONE)).action_id != first.action_id
    assert len(upstream.received) == 2


@pytest.mark.parametrize(("key", "sent"), [(None, 1), ("other", 2)])
async def test_a_running_write_has_duplicates_only_among_calls_without_a_key(open_reach, upstream, store, key, sent):
    release = threading.Event()
    tool = upstream.write("order", Answer({}, after=release), **ORDER)
    one = await open_reach(tool, store=store)
    two = await open_reach(tool, store=store)
    first = asyncio.create_task(one.call("order", ONE))
    await soon(lambda: upstream.received)
    second = asyncio.create_task(two.call("order", ONE, idempotency_key=key))
    await asyncio.sleep(0.3)
    release.set()
    assert [(await each).status for each in (first, second)] == ["ok", "ok"]
    assert len(upstream.received) == len({first.result().action_id, second.result().action_id}) == sent


async def test_approvals_on_two_gateways_send_once(open_reach, upstream, store):
    gateways = [await open_reach(upstream.write("order"), store=store) for _ in range(2)]
    waiting = await gateways[0].call("order", **FOR_MEI)
    deciding = (each.decide(waiting.action_id, approve=True, user="mei") for each in gateways * 2)
    outcomes = await asyncio.gather(*deciding, return_exceptions=True)
    assert sorted(type(each).__name__ for each in outcomes) == ["Action", "Conflict", "Conflict", "Conflict"]
    assert len(upstream.received) == 1


async def test_a_caller_who_gives_up_does_not_abandon_a_write(open_reach, upstream):
    release = threading.Event()
    reach = await open_reach(upstream.write("order", Answer({}, after=release), **ORDER))
    first = asyncio.create_task(reach.call("order", ONE, idempotency_key="k"))
    await soon(lambda: upstream.received)
    first.cancel()
    release.set()
    again = await reach.call("order", ONE, idempotency_key="k")
    assert (again.status, again.flags, len(upstream.received)) == ("ok", ["replayed"], 1)
