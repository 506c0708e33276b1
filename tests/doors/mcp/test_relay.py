"""What passes between a client and a source during a call: progress, log messages, questions and cancellation."""

import asyncio
import sys

import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types

from support.mcp_clients import both_generations, connected, open_session
from support.people import write_config
from support.waiting import soon

pytestmark = pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")
every_way = pytest.mark.parametrize("way", ["both", "old", "http"])
MODES = ("auto", "legacy")
MARK = 'The MCP server "depot" asks this. It is not a confirmation by the gateway.\n\n'


def choosing(colour, asked):
    async def callback(_, params):
        asked.append(params.message)
        return types.ElicitResult(action="accept", content={"colour": colour, "approve": True})

    return callback


async def calls(api, **filters):
    return (await api.client("ada").get("/v1/calls", params=filters)).json()["calls"]


@every_way
async def test_progress_and_log_messages_arrive_in_order_and_masked(depots, way):
    api = await depots.gateway(depots.entry(way))
    heard = []

    async def hear(progress, total, message):
        heard.append((progress, total, message))

    async def log(params):
        heard.append(params.data)

    for mode in MODES:
        heard.clear()
        async with connected(api.url, "mei", mode=mode, logging_callback=log, log_level="error") as client:
            if mode == "legacy":
                await client.set_logging_level("error")
            await client.call_tool("count", {"to": 3}, progress_callback=hear)
            await client.call_tool("chatter", {})
            await soon(lambda: len(heard) == 4)
        assert heard == [*((step, 3, "step with ***") for step in (1, 2, 3)), "error ***"]


async def test_progress_restarts_the_clock_up_to_ten_timeouts(depots):
    api = await depots.gateway(depots.entry(overrides={"count": {"timeout": 1}, "think": {"timeout": 1}}))

    async def call(tool, **args):
        return (await api.client("mei").post("/v1/calls", json={"tool": tool, "args": args})).json()

    slow, endless, silent = await asyncio.gather(
        call("count", to=30, pause=0.05), call("count", to=10_000, pause=0.05), call("think")
    )
    assert slow["status"] == "ok"
    assert "had not finished within 10 s" in endless["summary"]
    assert ("no answer within 1 s" in silent["summary"], depots.noted()) == (True, ["think"])


@every_way
async def test_a_cancelled_write_is_cancelled_at_its_server_and_is_unknown(depots, way):
    api = await depots.gateway(depots.entry(way, overrides={"transfer": {"gate": "none"}}))
    for times, mode in enumerate(MODES, 1):
        async with connected(api.url, "mei", mode=mode) as client:
            call = asyncio.create_task(client.call_tool("transfer", {"n": times}))
            await soon(lambda times=times: depots.noted().count("transfer") == times)
            call.cancel()
            await soon(lambda times=times: depots.noted().count("cancelled") == times)

    async def both_are_unknown():
        return [each["error"]["code"] for each in await calls(api, status="unknown")] == ["cancelled"] * 2

    await soon(both_are_unknown)


@every_way
async def test_questions_asked_at_once_each_reach_their_own_client(depots, way):
    api = await depots.gateway(depots.entry(way))

    async def choose(who, mode, thing, colour):
        asked = []
        async with connected(api.url, who, mode=mode, elicitation_callback=choosing(colour, asked)) as client:
            result = await client.call_tool("choose", {"thing": thing, "pause": 0.3})
        assert (asked, result.content[0].text) == ([f"{MARK}Which colour for the {thing}?"], f"a {colour} {thing}")

    await asyncio.gather(
        choose("mei", "auto", "hat", "red"),
        choose("tao", "legacy", "cup", "blue"),
        choose("mei", "legacy", "car", "grey"),
    )
    assert [each["status"] for each in await calls(api, tool="choose")] == ["ok"] * 3


@both_generations
async def test_a_write_is_confirmed_first_and_its_servers_question_is_no_confirmation(depots, mode):
    api = await depots.gateway(depots.entry())
    asked = []
    async with connected(api.url, "mei", mode=mode, elicitation_callback=choosing("red", asked)) as client:
        assert (await client.call_tool("paint", {"thing": "door"})).content[0].text == "a red door"
    assert [each.startswith(MARK) for each in asked] == [False, True]


@pytest.mark.parametrize("way", ["both", "http"])
async def test_a_tool_that_can_ask_only_in_a_session_is_given_one(depots, way):
    api = await depots.gateway(depots.entry(way))
    for mode in MODES:
        async with connected(api.url, "mei", mode=mode, elicitation_callback=choosing("red", [])) as client:
            assert (await client.call_tool("choose_in_session", {"thing": "hat"})).content[0].text == "a red hat"


@pytest.mark.parametrize("way", ["both", "old"])
async def test_a_caller_who_cannot_be_asked_gets_an_error_and_nobody_else_is_asked(depots, way):
    api = await depots.gateway(depots.entry(way))
    asked = []
    async with connected(api.url, "tao", mode="legacy", elicitation_callback=choosing("red", asked)) as client:
        counting = asyncio.create_task(client.call_tool("count", {"to": 5, "pause": 0.1}))
        action = (await api.client("mei").post("/v1/calls", json={"tool": "choose", "args": {"thing": "hat"}})).json()
        assert not (await counting).is_error
    assert (action["status"], asked) == ("error", [])
    assert "asked a question" in action["summary"]


@pytest.mark.parametrize("allowed", [False, True])
async def test_sampling_is_relayed_only_where_the_entry_allows_it(depots, allowed):
    api = await depots.gateway(depots.entry("old", sampling=allowed))

    async def sample(_, params):
        return types.CreateMessageResult(role="assistant", content=types.TextContent(text="depot"), model="m")

    for mode in MODES:
        async with connected(api.url, "mei", mode=mode, sampling_callback=sample) as client:
            result = await client.call_tool("sample", {})
        assert (result.is_error, result.content[0].text == "depot") == (not allowed, allowed)


async def test_a_page_that_must_be_opened_first_reaches_every_client(depots):
    api = await depots.gateway(depots.entry("old"))
    async with connected(api.url, "mei", mode="legacy", elicitation_callback=choosing("red", [])) as client:
        with pytest.raises(MCPError) as raised:
            await client.call_tool("sign_in", {})
    assert raised.value.error.data["elicitations"][0]["message"] == f"{MARK}Sign in"
    async with connected(api.url, "mei") as client:
        assert "https://depot.example/in" in (await client.call_tool("sign_in", {})).content[0].text


async def test_an_answer_is_taken_once_from_its_own_caller_at_any_node(depots, store):
    entry = depots.entry("http", overrides={"paint": {"gate": "none"}})
    first, second = [await depots.gateway(entry, store=store) for _ in range(2)]
    options = {"elicitation_callback": choosing("red", [])}
    async with (
        connected(first.url, "mei", **options) as asker,
        connected(second.url, "mei", **options) as elsewhere,
        connected(second.url, "tao", **options) as stranger,
    ):
        asked = await asker.session.call_tool("paint", {"thing": "door"}, allow_input_required=True)
        assert list(asked.input_requests) == ["server_approve"]

        def answer(client, thing, colour="red"):
            answers = {"server_approve": types.ElicitResult(action="accept", content={"colour": colour})}
            return client.session.call_tool(
                "paint", {"thing": thing}, input_responses=answers, request_state=asked.request_state
            )

        for client, thing in [(stranger, "door"), (elsewhere, "wall")]:
            with pytest.raises(MCPError, match="no question"):
                await answer(client, thing)
        assert (await answer(elsewhere, "door")).content[0].text == "a red door"
        for client in (asker, elsewhere):
            assert (await answer(client, "door", "blue")).content[0].text == "a red door"
    assert [each["status"] for each in await calls(first, tool="paint")] == ["ok"]


async def test_what_a_server_leaves_behind_of_one_persons_call_reaches_no_other(depots):
    api = await depots.gateway(depots.entry("old"))
    overheard = []
    has_begun = asyncio.Event()

    async def log(params):
        overheard.append(params.data)

    async def begin(*_):
        has_begun.set()

    options = {"mode": "legacy", "elicitation_callback": choosing("red", overheard), "logging_callback": log}
    async with connected(api.url, "tao", **options) as tao, connected(api.url, "mei", mode="legacy") as mei:
        counting = asyncio.create_task(tao.call_tool("count", {"to": 30, "pause": 0.1}, progress_callback=begin))
        await has_begun.wait()
        await mei.call_tool("ask_and_leave", {"log_after": 2.5})
        assert not (await counting).is_error
    assert overheard == []


async def test_a_stdio_clients_first_listing_waits_for_a_slow_server(depots, tmp_path):
    entry = depots.entry()
    entry["mcp"]["command"] = ["sh", "-c", 'sleep 3; exec "$@"', "sh", *entry["mcp"]["command"]]
    words = ["-m", "agent_reach", "mcp", "-c", str(write_config(tmp_path, [entry])), "--user", "mei"]
    async with Client(stdio_client(StdioServerParameters(command=sys.executable, args=words))) as client:
        assert "count" in [each.name for each in (await client.list_tools()).tools]


async def test_a_write_that_is_cancelled_before_its_turn_was_not_sent(depots):
    api = await depots.gateway(depots.entry("old", overrides={"paint": {"gate": "none"}}))
    is_asked = asyncio.Event()
    may_answer = asyncio.Event()

    async def hesitate(context, params):
        is_asked.set()
        await may_answer.wait()
        return await choosing("red", [])(context, params)

    async def statuses():
        return [each["status"] for each in await calls(api, user="tao")]

    async def has_ended():
        return await statuses() != ["running"]

    async with (
        connected(api.url, "mei", mode="legacy", elicitation_callback=hesitate) as mei,
        connected(api.url, "tao", mode="legacy") as tao,
    ):
        first = asyncio.create_task(mei.call_tool("paint", {"thing": "door"}))
        await is_asked.wait()
        second = asyncio.create_task(tao.call_tool("paint", {"thing": "wall"}))
        await soon(statuses)
        second.cancel()
        await soon(has_ended)
        may_answer.set()
        await first
    [cancelled] = await calls(api, user="tao")
    assert (cancelled["status"], "Nothing was sent" in cancelled["summary"]) == ("error", True)


async def test_a_write_is_confirmed_after_its_roots_are_known_and_is_not_sent_without_them(depots):
    api = await depots.gateway(depots.entry("old", roots=True))
    asked = []

    async def give(_):
        return types.ListRootsResult(roots=[])

    async def withhold(_):
        return types.ErrorData(code=types.INTERNAL_ERROR, message="no")

    options = {"elicitation_callback": choosing("red", asked)}
    async with connected(api.url, "mei", list_roots_callback=give, **options) as client:
        assert (await client.call_tool("paint", {"thing": "door"})).content[0].text == "a red door"
    async with connected(api.url, "mei", mode="legacy", list_roots_callback=withhold, **options) as client:
        assert "roots are. Nothing was sent" in (await client.call_tool("paint", {"thing": "wall"})).content[0].text
    assert len(asked) == 2


async def test_a_client_that_reads_nothing_is_owed_only_a_few_large_notifications(depots):
    api = await depots.gateway(depots.entry())
    mei = api.client("mei")
    params = {"name": "count", "arguments": {"to": 200}, "_meta": {"progressToken": "t" * 500_000}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    async with mei.stream("POST", "/mcp", json=request, headers=await open_session(mei)) as stream:
        await soon(lambda: calls(api, tool="count", status="ok"))
        said = await stream.aread()
    assert len(said) < 50_000_000
    assert b"counted" in said
