import json

import pytest

from agent_reach import Conflict
from support.errands import BY_REF, TRIP, errand_tools, sent
from support.model import Model, calls
from support.people import FOR_MEI, write_config
from support.process import cli
from support.upstream import HANG_UP, Answer


@pytest.mark.parametrize(("answer", "status"), [({}, "ok"), (Answer(status=400), "error"), (HANG_UP, "unknown")])
async def test_the_call_shows_its_tasks_outcome(open_errands, upstream, answer, status):
    reach = await open_errands(workflows={"trip": {**TRIP, "output": {"booked": "{{ book.ref }}"}}})
    upstream.answer("deliver", answer)
    call = await reach.call("trip", {"ref": 7}, idempotency_key="k", **FOR_MEI)
    assert (call.status, call.output) == (status, {"booked": "7"} if status == "ok" else None)
    assert "replayed" in (await reach.call("trip", {"ref": 7}, idempotency_key="k", **FOR_MEI)).flags
    assert sent(upstream).count("book") == 1


async def test_a_second_yes_to_the_call_does_not_reach_the_next_step(open_errands, upstream):
    reach = await open_errands({"book": {"gate": "confirm"}, "deliver": {"gate": "confirm"}})
    call = await reach.call("trip", {"ref": "R1"}, **FOR_MEI)
    assert (call.status, [each.tool for each in await reach.calls("pending")]) == ("pending", ["book"])
    assert "deliver" in (await reach.decide(call.action_id, approve=True, user="mei")).summary
    with pytest.raises(Conflict, match="later step"):
        await reach.decide(call.action_id, approve=True, user="mei")
    await reach.decide((await reach.calls("pending"))[0].action_id, approve=True, user="mei")
    assert (await reach.get(call.action_id, wait=60)).status == "ok"
    assert sent(upstream) == ["book", "charge", "deliver"]


async def test_a_workflow_may_be_a_step_of_another(open_errands, next_pending, upstream):
    step = {"id": "each", "tool": "trip", "for_each": "[input.ref, 'R2']", "args": {"ref": "{{ item }}"}}
    tour = {"description": "two trips", "input_schema": BY_REF, "steps": [step]}
    reach = await open_errands({"book": {"approve_when": "args.ref == 'R2'"}}, workflows={"trip": TRIP, "tour": tour})
    call = await reach.call("tour", {"ref": "R1"}, **FOR_MEI)
    assert call.status == "pending"
    await reach.decide((await next_pending(reach)).action_id, approve=True, user="ada")
    assert (await reach.get(call.action_id, wait=60)).status == "ok"
    assert [request.json["ref"] for request in upstream.got("deliver")] == ["R1", "R2"]


def test_commands_run_a_workflow_when_no_gateway_does(upstream, tmp_path):
    config = write_config(tmp_path, errand_tools(upstream, charge={"gate": "confirm"}), workflows={"trip": TRIP})
    called = cli("call", "trip", '{"ref": "C"}', "--json", "--config", config)
    call = json.loads(called.stdout)
    assert (call["status"], called.stderr, sent(upstream)) == ("pending", "", ["book"])
    assert json.loads(cli("approve", call["action_id"], "--json", "--config", config).stdout)["status"] == "ok"
    assert sent(upstream) == ["book", "charge", "deliver"]


def test_the_user_at_the_terminal_confirms_a_workflows_step(upstream, tmp_path):
    model = Model(upstream, calls(("trip", {"ref": "C"})), "It is on its way.")
    tools = errand_tools(upstream, charge={"gate": "confirm"})
    config = write_config(tmp_path, tools, workflows={"trip": TRIP}, model=model.settings())
    assert "on its way" in cli("chat", "a trip", "--user", "mei", "--config", config, stdin="y\n").stdout
    assert len(upstream.got("deliver")) == 1
