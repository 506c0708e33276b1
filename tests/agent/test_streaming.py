"""A chat as events: from the library, over REST and at the terminal."""

import asyncio
import json
import threading
from contextlib import aclosing

import pytest
from typer.testing import CliRunner

from agent_reach import BadRequest
from agent_reach.cli import app
from support.model import KEY, Model, call, calls
from support.model_streams import chunk
from support.people import write_config
from support.upstream import Answer
from support.waiting import soon


async def events(response):
    name = None
    async for line in response.aiter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


async def test_words_and_statuses_come_in_order_and_the_chat_last(talk, upstream, protocol):
    turns = [calls(("stock", {}), text="\nOne moment. "), f" 库存有 42 件, by {KEY}.\n"]
    reach, _ = await talk(turns, upstream.tool("stock", Answer({}, 503), {"left": 42}), protocol=protocol)
    *before, (last, chat) = [event async for event in reach.chat_stream("stock")]
    told = "".join(data if name == "text" else f"[{data.status}]" for name, data in before)
    assert told == "One moment. [running][ok]库存有 42 件, by ***." and len(before) > 6
    assert (last, chat.reply) == ("end", "库存有 42 件, by ***.")
    assert {data.action_id for name, data in before if name == "call"} == {chat.calls[0].action_id}


async def test_a_quick_call_is_told_of_before_a_slow_one_ends(talk, upstream):
    held = threading.Event()
    tools = [upstream.tool("slow", Answer({}, after=held)), upstream.tool("quick"), upstream.write("pay")]
    reach, _ = await talk([calls(("slow", {}), ("quick", {}), ("pay", {}))], *tools)
    seen = []
    async for name, data in reach.chat_stream("go"):
        seen += [(data.tool, data.status)] if name == "call" else []
        if {("quick", "ok"), ("pay", "pending")} <= {*seen}:
            held.set()
    assert seen[-1] == ("slow", "ok") and ("pay", "running") not in seen and data.status == "pending"


async def test_a_server_that_does_not_stream_is_heard_all_the_same(talk):
    reach, _ = await talk([Answer({"choices": [{"message": {"content": "Whole."}}]})])
    assert [data async for name, data in reach.chat_stream("hello") if name == "text"] == ["Whole."]


async def test_a_message_that_cannot_be_taken_is_refused_before_any_event(talk, open_api, upstream):
    reach, model = await talk(["ok"])
    with pytest.raises(BadRequest):
        reach.chat_stream(" ")
    mei = (await open_api(model=model.settings())).client("mei")
    assert (await mei.post("/v1/chat", json={"message": "", "stream": True})).status_code == 400


async def test_words_arrive_while_the_model_speaks_and_a_hang_up_stops_it(open_api):
    hung_up = asyncio.Event()

    async def speak(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        writer.write(f"data: {json.dumps(chunk({'content': 'So far' + chr(0x2028) + 'so good '}))}\n\n".encode())
        await reader.read()
        hung_up.set()
        writer.close()

    async with await asyncio.start_server(speak, "127.0.0.1", 0) as server:
        model = {"base_url": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "name": "m"}
        mei = (await open_api(model=model)).client("mei")
        async with (
            mei.stream("POST", "/v1/chat", json={"message": "hello", "stream": True}) as response,
            aclosing(events(response)) as heard,
        ):
            assert await anext(heard) == ("text", {"delta": "So far\u2028so good"})
        await soon(hung_up.is_set)


async def test_a_caller_who_hangs_up_abandons_no_write_and_the_session_knows(open_api, upstream):
    held = threading.Event()
    model = Model(upstream, call("pay"), "ok")
    pay = upstream.write("pay", Answer({"receipt": "R77"}, after=held), gate="none")
    mei = (await open_api(pay, model=model.settings())).client("mei")
    async with (
        mei.stream("POST", "/v1/chat", json={"message": "pay", "stream": True}) as response,
        aclosing(events(response)) as heard,
    ):
        _, running = await anext(heard)
    held.set()
    async with mei.stream("POST", "/v1/chat", json={"message": "and?", "stream": True}) as response:
        *_, (name, end) = [each async for each in events(response)]
    assert (name, end.keys()) == ("end", {"reply", "status", "trace_id", "calls", "warnings"})
    assert "R77" in model.turns[-1].text and len(upstream.got("pay")) == 1
    assert (await mei.get(f"/v1/calls/{running['action_id']}")).json()["status"] == "ok"


def test_the_terminal_shows_them_as_text(tmp_path, upstream):
    model = Model(upstream, calls(("stock", {}), text="Looking."), "There are\x1b[2J 42.")
    config = write_config(tmp_path, [upstream.tool("stock")], model=model.settings())
    lines = CliRunner().invoke(app, ["chat", "stock", "-c", str(config)], catch_exceptions=False).stdout.splitlines()
    assert [line.partition("  act_")[0] for line in lines] == [
        "Looking.",
        "  running  stock",
        "  ok  stock",
        "There are\\u001b[2J 42.",
    ]
