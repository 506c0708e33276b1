import threading
from decimal import Decimal

import pytest
from anthropic.types import Message
from google.genai import types as gemini
from openai.types.chat import ChatCompletion
from openai.types.responses import FunctionTool, Response

from agent_reach import BadRequest
from support.upstream import schema

LONG = Decimal("1234567890.123456789012")


def asks(*calls):
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": args}}
        for n, (name, args) in enumerate(calls)
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}


async def test_calls_run_side_by_side_and_one_failure_spoils_no_other(upstream, open_api):
    together = threading.Barrier(2)
    tool = upstream.tool("stock", lambda _: {"met": together.wait(8) >= 0}, args=schema(sku="string"))
    message = asks(("stock", '{"sku": 1}'), ("stock", '{"sku": "'), (None, "{}"), ("stock", "{'sku': '2'}"))
    client = (await open_api(tool)).client("bot", "mei")
    done = (await client.post("/v1/dispatch", json={"format": "openai", "message": message})).json()
    assert [call["status"] for call in done["calls"]] == ["ok", "param_error", "unknown_tool", "ok"]
    assert [each["tool_call_id"] for each in done["messages"]] == ["c0", "c1", "c2", "c3"]
    assert len({call["trace_id"] for call in done["calls"]}) == 1


async def test_sound_json_text_is_no_repair(upstream, open_reach):
    reach = await open_reach(upstream.tool("stock", args=schema(sku="string")))
    done = await reach.dispatch("openai", asks(("stock", '{"sku": "1"}'), ("stock", "{'sku': '1'}")))
    assert [(call.status, len(call.repairs)) for call in done.calls] == [("ok", 0), ("ok", 1)]


async def test_an_id_that_was_seen_in_the_session_writes_nothing_again(upstream, open_reach):
    reach = await open_reach(upstream.write("pay", gate="none"))
    flags = [(await reach.dispatch("openai", asks(("pay", "{}")), session=name)).calls[0].flags for name in "aab"]
    assert flags == [[], ["replayed"], []] and len(upstream.got("pay")) == 2


async def test_the_sdks_own_objects_are_taken_and_given(upstream, open_reach):
    reach = await open_reach(upstream.tool("stock", {"left": 3}))
    blocks = [{"type": "text", "text": "One moment."}, {"type": "tool_use", "id": "u", "name": "zzz", "input": {}}]
    usage = {"input_tokens": 1, "output_tokens": 1}
    claude = Message(id="m", type="message", role="assistant", model="m", content=blocks, usage=usage)
    ((result,),) = [each["content"] for each in (await reach.dispatch("anthropic", claude)).messages]
    assert (result["tool_use_id"], result["is_error"]) == ("u", True)
    content = gemini.Content(role="model", parts=[gemini.Part(function_call={"id": "g", "name": "stock", "args": {}})])
    response = gemini.Content(**(await reach.dispatch("gemini", content)).messages[0]).parts[0].function_response
    assert (response.id, response.name, response.response) == ("g", "stock", {"output": "left: 3"})


async def test_a_message_without_calls_gives_nothing(open_reach):
    assert (await (await open_reach()).dispatch("anthropic", {"role": "assistant", "content": "Hello"})).messages == []


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("gemini", asks(("a", "{}"))),
        ("openai", {"choices": []}),
        ("responses", {"choices": [{"message": asks(("a", "{}"))}]}),
        ("responses", {"type": "function_call", "name": "a"}),
        ("openai", {"tool_calls": 3}),
        ("openai", asks(*[("a", "")] * 129)),
    ],
)
async def test_a_malformed_message_is_refused_whole(open_reach, form, message):
    with pytest.raises(BadRequest):
        await (await open_reach()).dispatch(form, message)


async def test_reach_search_and_reach_call_keep_the_tools_own_gate_and_rights(upstream, open_reach):
    reach = await open_reach(upstream.write("pay_supplier", args=schema(yuan="integer")))
    found = await reach.call("reach_search", {"query": "pay a supplier"}, user="mei")
    assert "pay_supplier" in found.summary and "yuan" in found.summary
    assert (await reach.call("reach_search", {"query": "pay a supplier"}, user="gus")).output == {
        "match": False,
        "tools": [],
    }
    through = {"tool": "pay_supplier", "args": '{"yuan": "5"}'}
    assert [(await reach.call("reach_call", through, user=who)).status for who in ("mei", "gus")] == [
        "pending",
        "denied",
    ]
    for bad in [{}, {"tool": "reach_call", "args": through}]:
        assert (await reach.call("reach_call", bad)).status == "param_error"
    assert not upstream.received


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("openai", asks(("pay", f'{{"amount": {LONG}}}'))),
        ("openai", asks(("pay", f"{{amount: {LONG},}}"))),
        ("anthropic", {"content": [{"type": "tool_use", "id": "u", "name": "pay", "input": {"amount": LONG}}]}),
        ("gemini", {"parts": [{"functionCall": {"name": "pay", "args": {"amount": LONG}}}]}),
    ],
)
async def test_a_decimal_keeps_every_digit_in_each_form(upstream, open_reach, form, message):
    reach = await open_reach(upstream.write("pay", args=schema(amount="number"), gate="none"))
    await reach.dispatch(form, message)
    assert [each.body for each in upstream.received] == [f'{{"amount":{LONG}}}'.encode()]


async def test_another_write_under_a_seen_id_is_sent_once_even_after_the_first_has_failed(upstream, open_reach, store):
    reach = await open_reach(
        upstream.write("pay", args=schema(n="integer"), approve_when="args.n == `1`", gate="none"), store=store
    )

    async def pay(n):
        return (await reach.dispatch("openai", asks(("pay", f'{{"n": {n}}}')), session="s")).calls[0]

    first = await pay(1)
    assert [(await pay(n)).flags for n in (2, "2.0", 3)] == [[], ["replayed"], []]
    await reach.decide(first.action_id, approve=False)
    assert [(await pay(n)).status for n in (1, 2)] == ["rejected", "ok"]
    assert [each.json["n"] for each in upstream.got("pay")] == [2, 3]


def whole_reply(form, reason):
    """The vendor's own object for a reply with one call of `pay`, which ended for that reason or else as it should."""
    if form == "gemini":
        content = gemini.Content(parts=[gemini.Part(function_call={"name": "pay", "args": {}})])
        return gemini.GenerateContentResponse(candidates=[{"content": content, "finish_reason": reason or "STOP"}])
    if form == "anthropic":
        return {
            "content": [{"type": "tool_use", "id": "u", "name": "pay", "input": {}}],
            "stop_reason": reason or "tool_use",
        }
    if form == "openai":
        choice = {"index": 0, "message": asks(("pay", "{}")), "finish_reason": reason or "tool_calls"}
        return ChatCompletion(id="c", object="chat.completion", created=1, model="m", choices=[choice])
    item = {"type": "function_call", "call_id": "c0", "name": "pay", "arguments": "{}"}
    ending = {"status": "incomplete", "incomplete_details": {"reason": reason}} if reason else {"status": "completed"}
    return Response.construct(output=[item], **ending)


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ("openai", "length"),
        ("openai", "content_filter"),
        ("responses", "max_output_tokens"),
        ("responses", "max_messages"),
        ("anthropic", "refusal"),
        ("anthropic", "pause_turn"),
        ("gemini", "MAX_TOKENS"),
        ("gemini", "MALFORMED_FUNCTION_CALL"),
    ],
)
async def test_a_call_of_a_reply_that_is_not_whole_is_answered_and_not_run(upstream, open_reach, form, reason):
    reach = await open_reach(upstream.write("pay", gate="none"))
    done = await reach.dispatch(form, whole_reply(form, reason), session="s")
    assert done.calls[0].error["code"] == "cut_off" and reason.lower() in str(done.messages) and not upstream.received
    assert (await reach.dispatch(form, whole_reply(form, None), session="s")).calls[0].status == "ok"


@pytest.mark.parametrize(
    ("form", "reply"),
    [
        ("openai", {"choices": [{"message": asks(("pay", "{}")), "error": {"message": "lost"}}]}),
        (
            "openai",
            {"message": asks(("pay", "{}")), "finish_reason": "tool_calls", "native_finish_reason": "max_tokens"},
        ),
        ("responses", {"output": [{"type": "function_call", "name": "pay"}], "error": {"message": "lost"}}),
        ("openai", {"choices": [{"message": asks(("pay", "{}")), "finish_reason": None}]}),
        ("anthropic", {**whole_reply("anthropic", None), "stop_reason": None}),
    ],
)
async def test_nor_is_one_of_a_reply_that_failed(upstream, open_reach, form, reply):
    reach = await open_reach(upstream.write("pay", gate="none"))
    assert (await reach.dispatch(form, reply)).calls[0].error["code"] == "cut_off" and not upstream.received


async def test_the_responses_format_leaves_optional_arguments_optional(upstream, open_reach):
    reach = await open_reach(upstream.write("pay", {"paid": 1}, gate="none"))
    (listed,) = [FunctionTool(**each) for each in reach.tools("responses") if each["name"] == "pay"]
    done = await reach.dispatch("responses", whole_reply("responses", None))
    assert listed.strict is False
    assert done.messages == [{"type": "function_call_output", "call_id": "c0", "output": "paid: 1"}]
