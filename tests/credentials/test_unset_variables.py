"""A `${NAME:?}` with no value refuses calls by name, and spends no yes."""

import sys

import pytest
from mcp import Client, StdioServerParameters, stdio_client, types

from agent_reach import ConfigError, Conflict
from support.console import Console
from support.people import write_config
from support.process import cli
from support.waiting import soon

SHOP = {"credentials": {"shop": {"bearer": "${SHOP_TOKEN:?}"}}}
WITH_SHOP = {"execution": {"credential": "shop"}}
KEY = "key-of-the-shop"


@pytest.fixture
def held(upstream, open_reach, monkeypatch):
    """Makes a call wait. Gateways that are opened afterwards lack the token, until `with_token` opens one."""

    async def hold(*tools, **settings):
        monkeypatch.setenv("SHOP_TOKEN", KEY)
        reach = await open_reach(*tools, **SHOP, **settings)
        monkeypatch.delenv("SHOP_TOKEN")
        action = await reach.call(next(iter(settings.get("workflows", ["pay"]))), user="mei")
        assert action.status == "pending"

        async def with_token():
            monkeypatch.setenv("SHOP_TOKEN", KEY)
            return await open_reach(*tools, **SHOP, **settings)

        return with_token, action.action_id

    return hold


async def test_only_the_calls_that_need_it_are_refused_until_it_is_set(upstream, open_reach, tmp_path):
    tools = upstream.tool("look", **WITH_SHOP), upstream.write("pay", **WITH_SHOP), upstream.tool("free")
    reach = await open_reach(*tools, **SHOP, language="zh")
    for name in ("look", "pay"):
        refused = await reach.call(name)
        assert refused.error["code"] == "variable_unset" and "SHOP_TOKEN 尚未设置" in refused.summary
    assert not upstream.received and (await reach.call("free")).status == "ok"
    (tmp_path / ".env").write_text(f"SHOP_TOKEN={KEY}\n")

    async def goes_through():
        return (await reach.call("look")).status == "ok"

    assert await soon(goes_through)
    assert [each.headers["Authorization"] for each in upstream.got("look")] == [f"Bearer {KEY}"]


async def test_anywhere_else_it_stops_start_up(upstream, open_reach, monkeypatch):
    monkeypatch.setenv("SHOP_SITE", " ")
    with pytest.raises(ConfigError, match="SHOP_SITE is not set"):
        await open_reach(upstream.tool("look", execution={"headers": {"X-Site": "${SHOP_SITE:?}"}}))


async def test_no_door_spends_the_yes(upstream, held, open_api, tmp_path):
    pay = upstream.write("pay", **WITH_SHOP)
    with_token, action_id = await held(pay)
    api = await open_api(pay, **SHOP)

    by_rest = await api.client("mei").post(f"/v1/calls/{action_id}/decision", json={"approve": True})
    assert by_rest.status_code == 409 and "SHOP_TOKEN" in by_rest.text
    async with Console(api.url) as console:
        await console.sign_in("mei")
        assert "SHOP_TOKEN" in (await console.submit("/console/call/decide", action_id, approve="yes")).text
    by_terminal = cli("approve", action_id, "--user", "mei", cwd=tmp_path)
    assert by_terminal.returncode == 1 and "SHOP_TOKEN" in by_terminal.stderr

    reach = await with_token()
    waiting = await reach.get(action_id)
    assert (waiting.status, waiting.decision, upstream.received) == ("pending", None, [])
    assert (await reach.decide(action_id, approve=True, user="mei")).status == "ok"


async def test_a_yes_in_an_mcp_dialog_is_not_spent_if_the_value_has_gone(upstream, tmp_path):
    config = write_config(tmp_path, [upstream.write("pay", **WITH_SHOP), upstream.tool("look", **WITH_SHOP)], **SHOP)
    (tmp_path / ".env").write_text(f"SHOP_TOKEN={KEY}\n")
    words = ["-m", "agent_reach", "mcp", "--config", str(config), "--user", "mei"]

    async def is_refused():
        return (await client.call_tool("look", {})).is_error

    async def say_yes(*_):
        (tmp_path / ".env").write_text("")
        await soon(is_refused)
        return types.ElicitResult(action="accept", content={"approve": True})

    server = stdio_client(StdioServerParameters(command=sys.executable, args=words))
    async with Client(server, elicitation_callback=say_yes) as client:
        result = await client.call_tool("pay", {})
    assert result.meta["agent-reach/call"]["status"] == "pending" and "SHOP_TOKEN" in result.content[0].text
    assert not upstream.got("pay")


async def test_a_tasks_step_and_a_call_with_a_look_up_keep_waiting(upstream, held, open_reach):
    tools = upstream.write("pay", exists=[{"tool": "look"}]), upstream.tool("look", **WITH_SHOP)
    workflows = {
        "settle": {"description": "Settle", "input_schema": {"type": "object"}, "steps": [{"id": "pay", "tool": "pay"}]}
    }
    with_token, action_id = await held(*tools, workflows=workflows)
    without = await open_reach(*tools, **SHOP, workflows=workflows)
    with pytest.raises(Conflict, match="SHOP_TOKEN"):
        await without.decide(action_id, approve=True, user="mei")
    assert not upstream.got("pay")
    assert (await (await with_token()).decide(action_id, approve=True, user="mei")).status == "ok"


async def test_a_no_needs_no_value(upstream, held, open_reach):
    pay = upstream.write("pay", **WITH_SHOP)
    _, action_id = await held(pay)
    assert (await (await open_reach(pay, **SHOP)).decide(action_id, approve=False, user="mei")).status == "rejected"


@pytest.mark.parametrize("by_its_step", [False, True])
async def test_a_workflow_neither_starts_nor_takes_a_yes_while_a_later_step_lacks_it(
    upstream, held, open_reach, by_its_step
):
    tools = upstream.write("pay"), upstream.tool("look", **WITH_SHOP)
    steps = [{"id": name, "tool": name} for name in ("pay", "look")]
    workflows = {"settle": {"description": "Settle", "input_schema": {"type": "object"}, "steps": steps}}
    with_token, action_id = await held(*tools, workflows=workflows)
    without = await open_reach(*tools, **SHOP, workflows=workflows)
    assert (await without.call("settle", {"n": 2}, user="mei")).error["code"] == "variable_unset"
    decided = (await without.get(action_id)).waits_on if by_its_step else action_id
    with pytest.raises(Conflict, match="SHOP_TOKEN"):
        await without.decide(decided, approve=True, user="mei")
    assert not upstream.received
    assert (await (await with_token()).decide(decided, approve=True, user="mei")).status == "ok"


@pytest.mark.parametrize("placeholder", ["${SHOP_TOKEN}", "${env:SHOP_TOKEN}", "$(cat token)", "<your token>"])
async def test_a_placeholder_is_no_value(upstream, open_reach, tmp_path, monkeypatch, placeholder):
    monkeypatch.setenv("SHOP_TOKEN", placeholder)
    look = upstream.tool("look", **WITH_SHOP)
    (tmp_path / ".env").write_text(f"SHOP_TOKEN={placeholder}\n")
    assert (await (await open_reach(look, **SHOP)).call("look")).error["code"] == "variable_unset"
    (tmp_path / ".env").write_text(f"SHOP_TOKEN={KEY}\n")
    await (await open_reach(look, **SHOP)).call("look")
    assert [each.headers["Authorization"] for each in upstream.received] == [f"Bearer {KEY}"]
