"""A script that meets a gate, or a write whose outcome is unknown."""

import asyncio
import signal
import threading

import pytest
from typer.testing import CliRunner

from agent_reach import Conflict
from agent_reach.cli import app
from agent_reach.core.messages import Translator
from agent_reach.core.task import Script, TaskSpec
from agent_reach.tasks.scripts.flow import ScriptFlow
from agent_reach.tasks.scripts.sandbox import Sandbox
from agent_reach.tasks.scripts.steps import CallAnswer
from support.model import Model, call
from support.people import FOR_MEI, write_config
from support.process import cli
from support.upstream import Answer, schema
from support.waiting import soon, until

MARKED = """
import datetime, random
n = random.randint(1, 10**6) + datetime.datetime.now().microsecond + len((await call("page", {"page": 1}))["rows"])
await call("note", {"n": n})
order = await call("order", {"n": n})
await call("note", {"n": n})
order["id"]
"""
TRY = "try:\n    result = await call({tool!r}, {{'n': 1}})\nexcept BaseException as e:\n    result = str(e)\nresult"


def start(client, code):
    return client.post("/v1/calls", json={"tool": "reach_run", "args": {"code": code}}).json()


def outcome(client, script):
    def probe():
        now = client.get(f"/v1/calls/{script['action_id']}").json()
        return now["status"] in ("ok", "error") and now

    return until(probe, 90)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_it_goes_on_after_a_yes_and_a_restart_with_nothing_sent_again(start_server, tools, upstream, store, how):
    server = start_server(*tools, store=store)
    mei = server.client("mei")
    script = start(mei, MARKED)
    (order,) = mei.get("/v1/calls?status=pending").json()["calls"]
    assert script["status"] == "pending" and order["action_id"] in script["summary"] and order["script"] == MARKED
    server.stop(how)
    assert 'order["id"]' in cli("pending", "--config", server.config).stdout
    assert cli("approve", order["action_id"], "--config", server.config).returncode == 0
    assert outcome(server.start().client("mei"), script)["output"] == "ORD1"
    assert [each.path for each in upstream.received] == ["/page", "/note", "/order", "/note"]
    assert len({each.json["n"] for each in upstream.received[1:]}) == 1


def test_another_node_takes_it_over_when_its_own_dies_during_a_write(
    start_server, tools, upstream, postgres_url, tmp_path
):
    held = threading.Event()
    upstream.answer("note", Answer({}, after=held), {})
    first = start_server(*tools, store=postgres_url)
    script = start(first.client("mei"), "await call('order', {'n': 1})\n[await call('note', {'n': n}) for n in (1, 2)]")
    mei = start_server(*tools, store=postgres_url, folder=tmp_path / "second").client("mei")
    (order,) = mei.get("/v1/calls?status=pending").json()["calls"]
    mei.post(f"/v1/calls/{order['action_id']}/decision", json={"approve": True})
    until(lambda: upstream.got("note"))
    first.stop()
    held.set()
    (lost,) = until(lambda: mei.get("/v1/calls?status=unknown").json()["calls"], 90)
    mei.post(f"/v1/calls/{lost['action_id']}/resolution", json={"applied": True, "output": "found"})
    assert outcome(mei, script)["output"] == ["found", {}]
    assert [each.json["n"] for each in upstream.got("note")] == [1, 2]


async def test_a_no_and_an_expiry_are_raised(open_reach, tools, run, ended):
    reach = await open_reach(*tools, approvals={"expire_s": 3})
    script = await run(reach, TRY.format(tool="order"))
    await reach.decide(script.waits_on, approve=False, note="too dear", user="mei")
    said = (await ended(reach, script)).output
    assert said.startswith("rejected: ") and "too dear" in said
    assert (await ended(reach, await run(reach, TRY.format(tool="order")))).output.startswith("expired: ")


async def test_one_yes_covers_one_call(reach, run, upstream):
    script = await run(reach, "[await call('order', {'n': n}) for n in (1, 2)]")
    waiting = await reach.decide(script.action_id, approve=True, user="mei")
    with pytest.raises(Conflict, match=waiting.waits_on):
        await reach.decide(script.action_id, approve=True, user="mei")
    assert waiting.status == "pending" and len(upstream.got("order")) == 1


@pytest.mark.parametrize("applied", [True, False])
async def test_an_unknown_write_holds_the_script_until_it_is_resolved(reach, run, ended, upstream, applied):
    script = await run(reach, TRY.format(tool="lost"))
    assert script.status == "unknown" and script.waits_on in script.summary
    with pytest.raises(Conflict, match="it goes on once a person resolves"):
        await reach.tasks.resume(script.task_id)
    await reach.resolve(script.waits_on, applied=applied, output="found" if applied else None, user="mei")
    assert (await ended(reach, script)).output.startswith("found" if applied else "error: ")
    assert len(upstream.got("lost")) == 1


async def test_no_script_gets_round_an_open_write_of_its_callers(reach, run, ended, upstream):
    direct = await reach.call("lost", {"n": 1}, **FOR_MEI)
    scripts = [await run(reach, f"await call('lost', {{'n': 1}})  # try {n}") for n in range(2)]
    assert [each.waits_on for each in scripts] == [direct.action_id] * 2
    await reach.resolve(direct.action_id, applied=True, output="found", user="mei")
    assert [(await ended(reach, each)).output for each in scripts] == ["found"] * 2 and len(upstream.got("lost")) == 1


async def test_nor_round_one_that_is_being_sent(reach, run, upstream):
    held = threading.Event()
    upstream.answer("note", Answer({"id": "N1"}, after=held))
    direct = asyncio.create_task(reach.call("note", {"n": 1}, **FOR_MEI))
    await soon(lambda: upstream.got("note"))
    script = asyncio.create_task(run(reach, "await call('page', {'page': 4})\nawait call('note', {'n': 1})"))
    await soon(lambda: upstream.got("page"))
    await asyncio.wait([script], timeout=2)
    held.set()
    assert (await direct).action_id in (await script).summary and len(upstream.got("note")) == 1


async def test_its_status_just_after_a_yes_does_not_say_that_it_still_waits(reach, run):
    script = await run(reach, "await call('order', {'n': 1})")
    await reach.decide(script.waits_on, approve=True, user="mei")
    assert (await reach.call("reach_status", {"action_id": script.action_id}, **FOR_MEI)).output["status"] != "pending"


async def test_a_paused_workflow_is_named_as_the_thing_to_resume(open_reach, tools, run):
    lose = {"description": "Lose.", "input_schema": schema(), "steps": [{"id": "s", "tool": "lost", "args": {"n": 1}}]}
    reach = await open_reach(*tools, workflows={"lose": lose})
    script = await run(reach, "await call('lose')")
    assert script.status == "unknown" and (await reach.get(script.waits_on)).task_id in script.summary


async def test_a_cancel_withdraws_the_scripts_own_call_and_no_other(reach, run, ended, upstream):
    own = await run(
        reach, "await call('note', {'n': 1})\n" + TRY.format(tool="order") + "\nawait call('note', {'n': 2})"
    )
    duplicate = await run(reach, TRY.format(tool="order"))
    await reach.tasks.cancel(duplicate.task_id)
    assert (
        "cancelled" in (await ended(reach, duplicate)).summary and (await reach.get(own.waits_on)).status == "pending"
    )
    await reach.tasks.cancel(own.task_id)
    assert "not undone" in (await ended(reach, own)).summary and (await reach.get(own.waits_on)).status == "rejected"
    assert [each.path for each in upstream.received] == ["/note"]


async def test_a_workflow_in_a_script_waits_for_each_of_its_steps(open_reach, tools, run, ended):
    steps = [{"id": f"s{n}", "tool": "order", "args": {"n": n}} for n in (1, 2)]
    reach = await open_reach(
        *tools, workflows={"both": {"description": "Both.", "input_schema": schema(), "steps": steps}}
    )
    script = await run(reach, "list(await call('both'))")
    for _ in steps:
        (step,) = await soon(lambda: reach.calls("pending"))
        await reach.decide(step.action_id, approve=True, user="mei")
    assert (await ended(reach, script)).output == ["s1", "s2"]


def test_the_terminal_asks_about_each_call_and_shows_the_script(tmp_path, tools, upstream):
    model = Model(upstream, call("reach_run", code="[await call('order', {'n': n}) for n in (1, 2)]"), "Both placed.")
    config = write_config(tmp_path, tools, model=model.settings())
    shown = CliRunner().invoke(app, ["chat", "order", "-c", str(config), "--user", "mei"], input="y\ny\n").stdout
    assert shown.count("for n in (1, 2)") == 2 and "Both placed." in shown and len(upstream.got("order")) == 2


def test_a_replay_that_asks_for_another_call_is_stopped():
    """As it might after an upgrade of the interpreter."""
    sandbox = Sandbox(Script(code="", now=0, timezone="UTC", seed=1), "await call('a')\nawait call('b')")
    try:
        assert sandbox.advance([CallAnswer("the hash of another call")]).why == "script_diverged"
    finally:
        sandbox.close()


def test_a_stored_script_replays_with_the_same_numbers_and_hashes():
    """If this test has to change, a script that waits across the upgrade would be stopped."""
    args = "{'n': random.randint(1, 10**9), 'at': datetime.datetime.now(), 's': list({'x', 'y', 'z'})}"
    code = f"import datetime, random\nawait call('a', {args})"
    sandbox = Sandbox(Script(code="", now=1_800_000_000.5, timezone="Asia/Shanghai", seed=7), code)
    try:
        step = sandbox.advance([])
    finally:
        sandbox.close()
    assert step.args == {"n": 347712783, "at": "2027-01-15T16:00:00.500000", "s": ["x", "y", "z"]}
    assert step.request == "c81e0575dcc0b17c3b5a0a4b4efae3edb1fde5cd"


async def test_the_flow_asks_for_exactly_what_its_history_holds():
    """If this test has to change, a script that waits across the upgrade would be stranded."""
    usual = {"cancelled": False, "action_id": "a", "waits_on": None, "summary": "", "caveats": [], "partial": False}
    usual |= {"task_id": None, "listing": "l"}
    wanted = {"call": {"tool": "t", "args": {}, "request": "r", "secrets": None}}
    history = [
        ("advance", wanted),
        ("send", {"status": "pending"}),
        ("follow", {"status": "unknown"}),
        ("follow", {"status": "ok", "output": 1}),
        ("advance", wanted),
        ("send", {"status": "denied"}),
        ("advance", {"result": 1, "printed": "", "unawaited": 0}),
        ("end", {}),
    ]
    states = []

    async def world(progress, operation, details):
        expected, outcome = history.pop(0)
        assert operation == expected
        states.append(progress.state)
        return {**usual, **outcome}

    await ScriptFlow(TaskSpec(task_id="task_1", trace_id="t", created_at=0), world, Translator()).run()
    assert (history, states[3], states[-1]) == ([], "paused", "completed")
