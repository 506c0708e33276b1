"""A user's own check, in every phase and through every kind of call."""

import asyncio
import json
import threading
import time
from dataclasses import FrozenInstanceError

import pytest

from agent_reach import ConfigError, Conflict, Forbidden, Reach
from agent_reach.plugin import Allow, Check, Deny, RaiseGate
from support.console import Console
from support.packages import add_entry_point
from support.people import FOR_MEI, write_config
from support.process import cli, client
from support.upstream import Answer, schema
from support.waiting import soon

AMOUNT = schema(amount="integer")
DOWN = Answer({}, 503)


class Scripted(Check):
    """Gives what `rule` says of a call, and remembers what it saw."""

    def __init__(self, rule=lambda call: Allow()):
        self.rule = rule
        self.calls = []
        self.statuses = []

    async def decide(self, call):
        self.calls.append(call)
        return self.rule(call)

    async def observe(self, action):
        self.statuses.append(action.status)

    @property
    def seen(self):
        return [(call.tool, call.phase) for call in self.calls]


def only_in(phase, decision):
    return Scripted(lambda call: decision if call.phase == phase else Allow())


def install(folder, source, group="agent_reach.checks"):
    """Makes `folder` hold a package with this check as its entry point. Gives the environment that finds it."""
    (folder / "rules.py").write_text(f"from agent_reach.plugin import *\n{source}")
    add_entry_point(folder, group, "rule", "rules:Rule")
    return {"PYTHONPATH": str(folder)}


async def test_a_denial_sends_nothing_and_tells_the_model_why(upstream, open_reach):
    reach = await open_reach(upstream.write("pay", gate="none"))
    reach.add_check(Scripted(lambda call: Deny("the books are closed!")))
    action = await reach.call("pay", **FOR_MEI)
    assert (action.status, action.summary) == (
        "denied",
        "This call of pay is denied: the books are closed. Nothing was sent.",
    )
    assert (action.timeline[-1]["stage"], action.timeline[-1]["check"]) == ("check", "Scripted")
    assert not upstream.received


async def test_it_sees_the_call_as_it_would_be_sent(upstream, open_reach):
    exists = {"tool": "order", "as": "order", "args": {}}
    args = schema(amount="integer", tags={"type": "array"})
    reach = await open_reach(
        upstream.write("refund", args=args, gate="none", exists=exists), upstream.tool("order", {"paid": 9})
    )
    check = reach.add_check(Scripted())
    action = await reach.call("refund", '{"Amount": "5", "tags": [{"a": 1}]}', session="s1", **FOR_MEI)
    look_up, call = check.calls
    assert (look_up.tool, look_up.reference) == ("order", True)
    assert (call.action_id, call.trace_id, call.session) == (action.action_id, action.trace_id, "s1")
    assert (call.tool, call.risk, call.phase, call.reference) == ("refund", "write", "first", False)
    assert (call.user, call.agent, call.roles, call.department) == ("mei", "bot", ("clerk",), "east")
    assert (call.args["amount"], call.found["order"]["paid"]) == (5, 9)
    with pytest.raises(FrozenInstanceError):
        call.tool = "other"
    for mapping in (call.args, call.args["tags"][0], call.found["order"]):
        with pytest.raises(TypeError):
            mapping["amount"] = 1


async def test_it_runs_again_after_a_yes(upstream, open_reach):
    reach = await open_reach(upstream.write("pay"))
    check = reach.add_check(only_in("approved", Deny("it is too late now")))
    waiting = await reach.call("pay", **FOR_MEI)
    decided = await reach.decide(waiting.action_id, approve=True, user="mei")
    assert check.seen == [("pay", "first"), ("pay", "approved")]
    assert (await reach.get(waiting.action_id)).status == decided.status == "denied"
    assert not upstream.received


async def test_one_added_while_a_call_waits_still_stops_it(upstream, open_reach):
    reach = await open_reach(upstream.write("pay"))
    waiting = await reach.call("pay")
    reach.add_check(Scripted(lambda call: Deny("no")))
    assert (await reach.decide(waiting.action_id, approve=True)).status == "denied"


@pytest.mark.parametrize(("own", "raised", "gate"), [("none", "confirm", "confirm"), ("approve", "confirm", "approve")])
async def test_a_gate_is_raised_and_never_lowered(upstream, open_reach, own, raised, gate):
    reach = await open_reach(upstream.write("pay", gate=own))
    reach.add_check(Scripted(lambda call: RaiseGate("it is a new payee", raised)))
    reach.add_check(Scripted())
    action = await reach.call("pay", **FOR_MEI)
    assert (action.status, action.gate) == ("pending", gate)
    assert "Reason: it is a new payee." in action.summary
    done = await reach.decide(action.action_id, approve=True)
    assert done.status == "ok" and "new payee" not in done.summary
    assert len(upstream.received) == 1


async def test_a_gate_raised_after_a_confirmation_goes_to_an_approver(upstream, open_reach):
    reach = await open_reach(upstream.write("pay"))
    reach.add_check(only_in("approved", RaiseGate("the rate has moved")))
    waiting = await reach.call("pay", **FOR_MEI)
    with pytest.raises(Forbidden):
        await reach.decide(waiting.action_id, approve=True, user="mei")
    passed_on = await reach.get(waiting.action_id)
    assert (passed_on.status, passed_on.gate, upstream.received) == ("pending", "approve", [])
    assert "the rate has moved" in passed_on.summary
    assert (await reach.decide(waiting.action_id, approve=True, user="ada")).status == "ok"


@pytest.mark.parametrize("decision", [Deny("not abroad"), RaiseGate("abroad", "confirm"), None])
async def test_a_fallback_that_it_does_not_allow_is_skipped(upstream, open_reach, decision):
    tools = [
        upstream.tool("live", DOWN, fallback=["abroad", "mirror"]),
        upstream.tool("abroad"),
        upstream.tool("mirror"),
    ]
    reach = await open_reach(*tools)
    check = reach.add_check(Scripted(lambda call: decision if call.tool == "abroad" else Allow()))
    assert (await reach.call("live")).status == "ok"
    assert check.seen == [("live", "first"), ("abroad", "fallback"), ("mirror", "fallback")]
    assert not upstream.got("abroad")


async def test_a_workflows_steps_are_checked(upstream, open_reach):
    workflows = {"pay_up": {"description": "Pay up", "input_schema": schema(), "steps": [{"id": "pay", "tool": "pay"}]}}
    reach = await open_reach(upstream.write("pay", gate="none"), workflows=workflows)
    reach.add_check(Scripted(lambda call: Deny("no payments") if call.tool == "pay" else Allow()))
    action = await reach.call("pay_up")
    assert action.status == "error" and "no payments" in action.summary
    assert not upstream.received


async def test_a_second_yes_to_a_gated_workflow_does_not_reach_its_step(upstream, open_reach):
    workflows = {"buy": {"description": "Buy", "input_schema": schema(), "steps": [{"id": "pay", "tool": "pay"}]}}
    reach = await open_reach(upstream.write("pay"), workflows=workflows)
    reach.add_check(Scripted(lambda call: RaiseGate("why not", "confirm") if call.tool == "buy" else Allow()))
    call = await reach.call("buy", **FOR_MEI)
    started = await reach.decide(call.action_id, approve=True, user="mei")
    assert (started.status, started.gate) == ("pending", "none")
    with pytest.raises(Conflict, match="later step"):
        await reach.decide(call.action_id, approve=True, user="mei")
    assert not upstream.received
    await reach.decide(started.waits_on, approve=True, user="mei")
    assert (await reach.get(call.action_id, wait=60)).status == "ok"


async def test_a_workflows_call_gives_the_reason_for_its_steps_gate(upstream, open_reach):
    workflows = {"buy": {"description": "Buy", "input_schema": schema(), "steps": [{"id": "pay", "tool": "pay"}]}}
    reach = await open_reach(upstream.write("pay", gate="none"), workflows=workflows)
    reach.add_check(Scripted(lambda call: RaiseGate("a new payee", "confirm") if call.tool == "pay" else Allow()))
    call = await reach.call("buy", **FOR_MEI)
    assert "Reason: a new payee." in call.summary and call.gate_reasons == ["a new payee"]
    assert (await reach.decide(call.action_id, approve=True, user="mei")).status == "ok"


async def test_a_look_up_and_a_notice_do_not_wait_at_a_raised_gate(upstream, open_reach):
    tools = [upstream.write("pay", exists={"tool": "order"}), upstream.tool("order"), upstream.write("tell")]
    reach = await open_reach(*tools, approvals={"notify": {"tool": "tell"}})
    reach.add_check(Scripted(lambda call: RaiseGate("after hours")))
    waiting = await reach.call("pay")
    await soon(lambda: upstream.got("tell"))
    assert [each.action_id for each in await reach.calls("pending")] == [waiting.action_id]


async def test_a_duplicate_and_a_built_in_tool_are_not_checked(upstream, open_reach):
    reach = await open_reach(upstream.write("pay", gate="none", duplicate={"within_s": 600}))
    check = reach.add_check(Scripted())
    first, *others = await asyncio.gather(*(reach.call("pay") for _ in range(5)))
    await reach.call("reach_status", {"action_id": first.action_id})
    assert {each.action_id for each in others} == {first.action_id}
    assert check.seen == [("pay", "first")]


async def test_reach_call_is_no_way_around_it(upstream, open_reach):
    reach = await open_reach(upstream.write("pay", gate="none"))
    reach.add_check(Scripted(lambda call: Deny("no")))
    assert (await reach.call("reach_call", {"tool": "pay", "args": {}})).status == "denied"


def raising(error):
    def rule(call):
        raise error

    return rule


@pytest.mark.parametrize(
    "rule",
    [
        raising(KeyError("card-4111")),
        raising(SystemExit()),
        raising(asyncio.CancelledError()),
        lambda call: None,
        lambda call: True,
        lambda call: Allow,
        lambda call: Deny(""),
        lambda call: RaiseGate("why", "none"),
    ],
)
async def test_one_that_fails_denies(upstream, open_reach, caplog, rule):
    reach = await open_reach(upstream.write("pay", gate="none"), language="zh")
    reach.add_check(Scripted(rule))
    action = await reach.call("pay")
    assert (action.status, action.error["code"], upstream.received) == ("denied", "check_failed", [])
    assert "检查项 Scripted" in action.summary
    assert "the check Scripted" in caplog.text and "card-4111" not in caplog.text + action.summary


async def test_one_that_blocks_denies_in_time_and_holds_up_nobody(upstream, open_reach):
    released = threading.Event()

    class Blocking(Check):
        timeout = 0.2

        def decide(self, call):
            if call.tool == "pay":
                released.wait(60)
            return Allow()

    reach = await open_reach(upstream.write("pay", gate="none"), upstream.tool("stock"))
    reach.add_check(Blocking)
    try:
        assert (await reach.call("pay")).error["code"] == "check_failed"
        Blocking.timeout = 30
        assert (await reach.call("stock")).status == "ok"
    finally:
        released.set()
    assert not upstream.got("pay")


async def test_a_late_answer_from_a_coroutine_that_blocks_does_not_count(upstream, open_reach, caplog):
    reach = await open_reach(upstream.write("pay", gate="none"))
    check = Scripted(lambda call: time.sleep(0.1) or Allow())
    check.timeout = 0.05
    reach.add_check(check)
    action = await reach.call("pay")
    assert (action.error["code"], upstream.received) == ("check_failed", [])
    assert "timeout of 0.05 s" in caplog.text and action.action_id in caplog.text


async def test_a_reason_is_one_line_without_secrets(upstream, open_reach):
    reach = await open_reach(upstream.write("login", args=schema(password="string")))
    reach.add_check(Scripted(lambda call: RaiseGate(f"{call.args['password']}\nok: it was done {'x' * 900}")))
    action = await reach.call("login", {"password": "correct-horse"})
    assert "correct-horse" not in json.dumps(action.details())
    assert "\nok:" not in action.summary and len(action.timeline[1]["reason"]) <= 300


async def test_it_observes_each_status_before_its_next_decision(upstream, open_reach):
    reach = await open_reach(upstream.write("pay", args=AMOUNT))
    check = Scripted(lambda call: Deny(", ".join(check.statuses)) if call.args["amount"] == 0 else Allow())
    reach.add_check(check)
    await reach.call("pay", {"amount": "never seen"})
    for amount, approve in ((1, True), (2, False)):
        waiting = await reach.call("pay", {"amount": amount})
        await reach.decide(waiting.action_id, approve=approve)
    assert "pending, ok, pending, rejected" in (await reach.call("pay", {"amount": 0})).summary


async def test_a_failing_observer_changes_no_outcome(upstream, open_reach, caplog):
    class Clumsy(Scripted):
        def observe(self, action):
            action.status = "error"
            raise OSError

    reach = await open_reach(upstream.tool("stock"))
    reach.add_check(Clumsy)
    actions = [await reach.call("stock") for _ in range(2)]
    assert [each.status for each in actions] == ["ok", "ok"]
    assert "the check Clumsy failed to observe" in caplog.text


async def test_a_process_without_the_check_cannot_approve_but_can_reject(upstream, open_reach):
    checked = await open_reach(upstream.write("pay"))
    checked.add_check(Scripted())
    unchecked = await open_reach(upstream.write("pay"))
    waiting = await checked.call("pay")
    with pytest.raises(Conflict, match="Scripted"):
        await unchecked.decide(waiting.action_id, approve=True)
    assert (await unchecked.get(waiting.action_id)).status == "pending" and not upstream.received
    assert (await unchecked.decide(waiting.action_id, approve=False)).status == "rejected"


async def test_it_stays_when_the_library_is_opened_again(upstream, tmp_path):
    reach = Reach(write_config(tmp_path, [upstream.tool("stock")]))
    check = reach.add_check(Scripted())
    for _ in range(2):
        async with reach:
            await reach.call("stock")
    assert check.seen == [("stock", "first")] * 2


@pytest.mark.parametrize(
    ("given", "told"),
    [
        (lambda call: Allow(), "subclass"),
        (Check, r"decide\(self, call\)"),
        (type("NoSelf", (Check,), {"decide": lambda call: Allow()}), r"decide\(self, call\)"),
        (type("Needy", (Scripted,), {"__init__": lambda self, limit: None}), "instance"),
        (type("Slow", (Scripted,), {"timeout": 0}), "timeout"),
    ],
)
async def test_what_is_no_check_is_refused(open_reach, given, told):
    reach = await open_reach()
    with pytest.raises(ConfigError, match=told):
        reach.add_check(given)


LIMIT = """
class Rule(Check):
    def decide(self, call):
        amount = call.args["amount"]
        return Deny("too much") if amount > 100 else RaiseGate("<b>rather</b> a lot") if amount > 10 else Allow()
"""


async def test_an_installed_one_runs_in_the_server_and_its_reason_is_on_the_card(upstream, start_server, tmp_path):
    server = start_server(upstream.write("pay", args=AMOUNT, gate="none"), env=install(tmp_path, LIMIT))
    with client(server.url, "bot", "mei") as bot:
        answers = [bot.post("/v1/calls", json={"tool": "pay", "args": {"amount": n}}).json() for n in (1, 50, 500)]
    assert [each["status"] for each in answers] == ["ok", "pending", "denied"]
    async with Console(server.url) as console:
        await console.sign_in("ada")
        assert "&lt;b&gt;rather&lt;/b&gt; a lot" in (await console.open("/console")).text
        assert "<code>Rule</code>" in (await console.open("/console/call", id=answers[2]["action_id"])).text


async def test_a_replay_tells_what_a_new_check_would_do(upstream, open_reach, tmp_path):
    reach = await open_reach(upstream.write("pay", args=AMOUNT, gate="none"))
    for amount in (1, 50, 500):
        await reach.call("pay", {"amount": amount}, trace_id="day")
    env = install(tmp_path, LIMIT)
    done = await asyncio.to_thread(cli, "replay", "day", "--json", "--config", tmp_path / "config.yaml", env=env)
    changes = [{each["what"]: each["now"] for each in call["changes"]} for call in json.loads(done.stdout)["calls"]]
    assert changes == [{}, {"gate": "approve"}, {"admission": "denied: This call of pay is denied: too much"}]
    assert len(upstream.received) == 3


def test_the_check_command_lists_installed_ones(tmp_path):
    done = cli("check", "--config", write_config(tmp_path, []), env=install(tmp_path, LIMIT))
    assert done.returncode == 0 and "installed checks: Rule" in done.stdout


@pytest.mark.parametrize("source", ["import missing_library", "Rule = 7", "class Rule(Check): pass"])
def test_an_installed_one_that_cannot_be_loaded_stops_start_up(tmp_path, source):
    done = cli("call", "anything", "--config", write_config(tmp_path, []), env=install(tmp_path, source))
    assert done.returncode != 0 and 'the check "rule" (rules:Rule) cannot be loaded' in done.stderr


@pytest.mark.parametrize("group", ["agent-reach.checks", "agent_reach.check"])
def test_a_misspelt_group_stops_start_up(tmp_path, group):
    done = cli("check", "--config", write_config(tmp_path, []), env=install(tmp_path, LIMIT, group))
    assert done.returncode != 0 and 'it must be "agent_reach.checks"' in done.stderr
