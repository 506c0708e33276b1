import pytest

from agent_reach import Conflict, Forbidden
from support.errands import BOOK, CHARGE, DELIVER, TRIP, errand_tools, sent
from support.people import AGENTS, FOR_MEI, listed, write_config
from support.upstream import HANG_UP, Answer
from support.waiting import soon

REFUSAL = Answer({"error": "no"}, 400)


async def resumed(reach, task):
    await reach.tasks.resume(task.task_id, user="mei")
    return await reach.tasks.get(task.task_id, wait=60)


async def test_writes_are_undone_newest_first(open_errands, finish, upstream):
    reach = await open_errands()
    upstream.answer("deliver", REFUSAL)
    task = await finish(reach)
    assert [step["status"] for step in task.steps] == ["compensated", "compensated", "error"]
    assert sent(upstream) == ["book", "charge", "deliver", "refund", "unbook"]


async def test_a_failed_compensation_pauses_and_resume_tries_it_again(open_errands, finish, upstream):
    reach = await open_errands()
    upstream.answer("deliver", REFUSAL)
    upstream.answer("refund", REFUSAL, {})
    task = await finish(reach)
    assert (task.state, sent(upstream)[-1]) == ("paused", "refund")
    with pytest.raises(Forbidden):
        await reach.tasks.resume(task.task_id, **FOR_MEI)
    assert (await resumed(reach, task)).state == "compensated"
    assert sent(upstream)[-3:] == ["refund", "refund", "unbook"]


async def test_resume_passes_over_a_write_that_has_no_compensation(open_errands, finish, upstream):
    reach = await open_errands({"charge": {"compensation": None}})
    upstream.answer("deliver", REFUSAL)
    task = await finish(reach)
    assert (task.state, "has no compensation" in task.reason) == ("paused", True)
    assert [step["status"] for step in (await resumed(reach, task)).steps] == ["compensated", "ok", "error"]


@pytest.mark.parametrize(
    ("applied", "state", "last"), [(True, "completed", "deliver"), (False, "compensated", "unbook")]
)
async def test_an_unknown_step_pauses_until_it_is_resolved(open_errands, finish, upstream, applied, state, last):
    reach = await open_errands()
    upstream.answer("charge", HANG_UP)
    task = await finish(reach)
    with pytest.raises(Conflict, match="resolve"):
        await reach.tasks.resume(task.task_id)
    await reach.resolve(task.steps[1]["action_id"], applied=applied, user="mei")
    assert (await resumed(reach, task)).state == state
    assert sent(upstream) == ["book", "charge", last]


async def test_an_unknown_compensation_is_not_sent_again(open_errands, finish, upstream):
    reach = await open_errands()
    upstream.answer("deliver", REFUSAL)
    upstream.answer("refund", HANG_UP)
    task = await finish(reach)
    (refund,) = await reach.calls("unknown", user="mei")
    await reach.resolve(refund.action_id, applied=True, user="mei")
    assert (await resumed(reach, task)).state == "compensated"
    assert sent(upstream).count("refund") == 1


@pytest.mark.parametrize("ending", ["reject", "cancel", "expire"])
async def test_a_step_that_never_gets_its_yes_undoes_the_task(open_errands, next_pending, upstream, ending):
    reach = await open_errands({"charge": {"gate": "confirm"}}, approvals={"expire_s": 3 if ending == "expire" else 99})
    task = await reach.tasks.start("trip", {"ref": "R1"}, **FOR_MEI)
    if ending == "reject":
        await reach.decide((await next_pending(reach)).action_id, approve=False, user="mei")
    elif ending == "cancel":
        await next_pending(reach)
        await reach.tasks.cancel(task.task_id, **FOR_MEI)
    assert (await reach.tasks.get(task.task_id, wait=60)).state == "compensated"
    assert (sent(upstream), await reach.calls("pending")) == (["book", "unbook"], [])


async def test_posted_steps_are_no_way_round_a_compensations_gate(open_errands, next_pending, upstream):
    reach = await open_errands({"book": {"gate": "confirm"}})
    upstream.answer("deliver", REFUSAL)
    task = await reach.tasks.start(steps=[BOOK, CHARGE, DELIVER], input={"ref": "R1"}, **FOR_MEI)
    await reach.decide((await next_pending(reach)).action_id, approve=True, user="mei")
    refund = await next_pending(reach, user="ada")
    assert (refund.tool, refund.args, sent(upstream)[-1]) == ("refund", {"ref": "R1"}, "deliver")
    with pytest.raises(Forbidden):
        await reach.decide(refund.action_id, approve=True, user="mei")
    await reach.decide(refund.action_id, approve=True, user="ada")
    assert (await reach.tasks.get(task.task_id, wait=60)).state == "compensated"
    assert sent(upstream)[-2:] == ["refund", "unbook"]  # the yes to the booking covers its undoing


async def test_what_a_departed_caller_did_is_still_undone(open_errands, next_pending, upstream, tmp_path):
    changes = {"charge": {"gate": "confirm"}}
    reach = await open_errands(changes)
    task = await reach.tasks.start("trip", {"ref": "R1"}, **FOR_MEI)
    await next_pending(reach)
    tools = [*errand_tools(upstream, **changes), upstream.tool("added")]
    write_config(tmp_path, tools, workflows={"trip": TRIP}, agents=listed({"superbot": AGENTS["superbot"]}))
    await soon(lambda: any(tool["name"] == "added" for tool in reach.tools()))
    await reach.tasks.cancel(task.task_id)
    assert (await reach.tasks.get(task.task_id, wait=60)).state == "compensated"
    assert [(call.tool, call.user, call.agent) for call in await reach.calls("ok", limit=1)] == [
        ("unbook", "mei", "bot")
    ]


async def test_a_compensation_that_is_gone_for_good_is_passed_over(open_errands, next_pending, upstream, tmp_path):
    reach = await open_errands({"charge": {"gate": "confirm"}})
    task = await reach.tasks.start("trip", {"ref": "R1"}, **FOR_MEI)
    await next_pending(reach)
    write_config(tmp_path, [upstream.tool("other")])
    await soon(lambda: any(tool["name"] == "other" for tool in reach.tools()))
    await reach.tasks.cancel(task.task_id)
    assert "could not be undone" in (await reach.tasks.get(task.task_id, wait=60)).reason
    assert "undo it by hand" in (await resumed(reach, task)).reason
    assert (await resumed(reach, task)).state == "compensated"


async def test_a_reason_does_not_show_what_a_compensation_withholds(open_errands, finish, upstream):
    reach = await open_errands({"refund": {"permission": {"required_roles": ["finance"]}}})
    upstream.answer("deliver", REFUSAL)
    upstream.answer("refund", Answer({"error": "the ledger holds 7 yuan"}, 400))
    task = await finish(reach)
    assert (task.state, "ledger" in task.reason) == ("paused", False)
    assert "ledger" in (await reach.get(task.steps[1]["compensation"]["action_id"])).summary
