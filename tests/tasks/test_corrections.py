"""A correction reaches whatever has not been sent, and leaves no word standing that it has made untrue."""

import pytest

from agent_reach import Conflict
from support.desk import Desk, statuses, ways
from support.orders import BUY, BY_ORDER, NO, ORDER, PAY, SHIP, order_tools, writes
from support.people import FOR_MEI
from support.upstream import HANG_UP, schema


def by_hand(upstream, name):
    """The tools, of which this one is done by hand."""
    tools = order_tools(upstream)
    manual = {"description": "By hand.", "execution": {"channel": "manual"}}
    return [tool | manual if tool["name"] == name else tool for tool in tools]


async def test_the_rest_of_a_list_follows_a_correction_and_no_item_goes_twice(start_order, upstream):
    each = {**SHIP, "for_each": "order.ids", "args": {"order_id": "{{ item }}"}}
    desk = await start_order({"order": [HANG_UP], "ship": [{}, {}, HANG_UP, {}]}, ORDER, each)
    await desk.resolve(0, ids=["A", "b", "W3", "W4"])
    await desk.resume()
    await desk.resolve(1, applied=False)
    await desk.resolve(0, ids=["B", "R3", "A", "R4"])
    task = await desk.resume(retry=True)
    assert writes(upstream)[1:] == ["ship A", "ship b", "ship W3", "ship R3", "ship R4"]
    assert "1 of its old items" in task.warnings[0]


async def test_a_retry_is_not_sent_if_its_condition_no_longer_holds(start_order, upstream):
    desk = await start_order({"order": [HANG_UP], "pay": [HANG_UP]}, ORDER, {**PAY, "when": "order.paid == `false`"})
    await desk.resolve(0, order_id="O1", paid=False)
    await desk.resume()
    await desk.resolve(1, applied=False)
    await desk.resolve(0, order_id="O1", paid=True)
    assert (statuses(await desk.resume(retry=True)), writes(upstream)) == (["ok", "skipped"], ["order A", "pay O1"])


async def test_a_result_that_a_running_nested_workflow_was_given_is_not_corrected(start_order):
    inner = {**BUY, "input_schema": BY_ORDER, "steps": [{**PAY, "args": {"order_id": "{{ input.order_id }}"}}]}
    desk = await start_order({"order": [HANG_UP], "pay": [HANG_UP]}, ORDER, {**PAY, "tool": "inner"}, inner=inner)
    await desk.resolve(0, order_id="O6")
    await desk.resume()
    with pytest.raises(Conflict):
        await desk.resolve(0, order_id="O9")


async def test_the_options_follow_each_correction_at_once(start_order):
    desk = await start_order({"order": [HANG_UP], "pay": [HANG_UP]})
    await desk.resolve(0, order_id="O1")
    await desk.resume()
    await desk.resolve(1)
    await desk.resolve(0, note="only a note")
    task = await desk.look()
    assert (task.options, "step order happened, but later steps need order_id" in task.reason) == ([], True)
    await desk.resolve(0, applied=False)
    assert (await desk.look()).options == [{"action": "resume", "does": "undo", "steps": ["pay"]}]
    await desk.resolve(0, order_id="O2")
    assert (await desk.resume()).state == "completed"


async def test_a_step_that_happened_after_all_is_no_longer_called_failed(start_order):
    desk = await start_order({"pay": [HANG_UP], "ship": [HANG_UP]}, ORDER, {**PAY, "optional": True}, SHIP)
    await desk.resolve(1, applied=False)
    assert (await desk.resume()).warnings
    await desk.resolve(1)
    await desk.resolve(2)
    task = await desk.resume()
    assert (statuses(task), task.warnings) == (["ok"] * 3, [])


async def test_a_cancelled_task_waits_before_it_sends_a_compensation_again(start_order, upstream):
    desk = await start_order({"pay": [HANG_UP], "cancel": [HANG_UP]})
    await desk.look()
    await desk.reach.tasks.cancel(desk.id, user="mei")
    await desk.resolve(1, applied=False)
    task = await desk.look(lambda task: "may have been undone" in task.reason)
    await desk.reach.resolve(task.steps[0]["compensation"]["action_id"], applied=False, user="mei")
    await desk.look(lambda task: task.steps[0]["compensation"]["status"] == "error")
    assert ((await desk.resume(skip=True)).effect, writes(upstream)) == ("undone", ["order A", "pay O1", "cancel O1"])


async def test_an_undoing_by_hand_is_asked_for_once_and_can_be_corrected_to_done(open_reach, upstream, next_pending):
    reach = await open_reach(*by_hand(upstream, "cancel"), workflows={"buy": BUY})
    upstream.answer("pay", NO)
    desk = Desk(reach, await reach.tasks.start("buy", {"sku": "A"}, **FOR_MEI))
    work = (await next_pending(reach, user="ada")).action_id
    await reach.resolve(work, applied=False, user="ada")
    await desk.look()
    await reach.resolve(work, applied=True, user="ada")
    assert ways(await desk.look()) == {"resume": "undo_rest"}
    assert (await desk.resume()).steps[0]["compensation"] == {"status": "ok", "action_id": work}


async def test_work_by_hand_holds_its_task_until_it_has_the_fields_for_later_steps(open_reach, upstream, next_pending):
    reach = await open_reach(*by_hand(upstream, "order"), workflows={"buy": BUY})
    desk = Desk(reach, await reach.tasks.start("buy", {"sku": "A"}, **FOR_MEI))
    work = (await next_pending(reach, user="ada")).action_id
    await reach.resolve(work, applied=True, user="ada")
    assert "need order_id" in (await desk.look()).reason
    await reach.resolve(work, applied=True, output={"order_id": "O9"}, user="ada")
    assert ((await desk.resume()).state, writes(upstream)) == ("completed", ["pay O9", "ship O9"])


async def test_a_resumes_note_is_masked_and_a_cancel_is_signed_by_who_asked(open_reach, upstream, next_pending):
    keys = schema(sku="string", password="string")
    order = {**ORDER, "args": {"sku": "{{ input.sku }}", "password": "{{ input.password }}"}}
    tools = order_tools(upstream, order={"args": keys}, ship={"gate": "confirm"})
    reach = await open_reach(*tools, workflows={"buy": {**BUY, "input_schema": keys, "steps": [order, PAY, SHIP]}})
    upstream.answer("pay", HANG_UP)
    desk = Desk(reach, await reach.tasks.start("buy", {"sku": "A", "password": "open-sesame-4471"}, **FOR_MEI))
    await desk.resolve(1)
    task = await reach.tasks.resume(desk.id, note="signed in with open-sesame-4471", user="mei")
    assert "signed in" in str(task) and "sesame" not in str(task)
    ship = await next_pending(reach)
    await reach.tasks.cancel(desk.id, user="ada")
    await desk.look()
    assert (await reach.get(ship.action_id)).decision["by"] == "ada"
