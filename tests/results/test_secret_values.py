"""A secret argument or reply field is in clear in no record, and still arrives whole."""

import json

import pytest

from agent_reach import Conflict, Reach
from support.leaks import files_holding
from support.people import FOR_MEI, write_config
from support.upstream import HANG_UP, Answer, schema
from support.waiting import soon

SECRET = "k3Qz81-canary"
MARKED = {"type": "string", "format": "password"}
SIGN_IN = {"id": "in", "tool": "sign_in"}


async def ended(reach, task, **who):
    return await reach.tasks.get(task.task_id, wait=30, **who)


@pytest.mark.parametrize(
    ("args", "given"),
    [
        (schema(word=MARKED), {"word": SECRET}),
        (schema(word={"type": "string", "writeOnly": True}), {"word": SECRET}),
        (schema(word={"anyOf": [MARKED, {"type": "null"}]}), {"word": SECRET}),
        (schema(rows={"type": "array", "items": schema(word=MARKED)}), {"rows": [{"word": SECRET}]}),
        (schema(password="string", note="string"), {"password": SECRET, "note": f"yours is {SECRET}"}),
        (schema(password="string"), {"password": "q7Zk2"}),
        (schema(source="string"), {"source": f"https://mei:{SECRET}@git.example/shop"}),
    ],
)
async def test_it_waits_encrypted_and_arrives_whole_after_a_restart(tmp_path, upstream, args, given):
    add = upstream.write("add", lambda request: {"got": request.body.decode()}, args=args, preview="Add {{ args }}")
    notify = {"tool": "tell", "args": {"text": "{{ summary }} {{ preview }} {{ args }}"}}
    config = write_config(
        tmp_path, [add, upstream.write("tell", args=schema(text="string"))], approvals={"notify": notify}
    )
    async with Reach.from_config(config) as reach:
        waiting = await reach.call("add", json.dumps(given), reason=f"set {given}", **FOR_MEI)
        assert (await reach.call("add", given, **FOR_MEI)).action_id == waiting.action_id
    async with Reach.from_config(config) as reach:
        done = await reach.decide(waiting.action_id, approve=True, user="mei")
        assert (await reach.get(done.action_id)).sealed is None
    assert (done.status, upstream.got("add")[0].json) == ("ok", given)
    shown = f"{waiting} {done} {upstream.got('tell')[0].body}"
    assert SECRET not in shown and "q7Zk2" not in shown
    assert not files_holding(tmp_path, SECRET, "q7Zk2")


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("add", {"word": SECRET * 9}),
        ("add", {"WORD": SECRET, "other": 1}),
        ("add", f'{{"word": "{SECRET}'),
        ("add", {"wrod": SECRET}),
        ("add", {"arguments": {"word": SECRET}}),
        ("add", {"word": "x", "more": f'{{"word": "{SECRET}'}),
        ("reach_call", {"name": "add", "arguments": {"word": SECRET * 9}}),
        ("reach_call", {"tool": "", "args": {"word": SECRET * 9}}),
        ("no_such_tool", {"password": SECRET}),
        ("reach_call", {"tool": "add", "args": {"word": SECRET * 9}}),
    ],
)
async def test_a_refused_call_keeps_and_quotes_none(tmp_path, upstream, tool, given):
    args = schema("word", word={**MARKED, "maxLength": 20}, more=schema(word=MARKED))
    config = write_config(tmp_path, [upstream.write("add", args=args)])
    async with Reach.from_config(config) as reach:
        action = await reach.call(tool, given)
    assert action.failed and SECRET not in str(action) and not files_holding(tmp_path, SECRET)


async def test_a_node_with_another_key_leaves_the_call_waiting(tmp_path, upstream):
    add = upstream.write("add", args=schema(password="string"))
    store = f"sqlite:///{tmp_path}/shared.db"
    first, second = (write_config(tmp_path / node, [add], store=store) for node in "ab")
    async with Reach.from_config(first) as here, Reach.from_config(second) as there:
        waiting = await here.call("add", {"password": SECRET})
        with pytest.raises(Conflict, match="REACH_SECRET_KEY"):
            await there.decide(waiting.action_id, approve=True)
        await here.decide(waiting.action_id, approve=True)
    assert [each.json for each in upstream.received] == [{"password": SECRET}]


async def test_one_that_was_stored_in_clear_is_masked_where_its_reply_echoes_it(tmp_path, upstream):
    def config(word):
        return write_config(tmp_path, [upstream.write("add", {"got": SECRET}, args=schema(word=word))])

    async with Reach.from_config(config("string")) as reach:
        waiting = await reach.call("add", {"word": SECRET})
    async with Reach.from_config(config(MARKED)) as reach:
        assert (await reach.decide(waiting.action_id, approve=True)).output == {"got": "***"}


async def test_verify_is_asked_with_the_whole_value(open_reach, upstream):
    verify = {"tool": "check", "args": {"q": "{{ args.password }}"}, "applied": "output.ok"}
    add = upstream.write("add", HANG_UP, args=schema(password="string"), gate="none", verify=verify)
    reach = await open_reach(add, upstream.tool("check", args=schema(q="string")))
    action = await reach.call("add", {"password": SECRET})
    assert (action.status, upstream.got("check")[0].query) == ("ok", {"q": [SECRET]})
    assert SECRET not in str(await reach.trace(action.trace_id))


@pytest.mark.parametrize(
    "given",
    [
        {"password": "***"},
        {"note": "***"},
        {"note": "<a><password>***</password></a>"},
        {"note": '{"api_key": "***"}'},
        {"note": "postgres://mei:***@db/shop"},
    ],
)
async def test_a_mask_that_a_model_copied_is_not_sent(open_reach, upstream, given):
    reach = await open_reach(upstream.write("edit", args=schema("", password="string", note="string"), gate="none"))
    assert (await reach.call("edit", given)).status == "param_error" and not upstream.received
    assert (await reach.call("edit", {"note": "a ***bold*** word"})).status == "ok"


@pytest.mark.parametrize(
    "answer",
    [
        {"id": "APP1", "client_secret": SECRET, "link": f"https://a.example/?s={SECRET}"},
        Answer({"id": "APP1", "password": SECRET}, 409),
        Answer(f"<app><id>APP1</id><secret>{SECRET}</secret></app>".encode(), headers={"Content-Type": "text/xml"}),
        Answer({"id": "APP1"}, 201, {"Location": f"/apps/1?access_token={SECRET}"}),
    ],
)
async def test_a_reply_field_named_like_a_secret_is_masked(tmp_path, upstream, answer):
    async with Reach.from_config(write_config(tmp_path, [upstream.write("add", answer, gate="none")])) as reach:
        action = await reach.call("add")
    assert "APP1" in action.summary and SECRET not in str(action) and not files_holding(tmp_path, SECRET)


async def test_a_revealed_field_is_shown_to_its_caller_alone_and_stored_encrypted(tmp_path, upstream):
    answer = {"client_secret": SECRET, "password": "another-one"}
    config = write_config(tmp_path, [upstream.write("add", answer, result={"reveal": ["client_secret"]})])
    async with Reach.from_config(config) as reach:
        asked = {"action_id": (await reach.call("add", **FOR_MEI)).action_id}
        done = await reach.decide(asked["action_id"], approve=True, user="mei")
    assert done.output == {"client_secret": SECRET, "password": "***"}
    async with Reach.from_config(config) as reach:
        assert SECRET in (await reach.call("reach_status", asked, **FOR_MEI)).summary
        assert (await reach.call("reach_raw", {**asked, "query": "client_secret"}, **FOR_MEI)).output == SECRET
        assert SECRET not in str(
            [await reach.get(done.action_id, user="ada"), await reach.raw(done.action_id, user="ada")]
        )
    assert not files_holding(tmp_path, SECRET, "another-one")


async def test_a_look_up_gives_a_request_its_secret_whole_and_a_preview_masked(tmp_path, upstream):
    keys = {"exists": [{"tool": "sign_in", "as": "session"}], "preview": "As {{ session.token }}"}
    pay = upstream.write("pay", execution={"headers": {"X-Session": "{{ session.token }}"}}, **keys)
    sign_in = upstream.tool("sign_in", {"token": f"{SECRET}-1"}, {"token": f"{SECRET}-2"}, stale_accept=60)
    async with Reach.from_config(write_config(tmp_path, [pay, sign_in])) as reach:
        waiting = await reach.call("pay")
        await reach.decide(waiting.action_id, approve=True)
    assert (waiting.preview, upstream.got("pay")[0].headers["X-Session"]) == ("As ***", f"{SECRET}-2")
    assert not files_holding(tmp_path, SECRET)


async def test_a_task_passes_secrets_on_whole_across_a_restart(tmp_path, upstream):
    args = {"word": "{{ input.code }}", "session": "Bearer {{ in.access_token }}", "api_key": f"{SECRET}-written"}
    add = upstream.write("add", args=schema(word=MARKED, session="string", api_key="string"), compensation="remove")
    tools = [
        upstream.tool("sign_in", {"access_token": f"{SECRET}-fetched"}),
        add,
        upstream.write("remove", args=schema(word="string")),
        upstream.write("fail", Answer({}, 400), gate="none"),
    ]
    steps = [SIGN_IN, {"id": "add", "tool": "add", "args": args}, {"id": "fail", "tool": "fail"}]
    config = write_config(tmp_path, tools, workflows={"join": {"steps": steps}})
    async with Reach.from_config(config) as reach:
        task = await reach.tasks.start("join", {"code": SECRET}, idempotency_key="k")
        assert (await reach.tasks.start("join", {"code": SECRET}, idempotency_key="k")).task_id == task.task_id
        [waiting] = await soon(lambda: reach.calls("pending"))
    async with Reach.from_config(config) as reach:
        await reach.decide(waiting.action_id, approve=True)
        assert (await ended(reach, task)).state == "compensated"
    sent = {"word": SECRET, "session": f"Bearer {SECRET}-fetched", "api_key": f"{SECRET}-written"}
    assert (upstream.got("add")[0].json, upstream.got("remove")[0].json) == (sent, {"word": SECRET})
    assert not files_holding(tmp_path, SECRET)


async def test_a_workflow_called_as_a_tool_keeps_its_secrets_and_passes_them_on(tmp_path, upstream):
    tools = [
        upstream.write("sign_in", {"token": f"{SECRET}-fetched"}, args=schema(word=MARKED), gate="none"),
        upstream.write("use", args=schema(session="string"), gate="none"),
    ]
    inner = {"steps": [{**SIGN_IN, "args": {"word": "{{ input.code }}"}}], "output": {"session": "{{ in.token }}"}}
    steps = [
        {"id": "inner", "tool": "inner", "args": {"code": "{{ input.code }}"}},
        {"id": "use", "tool": "use", "args": "{{ inner }}"},
    ]
    as_tool = {"description": "signs in", "input_schema": schema(code="string")}
    workflows = {"inner": {**inner, **as_tool}, "outer": {"steps": steps, **as_tool}}
    async with Reach.from_config(write_config(tmp_path, tools, workflows=workflows)) as reach:
        action = await reach.call("outer", {"code": SECRET})
    assert (action.args, action.output["inner"]) == ({"code": "***"}, {"session": "***"})
    assert [each.json for each in upstream.received] == [{"word": SECRET}, {"session": f"{SECRET}-fetched"}]
    assert not files_holding(tmp_path, SECRET)


@pytest.mark.parametrize("taken", ["in.card", "in.token[2:9]"])
async def test_posted_steps_cannot_send_a_redacted_field_or_a_piece_of_a_secret(open_reach, upstream, taken):
    sign_in = upstream.tool("sign_in", {"token": SECRET, "card": "4111"}, result={"redact": ["card"]})
    reach = await open_reach(sign_in, upstream.write("use", args=schema(text="string"), gate="none"))
    use = {"id": "use", "tool": "use", "args": {"text": f"it is {{{{ {taken} }}}}"}}
    task = await ended(reach, await reach.tasks.start(steps=[SIGN_IN, use]))
    assert task.state == "compensated" and "hidden" in task.reason and not upstream.got("use")


async def test_a_tasks_output_shows_only_what_its_tool_reveals(tmp_path, upstream):
    sign_in = upstream.tool("sign_in", {"token": SECRET, "password": "another-one"}, result={"reveal": ["token"]})
    async with Reach.from_config(write_config(tmp_path, [sign_in])) as reach:
        task = await ended(reach, await reach.tasks.start(steps=[SIGN_IN], **FOR_MEI), **FOR_MEI)
        assert task.output == {"in": {"token": SECRET, "password": "***"}}
        assert (await ended(reach, task, user="ada")).output == {"in": {"token": "***", "password": "***"}}
    assert not files_holding(tmp_path, SECRET, "another-one")


async def test_secrets_of_the_configuration_are_masked_wherever_it_puts_them(tmp_path, upstream):
    (tmp_path / ".env").write_text(f"SHOP_TOKEN={SECRET}-variable\nSHOP_REGION=cn-hangzhou\n")
    headers = {"X-Shop": "${SHOP_TOKEN}", "X-Api-Key": f"{SECRET}-header", "X-Region": "${SHOP_REGION}"}

    def echo(request):
        return [request.target, *map(request.headers.get, headers)]

    tool = upstream.tool("look", echo, path=f"?key={SECRET}-query", execution={"headers": headers})
    async with Reach.from_config(write_config(tmp_path, [tool])) as reach:
        action = await reach.call("look")
    assert action.output == ["/look?key=***", "***", "***", "cn-hangzhou"] and not files_holding(tmp_path, SECRET)


async def test_a_projects_key_in_the_configuration_is_not_masked(open_reach, upstream):
    add = upstream.write(
        "add", {"key": "PLATFORM-12"}, execution={"body": {"project": {"key": "PLATFORM"}}}, gate="none"
    )
    assert (await (await open_reach(add)).call("add")).output == {"key": "PLATFORM-12"}
