"""The sessions of the revisions before 2026-07-28, as they are on the wire."""

import asyncio
import json
import subprocess
import sys

from agent_reach.core.caller import Agent, Caller, User
from agent_reach.doors.mcp.context import Outlet
from agent_reach.doors.mcp.sessions import HttpSession, SessionTable
from support.mcp_clients import open_session
from support.people import write_config
from support.upstream import Answer
from support.waiting import soon

MEI = Caller(User(name="mei"))
BOT = Agent(name="bot")
PING = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
CANCEL = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
YES = {"action": "accept", "content": {"approve": True}}


def calling(name):
    return {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": name, "_meta": {"progressToken": 7}}}


async def messages_in(stream):
    async for line in stream.aiter_lines():
        if line.startswith("data: "):
            yield json.loads(line.removeprefix("data: "))


async def statuses(api):
    return [each["status"] for each in (await api.client("ada").get("/v1/calls")).json()["calls"]]


async def test_a_session_serves_only_the_caller_that_opened_it_and_only_until_it_is_ended(open_api):
    api = await open_api()
    mei = api.client("mei")
    session = await open_session(mei)
    for other in (api.client("tao"), api.client("bot", "mei")):
        for method in ("POST", "GET", "DELETE"):
            assert (await other.request(method, "/mcp", json=PING, headers=session)).status_code == 404
    assert (await mei.post("/mcp", json=PING, headers=session)).json()["result"] == {}
    assert (await mei.post("/mcp", json=PING, headers={"Accept": session["Accept"]})).status_code == 400
    assert (await mei.post("/mcp", json=PING, headers=session | {"Accept": "application/json"})).status_code == 406
    async with mei.stream("GET", "/mcp", headers=session) as notices:
        assert (await mei.get("/mcp", headers=session)).status_code == 409
        assert (await mei.delete("/mcp", headers=session)).status_code == 200
        assert [each async for each in messages_in(notices)] == []
    assert (await mei.post("/mcp", json=PING, headers=session)).status_code == 404


async def test_a_stream_of_notices_can_be_opened_again_after_a_hangup(open_api):
    mei = (await open_api()).client("mei")
    session = await open_session(mei)

    async def opens():
        async with mei.stream("GET", "/mcp", headers=session) as notices:
            return notices.status_code == 200

    assert await opens()
    await soon(opens)


async def test_a_question_takes_its_answer_only_from_its_own_session(upstream, open_api):
    mei = (await open_api(upstream.write("pay"))).client("mei")
    session = await open_session(mei, elicitation={})
    other = await open_session(mei, elicitation={})
    async with mei.stream("POST", "/mcp", json=calling("pay"), headers=session) as stream:
        messages = messages_in(stream)
        answer = {"jsonrpc": "2.0", "id": (await anext(messages))["id"]}
        await mei.post("/mcp", json=answer | {"result": {"action": "decline"}}, headers=other)
        await mei.post("/mcp", json=answer | {"result": YES}, headers=session)
        [reply] = [each async for each in messages]
    assert reply["result"]["_meta"]["agent-reach/call"]["status"] == "ok"


async def test_a_cancel_withdraws_the_question_and_a_late_yes_runs_nothing(upstream, open_api):
    api = await open_api(upstream.write("pay"))
    mei = api.client("mei")
    session = await open_session(mei, elicitation={})
    async with mei.stream("POST", "/mcp", json=calling("pay"), headers=session) as stream:
        messages = messages_in(stream)
        question = await anext(messages)
        await mei.post("/mcp", json=CANCEL, headers=session)
        await mei.post("/mcp", json={"jsonrpc": "2.0", "id": question["id"], "result": YES}, headers=session)
        withdrawn, reply = [each async for each in messages]
    assert (withdrawn["params"], reply["error"]["code"]) == ({"requestId": question["id"]}, -32800)
    assert (await statuses(api), upstream.received) == (["pending"], [])


async def test_a_cancelled_read_is_still_recorded(upstream, open_api):
    api = await open_api(upstream.tool("slow", Answer({"n": 1}, after=0.5)))
    mei = api.client("mei")
    session = await open_session(mei)
    call = asyncio.create_task(mei.post("/mcp", json=calling("slow"), headers=session))
    await soon(lambda: upstream.received)
    await mei.post("/mcp", json=CANCEL, headers=session)
    assert (await call).json()["id"] == 7
    assert await soon(lambda: statuses(api)) == ["ok"]


async def test_a_session_expires_only_while_it_is_idle():
    table = SessionTable(idle_s=0.02)
    listening = HttpSession(MEI)
    listening.outlet = Outlet()
    idle = HttpSession(MEI)
    assert table.add(listening)
    assert table.add(idle)
    await soon(lambda: idle.has_ended)
    assert (table.find(MEI, idle.id), table.find(MEI, listening.id)) == (None, listening)
    table.remove(listening)


async def test_a_caller_who_holds_every_session_keeps_nobody_else_out():
    table = SessionTable(limit=3)
    held = [HttpSession(Caller(None, BOT)) for _ in range(4)]
    assert all(map(table.add, held))
    assert [each.has_ended for each in held] == [True, False, False, False]
    for each in held:
        each.outlet = Outlet()
    assert not table.add(HttpSession(Caller(None, BOT)))
    assert table.add(HttpSession(MEI))


async def test_an_agent_gains_no_sessions_by_naming_more_users():
    table = SessionTable(limit=200)
    own = [HttpSession(MEI) for _ in range(2)]
    named = [HttpSession(Caller(User(name=f"user{number}"), BOT)) for number in range(400)]
    assert all(map(table.add, own + named))
    assert [each.has_ended for each in (*own, named[0], named[-1])] == [False, False, True, False]


def test_on_stdio_every_request_before_the_end_of_input_is_answered_without_the_sdk(upstream, tmp_path):
    config = write_config(tmp_path, [upstream.tool("stock", {"n": 1})])
    params = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    hello = {"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params}
    messages = [calling("stock") | {"id": "early"}, hello, {"id": "bad", "method": "ping"}, calling("stock")]
    command = [sys.executable, "-X", "importtime", "-m", "agent_reach", "mcp", "--config", config, "--agent", "bot"]
    lines = "\n".join(["", "{", *map(json.dumps, messages)])
    done = subprocess.run(command, input=lines, capture_output=True, encoding="utf-8", check=True)
    replies = {each["id"]: each for each in map(json.loads, done.stdout.splitlines())}
    assert [replies[each]["error"]["code"] for each in (None, "early", "bad")] == [-32700, -32602, -32600]
    assert replies["hello"]["result"]["protocolVersion"] == "2024-11-05"
    assert replies[7]["result"]["content"][0]["text"] == "n: 1"
    assert "mcp_types" not in done.stderr
