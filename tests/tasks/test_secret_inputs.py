"""A task's input is secret wherever a step would send it as one, and the task runs as it would without that."""

import pytest

from agent_reach import Reach
from support.leaks import files_holding
from support.people import write_config
from support.upstream import schema

SECRET = "k3Qz81-canary"
ACCOUNT = schema("", name="string", word={"type": "string", "format": "password"})
SENT = {"name": "mei", "word": SECRET}


def named(word):
    return {"name": "mei", "word": word}


async def run(tmp_path, upstream, step, given, *, as_tool=False):
    add = upstream.write("add", args=ACCOUNT, gate="none")
    workflow = {"steps": [{"id": "add", "tool": "add", **step}], "description": "adds"}
    workflow["input_schema"] = {"type": "object", "additionalProperties": True}
    async with Reach.from_config(write_config(tmp_path, [add], workflows={"join": workflow})) as reach:
        if as_tool:
            return await reach.call("join", given)
        return await reach.tasks.get((await reach.tasks.start("join", given)).task_id, wait=30)


@pytest.mark.parametrize("as_tool", [False, True])
@pytest.mark.parametrize(
    ("step", "given"),
    [
        ({"args": "{{ input }}"}, SENT),
        ({"args": "{{ input.account }}"}, {"account": SENT}),
        ({"args": {"name": "{{ input.a.b.n }}", "word": "{{ input.a.b.w }}"}}, {"a": {"b": {"n": "mei", "w": SECRET}}}),
        ({"args": {"name": "{{ input.a[0].n }}", "word": "{{ input.a[0].w }}"}}, {"a": [{"n": "mei", "w": SECRET}]}),
        ({"for_each": "input.all", "args": "{{ item }}"}, {"all": [SENT]}),
        ({"for_each": "input.all", "args": named("{{ item }}")}, {"all": [SECRET]}),
        ({"for_each": "input.all[?on]", "args": named("{{ item.w }}")}, {"all": [{"on": True, "w": SECRET}]}),
        ({"args": named("{{ input.w || 'none' }}")}, {"w": SECRET}),
        ({"when": "input.w == input.again", "args": named("{{ input.w }}")}, {"w": SECRET, "again": SECRET}),
        ({"when": "length(input.w) == `13`", "args": named("{{ input.w }}")}, {"w": SECRET}),
    ],
)
async def test_it_arrives_whole_and_is_in_no_file(tmp_path, upstream, step, given, as_tool):
    await run(tmp_path, upstream, step, given, as_tool=as_tool)
    assert [each.json for each in upstream.received] == [SENT]
    assert not files_holding(tmp_path, SECRET)


async def test_a_condition_that_is_false_of_a_secret_skips_its_step(tmp_path, upstream):
    step = {"when": "length(input.w) > `13`", "args": named("{{ input.w }}")}
    task = await run(tmp_path, upstream, step, {"w": SECRET})
    assert (task.state, task.steps[0]["status"], upstream.received) == ("completed", "skipped", [])


async def test_what_a_password_is_only_made_from_stays_readable(tmp_path, upstream):
    step = {"when": "input.n == 'mei.zhang'", "args": {"name": "{{ input.n }}", "word": "{{ input.n[-5:] }}-1"}}
    await run(tmp_path, upstream, step, {"n": "mei.zhang"})
    assert upstream.received[0].json == {"name": "mei.zhang", "word": "zhang-1"}


async def test_one_that_is_spliced_into_text(tmp_path, upstream):
    await run(tmp_path, upstream, {"args": named("Bearer {{ input.w }}")}, {"w": SECRET})
    assert upstream.received[0].json == named(f"Bearer {SECRET}")
    assert not files_holding(tmp_path, SECRET)


async def test_one_that_is_written_into_a_posted_list(tmp_path, upstream):
    step = {"id": "add", "tool": "add", "for_each": f'`["{SECRET}"]`', "args": named("{{ item }}")}
    async with Reach.from_config(write_config(tmp_path, [upstream.write("add", args=ACCOUNT, gate="none")])) as reach:
        await reach.tasks.get((await reach.tasks.start(steps=[step])).task_id, wait=30)
    assert [each.json for each in upstream.received] == [SENT]
    assert not files_holding(tmp_path, SECRET)
