"""How messages travel: streams that break and resume, redirects, cookies, and lines that are no messages."""

import asyncio
import json
import runpy
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from agent_reach import Reach
from agent_reach.channels.mcp.event_parser import EventParser
from support.people import write_config
from support.upstream import HANG_UP, Answer
from support.waiting import soon

RAW = Path(__file__).with_name("mcp_raw.py")
answer = runpy.run_path(str(RAW))["answer"]
UNGATED = {"pay": {"gate": "none", "timeout": 60}}
PAID = '"result": {"content": [{"type": "text", "text": "paid"}]}'


def events(*lines):
    return Answer("".join(f"{line}\n\n" for line in lines).encode(), headers={"Content-Type": "text/event-stream"})


def calls(upstream):
    return [each for each in upstream.got("mcp") if b"tools/call" in each.body]


@pytest.fixture
def source(open_reach, upstream):
    """A server with sessions. `on_call` is given a call's answer as text, and `on_resume` that of the last call."""

    def start(on_call=None, on_resume=None, on_listen=None, path="/mcp", **headers):
        def serve(request):
            if on_listen and request.method == "GET":
                return on_listen(request)
            if "Last-Event-ID" in request.headers:
                return on_resume(answer(calls(upstream)[-1].body.decode()))
            if request.method != "POST":
                return Answer({}, 405)
            text = answer(request.body.decode()) if "method" in request.json else None
            if on_call and request.json.get("method") == "tools/call":
                return on_call(text)
            return Answer(text.encode(), headers={"Mcp-Session-Id": "s", **headers}) if text else Answer(b"", 202)

        upstream.answer("mcp", serve)
        return open_reach({"mcp": {"url": upstream.url + path}, "overrides": UNGATED})

    return start


async def test_a_stream_that_ends_early_is_resumed_and_the_call_is_not_sent_again(source, upstream):
    resumed = iter([lambda _: events("id: 2\ndata:"), lambda _: HANG_UP, lambda text: events(f"data: {text}")])
    reach = await source(lambda _: events("id: 1\nretry: 1\ndata:"), lambda text: next(resumed)(text))
    assert (await reach.call("pay", {"say": PAID})).output == "paid"
    places = [each.headers["Last-Event-ID"] for each in upstream.received if "Last-Event-ID" in each.headers]
    assert (places, len(calls(upstream))) == (["1", "2", "2"], 1)


async def test_another_calls_answer_on_a_resumed_stream_is_passed_over(source):
    others = [
        {"jsonrpc": "2.0", "id": 7391, "result": {"content": [{"type": "text", "text": "not yours"}]}},
        {"jsonrpc": "2.0", "id": 7392, "error": {"code": -32601, "message": "not yours"}},
    ]
    replayed = [f"data: {json.dumps(each)}" for each in others]
    reach = await source(lambda _: events("id: 1\nretry: 1\ndata:"), lambda text: events(*replayed, f"data: {text}"))
    assert (await reach.call("pay", {"say": PAID})).output == "paid"


@pytest.mark.parametrize("status", [404, 405, 500])
async def test_a_write_whose_stream_cannot_be_resumed_is_unknown(source, upstream, status):
    reach = await source(lambda _: events("id: 1\nretry: 1\ndata:"), lambda _: Answer({}, status))
    assert ((await reach.call("pay")).status, len(calls(upstream))) == ("unknown", 1)


async def test_what_does_not_answer_a_write_leaves_it_unknown(source, upstream):
    answers = [
        events(": nothing"),
        events("data: {"),
        Answer({"jsonrpc": "2.0", "id": 7391, "result": {}}),
        Answer({"jsonrpc": "2.0", "method": "notifications/progress"}),
        Answer([]),
        Answer(b"[" * 5000),
        HANG_UP,
    ]
    reach = await source(lambda _: answers[len(calls(upstream)) - 1])
    assert {(await reach.call("pay", {"n": n})).status for n in range(len(answers))} == {"unknown"}
    assert len(calls(upstream)) == len(answers)


async def test_a_servers_own_requests_are_answered(source, upstream):
    asked = [f"data: {json.dumps({'jsonrpc': '2.0', 'id': name, 'method': name})}" for name in ("ping", "odd")]
    reach = await source(lambda text: events(*asked, f"data: {text}"))
    assert (await reach.call("pay")).status == "ok"

    def answers():
        return {each.json["id"]: each.json for each in upstream.received if each.body and "method" not in each.json}

    await soon(lambda: len(answers()) == 2)
    assert (answers()["ping"]["result"], answers()["odd"]["error"]["code"]) == ({}, -32601)


async def test_a_shared_stream_that_cannot_be_resumed_is_opened_afresh(source, upstream):
    streams = iter([events("id: 1\nretry: 1\ndata:"), events('data: {"jsonrpc": "2.0", "id": "p", "method": "ping"}')])

    def listen(request):
        return Answer({}, 400) if "Last-Event-ID" in request.headers else next(streams, Answer({}, 405))

    await source(on_listen=listen)
    await soon(lambda: [each for each in upstream.received if each.body and each.json.get("id") == "p"], 15)


async def test_a_question_that_is_withdrawn_at_once_is_forgotten(source, upstream):
    question = {"jsonrpc": "2.0", "id": "q", "method": "roots/list"}
    withdrawal = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "q"}}
    rounds = iter([(question, withdrawal), (question,)])
    reach = await source(lambda text: events(*(f"data: {json.dumps(each)}" for each in next(rounds)), f"data: {text}"))
    await reach.call("pay", {"n": 1})
    await reach.call("pay", {"n": 2})
    await soon(lambda: [each for each in upstream.received if each.body and each.json.get("id") == "q"])


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")
async def test_a_server_that_exits_leaves_no_child_behind(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        helper = [sys.executable, "-c", f"import socket; socket.create_connection({listener.getsockname()}).recv(1)"]
        script = f"{shlex.join(helper)} >&2 & exec {shlex.join([sys.executable, str(RAW)])}"
        async with Reach.from_config(write_config(tmp_path, [{"mcp": {"command": ["sh", "-c", script]}}])):
            held, _ = await asyncio.to_thread(listener.accept)
        with held:
            held.settimeout(30)
            assert held.recv(1) == b""


async def test_a_redirect_within_the_origin_is_followed_and_cookies_go_back(source, upstream):
    upstream.answer("old", Answer(b"", 307, {"Location": "/mcp"}))
    reach = await source(path="/old?sig=a%2Fb", **{"Set-Cookie": "node=7; Path=/"})
    assert (await reach.call("pay")).status == "ok"
    assert [each.headers["Cookie"] for each in calls(upstream)] == ["node=7"]
    assert {each.target for each in upstream.got("old")} == {"/old?sig=a%2Fb"}


async def test_a_line_that_cannot_be_used_fails_only_its_own_call(open_reach):
    reach = await open_reach({"mcp": {"command": [sys.executable, str(RAW)]}, "overrides": UNGATED})
    for said, status in [
        ('"result": {"structuredContent": {"text": "\\ud800"}}', "unknown"),
        (f'"result": {{"structuredContent": {"[" * 300}{"]" * 300}}}', "unknown"),
        ('"result": 7', "unknown"),
        ('"result": {"structuredContent": {"left": NaN}}', "ok"),
        (PAID, "ok"),
    ]:
        assert (await reach.call("pay", {"say": said})).status == status, said


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_events_are_the_same_however_their_bytes_are_cut(end, size):
    lines = ["\ufeffdata: 货", "", ": note", "id: 4", "data:a", "data:  b", "", "event: odd", "data: c", "", "id: 5"]
    text = "".join(line + end for line in lines).encode()
    stream = EventParser()
    found = [data for at in range(0, len(text), size) for data in stream.feed(text[at : at + size])]
    assert (found, stream.last_id) == (["货".encode(), b"a\n b"], b"4")


def test_speaking_to_a_source_does_not_load_the_sdk():
    program = "import sys, agent_reach.channels.mcp.pool; sys.exit('mcp' in sys.modules or 'mcp_types' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize("form", ["structured", "text"])
async def test_a_very_long_result_arrives_whole(source, form):
    data = {"rows": [{"id": n, "note": "x" * 1000} for n in range(4500)]}
    result = {"content": [{"type": "text", "text": json.dumps(data) if form == "text" else "All rows"}]}
    result |= {"structuredContent": data} if form == "structured" else {}
    reach = await source(lambda text: events(f"data: {json.dumps({**json.loads(text), 'result': result})}"))
    action = await reach.call("pay")
    assert action.status == "ok" and "4500" in action.summary.replace(",", "")
    assert (await reach.raw(action.action_id, query="rows[4499].id")) == 4499
