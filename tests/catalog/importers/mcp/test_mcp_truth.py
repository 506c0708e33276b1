"""What a server's answers prove, the digits that pass, and what reaches the log."""

import gzip
import json
import logging
import re
import runpy
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from support.upstream import Answer
from support.waiting import soon

RAW = Path(__file__).with_name("mcp_raw.py")
answer = runpy.run_path(str(RAW))["answer"]
AMOUNT = Decimal("1234567890.123456789012")
UNGATED = {"pay": {"gate": "none", "timeout": 60}, "look": {"timeout": 60}}
NO_EFFECT = "It did not take effect."
PARTLY = "may have been done"
FORMS = {
    "json": lambda text: Answer(text.encode()),
    "gzip": lambda text: Answer(gzip.compress(text.encode()), headers={"Content-Encoding": "gzip"}),
    "events": lambda text: Answer(
        f"id: 1.00000000000000000001\r\ndata: {text}\r\n\r\n".encode(), headers={"Content-Type": "text/event-stream"}
    ),
}


@pytest.fixture
def source(open_reach, upstream):
    """`source(form, on_call)` opens the library on the raw server. `on_call` may replace its HTTP answer to a call."""

    def start(form="stdio", on_call=None, **keys):
        def serve(request):
            if request.method != "POST":
                return Answer({}, 405)
            text = answer(request.body.decode())
            reply = FORMS[form](text) if text else Answer(b"", 202)
            return on_call(reply) if on_call and request.json["method"] == "tools/call" else reply

        upstream.answer("mcp", serve)
        address = {"command": [sys.executable, str(RAW)]} if form == "stdio" else {"url": f"{upstream.url}/mcp"}
        return open_reach({"mcp": address, "overrides": UNGATED}, **keys)

    return start


async def test_a_tool_that_is_both_read_only_and_destructive_is_a_write(source):
    reach = await source("json")
    assert [(await reach.call(name)).status for name in ("look", "tidy")] == ["ok", "pending"]


async def test_only_a_failure_that_proves_it_says_that_nothing_took_effect(source):
    reach = await source()
    for said, words in [
        ('"result": {"isError": true, "content": []}', PARTLY),
        ('"result": {"resultType": "input_required", "requestState": "s"}', PARTLY),
        ('"error": {"code": -32050, "message": "step 2 failed"}', PARTLY),
        ('"error": {"code": -32602, "message": "the output is not valid"}', PARTLY),
        ('"error": {"code": -32601, "message": "no such method"}', NO_EFFECT),
    ]:
        action = await reach.call("pay", {"say": said})
        assert action.status == "error" and words in action.summary, said
    assert PARTLY not in (await reach.call("look", {"say": '"result": {"isError": true}'})).summary


@pytest.mark.parametrize(
    ("status", "code", "words"), [(400, -32602, PARTLY), (400, -32000, NO_EFFECT), (403, 1, NO_EFFECT)]
)
async def test_a_4xx_is_a_refusal_unless_a_running_tool_can_cause_it(source, status, code, words):
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": "no"}}
    action = await (await source("json", lambda _: Answer(error, status))).call("pay")
    assert action.status == "error" and words in action.summary


async def test_a_secret_field_is_masked_in_json_beside_a_block_of_prose(source):
    blocks = [{"type": "text", "text": text} for text in ("Here it is", '{"api_key": "k3Qz81-canary"}')]
    action = await (await source()).call("look", {"say": f'"result": {json.dumps({"content": blocks})}'})
    assert action.output == 'Here it is\n{"api_key": "***"}'


async def test_a_sign_in_page_is_no_result(source):
    page = Answer(b"<html><input type=password></html>", headers={"Content-Type": "text/html"})
    assert (await (await source("json", lambda _: page)).call("pay")).status == "unknown"


@pytest.mark.parametrize("form", ["stdio", *FORMS])
async def test_decimals_keep_every_digit_both_ways(source, form):
    reach = await source(form)
    args = {"amount": AMOUNT, "more": [{"n": -AMOUNT}, 0.1, 2**70, None, [], f'货 \\"{AMOUNT}']}
    assert (await reach.call("pay", args)).output["params"]["arguments"] == args
    in_text = json.dumps({"content": [{"type": "text", "text": f'{{"left": {AMOUNT}}}'}]})
    assert (await reach.call("look", {"say": f'"result": {in_text}'})).output == {"left": AMOUNT}
    too_small = await reach.call("look", {"say": '"result": {"structuredContent": {"left": 1e-999}}'})
    assert too_small.status == "error"
    schema = next(tool["inputSchema"] for tool in reach.tools() if tool["name"] == "pay")
    assert schema["properties"]["amount"]["maximum"] == Decimal("99999999999999999999.99")


async def test_the_official_server_is_given_a_number_and_its_text_keeps_its_digits(open_reach):
    command = [sys.executable, str(RAW.with_name("mcp_shop.py"))]
    reach = await open_reach({"mcp": {"command": command}, "overrides": {"double": {"timeout": 60}}})
    await soon(lambda: "double" in [tool["name"] for tool in reach.tools()])
    assert str(AMOUNT * 2) in (await reach.call("double", {"amount": str(AMOUNT)})).summary
    assert "2469135780.246913" in (await reach.call("double", {"amount": AMOUNT})).summary  # it rounds what it reads


@pytest.mark.parametrize("pause", ["120", "Mon, 05 Jan 2099 10:02:00 GMT"])
@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_passed_on(source, status, pause):
    reach = await source("json", lambda _: Answer({}, status, {"Retry-After": pause}), retry={"max_attempts": 1})
    assert re.search(r"Try again in \d{3,} s", (await reach.call("look")).summary)


async def test_a_long_header_does_not_make_a_write_unknown(source):
    reach = await source("json", lambda reply: Answer(reply.body, headers={"Content-Security-Policy": "x" * 90_000}))
    assert (await reach.call("pay")).status == "ok"


@pytest.mark.parametrize("form", ["stdio", "events"])
async def test_no_argument_reaches_the_log(source, caplog, form):
    caplog.set_level(logging.DEBUG)
    reach = await source(form)
    if form == "stdio":
        await soon(lambda: "raw server starting" in caplog.text)
    assert (await reach.call("pay", {"chatty": "7 Canary Lane"})).status == "ok"
    if form == "stdio":
        await soon(lambda: "the rest of its stderr" in caplog.text)
    else:
        await reach.call("pay", {"say": "7 Canary Lane"})
    assert ("a line of its stdout is left out" in caplog.text) == (form == "stdio") and "Canary" not in caplog.text
