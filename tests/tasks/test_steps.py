import pytest

from agent_reach import BadRequest, Conflict, NotFound
from support.errands import BOOK, CHARGE, DELIVER, sent
from support.people import FOR_MEI
from support.upstream import Answer
from support.waiting import soon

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
    reach = await open_errands({"look": {"stale_accept": 600}})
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
        ([{"tool": "look"}], "id: is required$"),
        ([{**LOOK, "id": "step-1"}, {**BOOK, "args": {"ref": "{{ step-1.ref }}"}}], "goes in double quotes"),
    ],
)
async def test_bad_steps_are_refused_when_posted(open_errands, steps, said):
    with pytest.raises(BadRequest, match=said):
        await (await open_errands()).tasks.start(steps=steps)


async def test_values_pass_between_steps_as_data(open_reach, finish, upstream):
    reach = await open_reach(upstream.write("echo", lambda request: request.json, args={"type": "object"}, gate="none"))
    args = {
        "a-b": {"text": "{{ input.text }}", "deep": {"list": ["{{ input.missing }}", "<{{ input.text }}>"]}},
        "库存": {"text": '{{ "a-b".deep.list[0] }}'},
        "last": {"text": '{{ "库存".text }}', "default": '{{ "库存".missing || `0` }}'},
    }
    steps = [{"id": name, "tool": "echo", "args": each} for name, each in args.items()]
    task = await finish(reach, *steps, given={"text": "{{ user.name }}"})
    assert task.output["last"] == {"text": "<{{ user.name }}>", "default": 0}


async def test_a_large_output_feeds_a_step_and_is_not_kept_with_the_task(open_errands, finish, upstream):
    reach = await open_errands()
    upstream.answer("look", {"rows": ["x" * 1000] * 1100})
    task = await finish(reach, LOOK, {**BOOK, "args": {"ref": "n{{ length(look.rows) }}"}})
    assert (task.state, task.output, upstream.got("book")[0].json) == ("completed", None, {"ref": "n1100"})
    assert "over 1 MiB" in task.warnings[0]


async def test_neither_store_holds_a_secret_or_a_redacted_field(open_reach, finish, upstream, tmp_path):
    def echo(request):
        return {"pin": "PIN-778899", "seen": request.headers["Authorization"]}

    tool = upstream.tool("look", echo, execution={"credential": "shop"}, result={"redact": ["pin"]})
    task = await finish(await open_reach(tool, credentials={"shop": {"bearer": "key-of-the-shop"}}), LOOK)
    stored = b"".join(path.read_bytes() for path in tmp_path.glob(".reach/reach.db*"))
    assert (task.state, b"PIN-778899" in stored, b"key-of-the-shop" in stored) == ("completed", False, False)


async def test_an_approver_sees_the_task_but_not_its_output(open_errands, finish):
    reach = await open_errands({"charge": {"permission": {"approver_roles": ["finance"]}}})
    task = await finish(reach)
    outputs = [(await reach.tasks.get(task.task_id, user=name)).output for name in ("mei", "ada", "fin")]
    assert task.output and outputs == [task.output, task.output, None]


async def test_cancelling_stops_a_busy_step_from_being_tried_again(open_errands, upstream):
    reach = await open_errands()
    upstream.answer("charge", Answer(status=429))
    task = await reach.tasks.start("trip", {"ref": "R1"}, **FOR_MEI)
    await soon(lambda: upstream.got("charge"))
    await reach.tasks.cancel(task.task_id)
    task = await reach.tasks.get(task.task_id, wait=30)
    assert (task.state, task.reason, sent(upstream)[-1]) == ("compensated", "the task was cancelled", "unbook")


async def test_two_stores_in_one_process_take_turns(open_errands, finish):
    first = await open_errands()
    second = await open_errands(store="sqlite:///other.db")
    assert [(await finish(reach)).state for reach in (first, second, first)] == ["completed"] * 3
