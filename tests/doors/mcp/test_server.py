import asyncio
import signal
import sys

import pytest
from mcp import Client, StdioServerParameters, stdio_client, types

from support.mcp_clients import both_generations, connected
from support.people import write_config
from support.process import cli
from support.upstream import Answer, schema
from support.waiting import soon


def answering(action, asked, **content):
    async def callback(_, params):
        asked.append(params.message)
        return types.ElicitResult(action=action, content=content or None)

    return callback


@both_generations
async def test_a_caller_lists_and_calls_its_own_tools(upstream, open_api, mode):
    tools = {**upstream.tool("stock", {"仓库": "杭州"}), "name": "查库存"}, upstream.write("pay")
    async with connected((await open_api(*tools)).url, "gus", mode=mode) as client:
        (stock,) = (tool for tool in (await client.list_tools()).tools if not tool.name.startswith("reach_"))
        result = await client.call_tool(stock.name, {})
        assert (stock.title, result.content[0].text, result.is_error) == ("查库存", "仓库: 杭州", False)
        assert (await client.call_tool("pay", {})).is_error and (await client.call_tool("x" * 300, {})).is_error


@both_generations
@pytest.mark.parametrize(
    ("action", "content", "status"),
    [
        ("accept", {"approve": True}, "ok"),
        ("accept", {"approve": False}, "rejected"),
        ("decline", {}, "rejected"),
        ("cancel", {}, "pending"),
    ],
)
async def test_the_person_decides_by_elicitation(upstream, open_api, mode, action, content, status):
    api = await open_api(upstream.write("pay", args=schema(yuan="integer"), preview="Pay"))
    asked = []
    async with connected(api.url, "mei", mode=mode, elicitation_callback=answering(action, asked, **content)) as client:
        result = await client.call_tool("pay", {"yuan": "7"})
    assert result.meta["agent-reach/call"]["status"] == status and '{"yuan":7}' in asked[0]
    assert len(upstream.received) == (status == "ok")


@both_generations
async def test_the_dialog_for_a_scripts_call_shows_the_script(upstream, open_api, mode):
    api = await open_api(upstream.write("pay", {"receipt": "R7"}, preview="Pay now"))
    asked = []
    code = "paid = await call('pay')\npaid['receipt']"
    async with connected(
        api.url, "mei", mode=mode, elicitation_callback=answering("accept", asked, approve=True)
    ) as client:
        result = await client.call_tool("reach_run", {"code": code})
    assert result.content[0].text.startswith("R7") and "Pay now" in asked[0] and code in asked[0]


@pytest.mark.parametrize(("name", "gate"), [("bot", "confirm"), ("ada", "approve")])
async def test_nobody_else_is_asked(upstream, open_api, name, gate):
    api = await open_api(upstream.write("pay", gate=gate))
    asked = []
    async with connected(api.url, name, elicitation_callback=answering("accept", asked, approve=True)) as client:
        assert (await client.call_tool("pay", {})).meta["agent-reach/call"]["status"] == "pending"
    assert not asked


@both_generations
async def test_clients_are_told_when_the_tools_change(upstream, open_api, mode):
    api = await open_api()
    heard = []

    async def hear(message):
        heard.append(message)

    async with connected(api.url, "mei", mode=mode, message_handler=hear) as client:
        await client.list_tools()
        if mode == "legacy":  # its stream of notices opens by itself, a moment later
            await soon(lambda: heard or _register(api, upstream))
        else:
            async with client.listen(tools_list_changed=True) as changes:
                await _register(api, upstream)
                await anext(aiter(changes))
        assert "fresh" in [tool.name for tool in (await client.list_tools()).tools]


async def _register(api, upstream):
    await api.client("ada").put("/v1/tools/fresh", json=upstream.tool("fresh"))


async def test_a_stop_answers_the_call_in_flight_and_ends_open_streams(upstream, start_server):
    server = start_server(upstream.tool("slow", Answer({"n": 1}, after=1)))
    async with connected(server.url, "mei", mode="legacy") as client:
        await client.list_tools()
        calling = asyncio.create_task(client.call_tool("slow", {}))
        await soon(lambda: upstream.received)
        assert await asyncio.to_thread(server.stop, signal.SIGTERM) == 0
        assert (await calling).content[0].text == "n: 1"
    assert "graceful" not in server.log.read_text()


async def test_on_stdio_with_nobody_listed_the_owner_confirms(upstream, tmp_path):
    config = write_config(tmp_path, [upstream.write("pay")], users=[], agents=[])
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "agent_reach", "mcp", "--tools", "search", "--config", str(config)]
    )
    async with Client(stdio_client(server), elicitation_callback=answering("accept", [], approve=True)) as client:
        assert len((await client.list_tools()).tools) == 5
        assert not (await client.call_tool("reach_call", {"tool": "pay"})).is_error
    assert len(upstream.got("pay")) == 1


def test_stdio_wants_to_know_its_caller_and_ends_with_its_input(tmp_path):
    config = write_config(tmp_path, [])
    assert "--agent" in cli("mcp", "--config", config).stderr
    done = cli("mcp", "--config", config, "--agent", "bot")
    assert (done.returncode, done.stdout) == (0, "")
