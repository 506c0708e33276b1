"""Decimals keep every digit through the REST routes, the console and the commands."""

import pytest

from support.console import Console
from support.people import write_config
from support.process import cli
from support.upstream import HANG_UP, schema

AMOUNT = "1234567890.123456789012"
ANY_AMOUNT = {"type": "object", "properties": {"amount": {}}}
STEP = {"id": "pay", "tool": "pay", "args": {"amount": "{{ input.amount }}"}}


@pytest.fixture
def pay(upstream):
    return upstream.write("pay", HANG_UP, args=ANY_AMOUNT, gate="none")


def exact(text):
    return text.replace("'", '"').replace("AMOUNT", AMOUNT)


async def test_a_dispatched_call_and_its_resolution(open_api, upstream, pay):
    mei = (await open_api(pay)).client("mei")
    message = "{'content': [{'type': 'tool_use', 'id': 't', 'name': 'pay', 'input': {'amount': AMOUNT}}]}"
    done = await mei.post("/v1/dispatch", content=exact(f"{{'format': 'anthropic', 'message': {message}}}"))
    assert upstream.received[0].body.decode() == exact("{'amount':AMOUNT}")
    path = f"/v1/calls/{done.json()['calls'][0]['action_id']}"
    await mei.post(f"{path}/resolution", content=exact("{'applied': true, 'output': {'paid': AMOUNT}}"))
    assert exact("'output':{'paid':AMOUNT}") in (await mei.get(path)).text


async def test_a_registered_tool_survives_the_editor(open_api, upstream):
    api = await open_api()
    http = f"{{'channel': 'http', 'method': 'POST', 'endpoint': '{upstream.url}/pay', 'body': {{'fee': AMOUNT}}}}"
    upstream.answer("pay", {"ok": True})
    put = await api.client("ada").put("/v1/tools/pay", content=exact(f"{{'gate': 'none', 'execution': {http}}}"))
    assert put.is_success, put.text
    async with Console(api.url) as ada:
        await ada.sign_in("ada")
        assert AMOUNT in (await ada.open("/console/tool/edit", id="pay@1.0.0")).text
    await api.client("ada").post("/v1/calls", json={"tool": "pay"})
    assert upstream.received[0].body.decode() == exact("{'fee':AMOUNT}")


def test_the_commands(tmp_path, upstream, pay):
    config = write_config(tmp_path, [pay])
    called = cli("call", "pay", exact("{'amount': AMOUNT}"), "--json", "--config", config).stdout
    assert exact("'amount': AMOUNT") in called
    action_id = called.partition('"action_id": "')[2].partition('"')[0]
    resolved = cli("resolve", action_id, "--applied", "--output", exact("{'paid': AMOUNT}"), "--json", "-c", config)
    assert exact("'paid': AMOUNT") in resolved.stdout
    assert exact("args: {'amount': AMOUNT}") in cli("trace", action_id, "--config", config).stdout


def test_json_output_survives_a_path_that_is_not_utf_8(tmp_path):
    assert '"valid": false' in cli("check", "--json", "--config", tmp_path / "caf\udce9.yaml").stdout


async def test_a_tasks_input_and_output_and_an_event(open_api, upstream):
    workflows = {"sell": {"steps": [STEP], "output": {"paid": "{{ input.amount }}"}}}
    triggers = [{"event": "sold", "workflow": "sell", "input": {"amount": "{{ event.amount }}"}, "user": "ada"}]
    pay = upstream.write("pay", args=schema(amount="number"), gate="none", duplicate={"within_s": 0})
    ada = (await open_api(pay, workflows=workflows, triggers=triggers)).client("ada")
    posted = await ada.post("/v1/tasks", content=exact("{'workflow': 'sell', 'input': {'amount': AMOUNT}}"))
    fired = await ada.post("/v1/events/sold", content=exact("{'id': 1, 'data': {'amount': AMOUNT}}"))
    for task_id in (posted.json()["task_id"], *fired.json()["tasks"]):
        assert exact("'output':{'paid':AMOUNT}") in (await ada.get(f"/v1/tasks/{task_id}?wait=30")).text
    assert {each.body.decode() for each in upstream.received} == {exact("{'amount':AMOUNT}")}
