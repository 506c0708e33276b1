import pytest

from agent_reach import BadRequest, Conflict, NotFound
from support.errands import BOOK, CHARGE, DELIVER, sent
from support.people import FOR_MEI
from support.upstream import Answer

LOOK = {"id": "look", "tool": "look"}


def statuses(task):
    return [step["status"] for step in task.steps]


async def test_outputs_feed_later_steps_under_one_trace(open_errands, finish, upstream, store):
    reach = await open_errands(store=store)
    upstream.answer("book", {"ref": "B7"})
    task = await finish(reach)
    assert (task.state, statuses(task)) == ("completed", ["ok"] * 3)
    assert upstream.got("deliver")[0].json == {"ref": "B7"}
    calls = (await reach.trace(task.trace_id))["calls"]
    assert [(call["action_id"], call["user"]) for call in calls] == [(step["action_id"], "mei") for step in task.steps]


async def test_a_step_that_refers_to_a_skipped_one_is_skipped(open_errands, finish, upstream):
    task = await finish(await open_errands(), {**BOOK, "when": "input.ref == 'other'"}, CHARGE, LOOK)
    assert (task.state, statuses(task), sent(upstream)) == ("completed", ["skipped", "skipped", "ok"], [])


async def test_a_condition_on_a_missing_field_fails_its_step(open_errands, finish):
    task = await finish(await open_errands(), LOOK, {**BOOK, "when": "look.left < `5`"})
    assert (task.state, statuses(task)) == ("compensated", ["ok", "error"])
    assert "neither true nor false" in task.reason


async def test_each_item_is_a_call_and_each_is_undone(open_errands, finish, upstream):
    reach = await open_errands({"unbook": {"gate": "none"}})
    each = {"id": "all", "tool": "book", "for_each": "input.refs", "args": {"ref": "{{ item }}"}}
    task = await finish(reach, each, given={"refs": ["a", "a", "b"]})
    assert task.output == {"all": [{"ref": "a"}, {"ref": "a"}, {"ref": "b"}]}
    upstream.answer("book", {"ref": "c"}, {"ref": "d"}, Answer(status=400))
    assert (await finish(reach, each, given={"refs": ["c", "d", "e"]})).state == "compensated"
    assert [request.json["ref"] for request in upstream.got("unbook")] == ["d", "c"]
    assert "at most 1000" in (await finish(reach, each, given={"refs": ["x"] * 1001})).reason


async def test_a_read_is_repeated_until_it_holds_or_time_is_up(open_errands, finish, upstream):
    reach = await open_errands()
    upstream.answer("look", {"ready": False}, {"ready": False}, {"ready": True}, {"ready": False})
    until = {"when": "output.ready", "every_s": 0.05, "timeout_s": 30}
    assert (await finish(reach, {**LOOK, "until": until})).state == "completed"
    assert len(upstream.got("look")) == 3
    assert "did not hold" in (await finish(reach, {**LOOK, "until": {**until, "timeout_s": 0.2}})).reason


async def test_an_optional_step_fails_as_a_warning_and_a_busy_one_is_tried_again(open_errands, finish, upstream):
    reach = await open_errands()
    upstream.answer("charge", Answer(status=400))
    upstream.answer("deliver", Answer(status=429), {})
    task = await finish(reach, BOOK, {**CHARGE, "optional": True}, DELIVER)
    assert (task.state, statuses(task)) == ("completed", ["ok", "error", "ok"])
    assert "step charge failed" in task.warnings[0]


async def test_a_step_has_its_callers_rights(open_errands, finish, upstream):
    task = await finish(await open_errands({"charge": {"permission": {"required_roles": ["finance"]}}}))
    assert statuses(task) == ["compensated", "denied", "waiting"]
    assert sent(upstream) == ["book", "unbook"]


async def test_a_key_gives_the_same_task_and_others_cannot_see_it(open_errands):
    tasks = (await open_errands()).tasks
    first, again = [await tasks.start("trip", {"ref": 7}, idempotency_key="k", **FOR_MEI) for _ in range(2)]
    assert first.task_id == again.task_id
    with pytest.raises(Conflict):
        await tasks.start("trip", {"ref": 8}, idempotency_key="k", **FOR_MEI)
    assert [len(await tasks.list(user=name)) for name in ("mei", "ada", "tao")] == [1, 1, 0]
    with pytest.raises(NotFound):
        await tasks.cancel(first.task_id, user="tao")


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([{**BOOK, "tool": "boook"}], 'did you mean "book"'),
        ([CHARGE, BOOK], "is not an earlier step"),
        ([BOOK, BOOK], "is repeated"),
        ([{**BOOK, "until": {"when": "output.ref"}}], "must be a read"),
        ([{**LOOK, "id": f"s{n}"} for n in range(101)], "100"),
        ([], "steps"),
    ],
)
async def test_bad_steps_are_refused_when_posted(open_errands, steps, said):
    with pytest.raises(BadRequest, match=said):
        await (await open_errands()).tasks.start(steps=steps)
