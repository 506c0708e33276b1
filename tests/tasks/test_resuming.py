"""Skipping, retrying and correcting, and what a task says of itself meanwhile."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from agent_reach import BadRequest, Conflict, Forbidden
from support.desk import Desk, statuses, ways
from support.orders import BUY, NESTED, NO, ORDER, PURCHASE, SHIP, order_tools, writes
from support.people import FOR_MEI
from support.upstream import HANG_UP, schema
from support.waiting import soon


async def test_a_result_that_later_steps_cannot_use_holds_the_task_until_it_is_corrected(start_order, upstream):
    desk = await start_order({"order": [HANG_UP]})
    assert (await desk.look()).input == {"sku": "A"}
    await desk.resolve(0, note="seen on the screen")
    task = await desk.look()
    assert ("order_id" in task.reason, task.options) == (True, [])
    with pytest.raises(Conflict, match="order_id"):
        await desk.resume()
    call = await desk.resolve(0, note="from the receipt", order_id="O9")
    assert "seen on the screen" in call.summary and "from the receipt" in call.summary
    task = await desk.resume()
    assert (task.state, task.reason, writes(upstream)) == ("completed", None, ["order A", "pay O9", "ship O9"])
    with pytest.raises(Conflict, match="only while its task is paused"):
        await desk.resolve(0, order_id="O8")


async def test_a_correction_at_a_later_pause_reaches_the_retry_and_the_steps_after_it(start_order, upstream):
    desk = await start_order({"order": [HANG_UP], "pay": [HANG_UP, {}]})
    await desk.resolve(0, order_id="O6")
    await desk.resume()
    with pytest.raises(Conflict, match="may have happened"):
        await desk.resume(retry=True)
    first_try = await desk.resolve(1, applied=False)
    task = await desk.look()
    assert task.options == [
        {"action": "retry", "does": "send_again", "steps": []},
        {"action": "resume", "does": "undo", "steps": ["order"]},
    ]
    assert "A plain resume undoes order" in task.reason
    with pytest.raises(Conflict, match="skip is for"):
        await desk.resume(skip=True)
    with pytest.raises(BadRequest):
        await desk.resume(skip=True, retry=True)
    await desk.resolve(0, order_id="O9")
    task = await desk.resume(retry=True, note="the bank is back")
    assert (task.state, writes(upstream)) == ("completed", ["order A", "pay O6", "pay O9", "ship O9"])
    assert task.steps[1]["action_id"] != first_try.action_id
    assert [(each["action"], each["step"], each["note"]) for each in task.steering] == [
        ("resume", "order", None),
        ("correct", "order", None),
        ("retry", "pay", "the bank is back"),
    ]


async def test_a_retry_is_one_more_call_and_no_more(start_order, upstream):
    desk = await start_order({"order": [HANG_UP, {"order_id": "O1"}], "pay": [HANG_UP, NO]})
    await desk.resolve(0, applied=False)
    await desk.resume(retry=True)
    await desk.resolve(1, applied=False)
    assert (await desk.resume(retry=True)).effect == "undone"
    assert writes(upstream) == ["order A", "order A", "pay O1", "pay O1", "cancel O1"]


async def test_a_compensation_waits_for_what_it_needs_and_is_sent_with_the_corrected_result(start_order, upstream):
    desk = await start_order(
        {"order": [HANG_UP]}, changes={"cancel": {"args": schema("", order_id="string"), "risk": "dangerous"}}
    )
    await desk.resolve(0)
    await desk.reach.tasks.cancel(desk.id, user="mei")
    task = await desk.look(lambda task: "compensation needs order_id" in task.reason)
    assert (task.cancelled_by, task.is_cancellable, writes(upstream)) == ("mei", False, ["order A"])
    await desk.resolve(0, order_id="O9")
    await desk.look(lambda task: "was corrected" in task.reason)
    task = await desk.resume()
    assert (task.effect, task.reason) == ("undone", "the task was cancelled by mei")
    assert writes(upstream) == ["order A", "cancel O9"]


async def test_a_write_that_turns_out_to_have_happened_is_undone_too(start_order, upstream):
    desk = await start_order({"pay": [HANG_UP], "cancel": [NO, {}]})
    await desk.resolve(1, applied=False)
    assert "could not be undone" in (await desk.resume()).reason
    await desk.resolve(1)
    task = await desk.resume()
    assert sorted(writes(upstream)[3:]) == ["cancel O1", "refund O1"]
    assert statuses(task) == ["compensated", "compensated", "waiting"]


async def test_a_task_does_not_go_on_from_a_step_that_turns_out_not_to_have_happened(start_order, upstream):
    desk = await start_order({"order": [HANG_UP], "pay": [HANG_UP]})
    await desk.resolve(0, order_id="O9")
    await desk.resume()
    await desk.resolve(1)
    await desk.resolve(0, applied=False)
    task = await desk.look(lambda task: ways(task) == {"resume": "undo"})
    assert task.options[0]["steps"] == ["pay"]
    task = await desk.resume()
    assert (statuses(task), writes(upstream)) == (
        ["error", "compensated", "waiting"],
        ["order A", "pay O9", "refund O9"],
    )


async def test_a_result_is_not_corrected_while_its_compensation_may_have_happened(start_order):
    desk = await start_order({"order": [HANG_UP], "pay": [NO], "cancel": [HANG_UP]})
    await desk.resolve(0, order_id="O6")
    task = await desk.resume()
    assert (task.options, "may have been undone" in task.reason) == ([], True)
    with pytest.raises(Conflict):
        await desk.resolve(0, order_id="O9")
    await desk.reach.resolve(task.steps[0]["compensation"]["action_id"], applied=False, user="mei")
    task = await desk.resume(skip=True)
    assert (task.state, statuses(task)[0]) == ("compensated", "undone_by_hand")


@pytest.mark.parametrize(
    ("keys", "status", "effect"), [({"skip": True}, "undone_by_hand", "undone"), ({}, "ok", "kept")]
)
async def test_undone_is_said_only_of_what_was_undone(start_order, keys, status, effect):
    desk = await start_order({"ship": [NO]}, changes={"pay": {"compensation": None}})
    assert ways(await desk.look()) == {"skip": "pass_over", "resume": "leave"}
    assert (await desk.reach.tasks.get(desk.id, **FOR_MEI)).options == []
    with pytest.raises(Forbidden):
        await desk.reach.tasks.resume(desk.id, **keys, **FOR_MEI)
    task = await desk.resume(**keys)
    assert (statuses(task), task.effect) == (["compensated", status, "error"], effect)


async def test_the_agent_hears_what_people_wrote_and_what_was_left(open_reach, upstream):
    reach = await open_reach(*order_tools(upstream, pay={"compensation": None}), workflows={"buy": BUY})
    upstream.answer("pay", HANG_UP)
    upstream.answer("ship", NO)
    call = await reach.call("buy", {"sku": "A"}, **FOR_MEI)
    desk = Desk(reach, call)
    await desk.resolve(1, note="银行已扣款")
    await desk.resume()
    await desk.resume(note="the money stays as credit")
    summary = (await soon(lambda: reach.calls("error", **FOR_MEI)))[-1].summary
    assert "银行已扣款" in summary and "the money stays as credit" in summary and "not undone: pay" in summary


async def test_a_step_that_is_being_sent_is_running_and_a_cancel_shows_at_once(start_order, upstream):
    release = threading.Event()
    desk = await start_order({"pay": [lambda _: {"paid": release.wait(60)}]})
    await soon(lambda: upstream.got("pay"))
    task = await desk.reach.tasks.cancel(desk.id, user="ada")
    await desk.reach.tasks.cancel(desk.id, user="mei")
    release.set()
    assert (statuses(task), task.cancelled_by) == (["ok", "running", "waiting"], "ada")
    task = await desk.look()
    assert (statuses(task), task.cancelled_by) == (["compensated", "compensated", "waiting"], "ada")


async def test_nested_workflows_are_undone_step_by_step_and_their_own_tasks_say_so(start_order, upstream):
    middle = {**PURCHASE, "steps": [NESTED]}
    desk = await start_order({"ship": [NO], "refund": [NO]}, {**ORDER, "tool": "middle"}, SHIP, middle=middle)
    assert "step order/order/pay could not be undone" in (await desk.look()).reason
    task = await desk.resume(skip=True)
    assert (statuses(task), writes(upstream)[3:]) == (["undone_by_hand", "error"], ["refund O1", "cancel O1"])
    ends = {each.workflow: (each.state, each.effect, statuses(each)) for each in await desk.reach.tasks.list()}
    assert ends["purchase"] == ("compensated", "undone", ["compensated", "undone_by_hand"])
    assert ends["middle"] == ("compensated", "undone", ["undone_by_hand"])


async def test_a_nested_steps_result_is_corrected_while_the_task_around_it_is_paused(start_order, upstream):
    desk = await start_order({"order": [HANG_UP], "ship": [NO], "cancel": [NO, {}]}, NESTED, SHIP)
    task = await desk.look()
    assert (task.options, task.steps[0]["task_id"] in task.reason) == ([], True)
    inner = Desk(desk.reach, await desk.reach.tasks.get(task.steps[0]["task_id"]))
    await inner.resolve(0, order_id="O6")
    await inner.resume()
    await desk.look(lambda task: "could not be undone" in task.reason)
    await inner.resolve(0, order_id="O9")
    assert (await desk.resume()).effect == "undone"
    assert writes(upstream)[-2:] == ["cancel O6", "cancel O9"]


async def test_cancelling_a_task_that_waits_for_a_paused_nested_one_cancels_that(start_order, upstream):
    desk = await start_order({"pay": [HANG_UP]}, NESTED, SHIP)
    task = await desk.look()
    inner = Desk(desk.reach, await desk.reach.tasks.get(task.steps[0]["task_id"]))
    await desk.reach.tasks.cancel(desk.id, user="ada")
    await inner.look(lambda task: task.cancelled_by == "ada")
    await inner.resolve(1)
    await desk.look(lambda task: task.state == "compensated")
    assert writes(upstream) == ["order A", "pay O1", "refund O1", "cancel O1"]


async def test_posted_steps_are_no_way_round_the_gate_of_a_nested_compensation(start_order, upstream, next_pending):
    desk = await start_order({"ship": [NO]}, NESTED, SHIP, posted=True)
    assert (await next_pending(desk.reach, user="ada")).tool == "refund"
    assert writes(upstream) == ["order A", "pay O1", "ship O1"]


async def test_a_task_that_was_paused_in_format_0007_is_steered_like_any_other(start_order, upstream, tmp_path):
    desk = await start_order({"order": [HANG_UP], "pay": [HANG_UP], "cancel": [NO, {}]})
    await desk.resolve(0, order_id="O6")
    await desk.resume()

    def forget_the_pause():
        with closing(sqlite3.connect(tmp_path / ".reach/reach.db", timeout=30)) as store, store:
            store.execute("UPDATE tasks SET progress = json_remove(progress, '$.pause')")

    async def as_it_was_stored(wanted):
        await asyncio.to_thread(forget_the_pause)
        assert ways(await desk.look()) == wanted

    await desk.resolve(1, applied=False)
    await as_it_was_stored({"retry": "send_again", "resume": "undo"})
    await desk.resume()
    await as_it_was_stored({"resume": "undo_again", "retry": "undo_again", "skip": "pass_over"})
    await desk.resolve(0, order_id="O9")
    assert ((await desk.resume()).effect, writes(upstream)[-1]) == ("undone", "cancel O9")
