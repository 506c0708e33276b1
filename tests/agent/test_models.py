"""What today's model servers send, want back and refuse."""

import hashlib
import json

import anthropic
import pytest

from agent_reach import ConfigError
from support.leaks import files_holding
from support.model import Model, call, calls
from support.model_streams import anthropic_stream, chunk, responses_stream, sse
from support.upstream import Answer, schema


@pytest.fixture
def page(upstream):
    return upstream.tool(
        "page", lambda r: {"text": f"row{r.query['n'][0]}x " + "words " * 200}, args=schema(n="integer")
    )


def completion(finish_reason="stop", **message):
    return Answer({"choices": [{"message": {"role": "assistant", **message}, "finish_reason": finish_reason}]})


def tool_call(name, arguments="{}", **more):
    return {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}, **more}


def refusal(message, status=400):
    return Answer({"error": {"message": message}}, status)


async def test_reasoning_goes_back_with_calls_and_with_answers(talk, page, protocol, say):
    reach, model = await talk([call("page", n=1), "Read."], page, protocol=protocol, thought=lambda n: f" idea-{n} ")
    for message in ("page one", "page one again"):
        assert (await say(reach, message)).status == "done"
    assert '" idea-1 "' in model.turns[-1].text and '" idea-2 "' in model.turns[-1].text


@pytest.mark.parametrize("length", [50, 5000, 40_000])
async def test_long_reasoning_never_costs_the_model_its_results(talk, page, protocol, length):
    turns = [*(call("page", n=n) for n in range(9)), "Read."]
    reach, model = await talk(turns, page, protocol=protocol, thought=lambda n: str(n) * length, max_steps=10)
    assert (await reach.chat("each page")).status == "done"
    for number, asked in enumerate(model.turns[2:], 2):
        assert f"row{number - 2}x" in asked.text and f"row{number - 1}x" in asked.results[-1]
        assert str(number) * length in asked.text and len(asked.text) < 24_000 + max(length - 10_000, 0)


@pytest.mark.parametrize(("said", "width"), [(20_000, 1), (22_700, 1), (22_700, 60)])
async def test_after_a_long_message_the_model_still_hears_of_its_write(talk, upstream, protocol, said, width):
    def turn(asked):
        return (
            "Paid." if asked.results or "pay → ok" in asked.text else calls(*[("pay", {"n": n}) for n in range(width)])
        )

    pay = upstream.write("pay", gate="none", args=schema(n="integer"))
    reach, _ = await talk([turn], pay, protocol=protocol, thought=lambda _: "t" * 4000)
    assert (await reach.chat("pay " + "x" * said)).status == "done" and len(upstream.got("pay")) == width


async def test_reasoning_that_the_server_refuses_does_not_jam_the_session(talk, page, protocol):
    def turn(asked):
        return refusal("Invalid signature") if "stale-1" in asked.text else "Still here."

    reach, model = await talk([call("page", n=1), turn], page, protocol=protocol, thought=lambda n: f"stale-{n}")
    assert [(await reach.chat("page")).reply for _ in range(2)] == ["Still here."] * 2
    assert len(model.turns) == 4 and "row1x" in model.turns[-1].text


async def test_a_refusal_for_another_cause_costs_no_reasoning(talk, page):
    turns = [call("page", n=1), *[refusal("reasoning_effort is over your plan")] * 2, "Read."]
    reach, model = await talk(turns, page, thought=lambda n: f"idea-{n}")
    assert [(await reach.chat("page")).status for _ in range(2)] == ["error", "done"]
    assert "idea-1" in model.turns[-1].text


async def test_the_messages_of_one_response_stay_apart(talk):
    items = [{"type": "message", "content": [{"type": "output_text", "text": each}]} for each in ("Let me see.", "42")]
    reach, _ = await talk([responses_stream({"status": "completed", "output": items})], protocol="responses")
    *texts, end = [data async for _, data in reach.chat_stream("hello")]
    assert "".join(texts) == end.reply == "Let me see.\n\n42"


async def test_fields_that_no_standard_names_go_back_too(talk, page):
    signature = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    made = tool_call("page", '{"n":1}', **signature) | {"id": "call_1__thought__a+b/c=" + "x" * 300}
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "Wait."}]
    turn = {"content": parts, "reasoning_opaque": "b3Bh", "tool_calls": [made]}
    reach, model = await talk([completion(annotations=[], audio=None, **turn), "Read."], page)
    await reach.chat("page")
    assert model.turns[1].messages[2] == {"role": "assistant", **turn}


async def test_blocks_go_back_in_their_own_order_as_the_sdk_reads_them(talk, page, upstream, say):
    blocks = [
        {"type": "thinking", "thinking": "first", "signature": "czE="},
        {"type": "text", "text": " One moment. "},
        {"type": "tool_use", "id": "u1", "name": "page", "input": {"n": 1}},
        {"type": "redacted_thinking", "data": "czI="},
        {"type": "tool_use", "id": "u2", "name": "page", "input": {"n": 2}},
    ]
    usage = {"input_tokens": 1, "output_tokens": 1}
    reply = {"id": "m", "role": "assistant", "model": "m", "content": blocks, "stop_reason": "tool_use", "usage": usage}
    upstream.answer("sdk", anthropic_stream(reply))
    async with (
        anthropic.AsyncAnthropic(base_url=f"{upstream.url}/sdk", api_key="k") as client,
        client.messages.stream(model="m", max_tokens=9, messages=[]) as stream,
    ):
        assert [each.model_dump(exclude_none=True) for each in (await stream.get_final_message()).content] == blocks
    turns = [lambda asked: anthropic_stream(reply) if asked.body.get("stream") else Answer(reply), "Read."]
    reach, model = await talk(turns, page, protocol="anthropic")
    await say(reach, "page")
    assert model.turns[1].messages[1]["content"] == blocks


async def test_a_secret_in_reasoning_goes_back_whole_and_is_stored_encrypted(talk, page, protocol, tmp_path):
    settings = {"credentials": {"shop": {"bearer": "guessed-secret"}}}
    turns = [call("page", n=1), "Read."]
    reach, model = await talk(turns, page, protocol=protocol, thought=lambda _: "guessed-secret", settings=settings)
    await reach.chat("page")
    assert "guessed-secret" in model.turns[-1].text and not files_holding(tmp_path, "guessed-secret")


async def test_another_model_is_not_sent_the_first_ones_reasoning(talk, open_reach, upstream, page, protocol):
    reach, _ = await talk([call("page", n=1), "Read."], page, protocol=protocol, thought=lambda _: "only-mine")
    await reach.chat("page")
    other = Model(upstream, "Still here.")
    assert (await (await open_reach(page, model=other.settings(name="other"))).chat("page?")).status == "done"
    assert "row1x" in other.turns[0].text and "only-mine" not in other.turns[0].text


async def test_instructions_and_the_order_of_tools_stay_the_same(talk, upstream, protocol):
    tools = [upstream.tool(name) for name in ("list_orders", "list_stock", "list_people")]
    reach, model = await talk([call("list_people"), "ok"], *tools, protocol=protocol)
    for message in ("list orders", "thanks!", "list stock"):
        await reach.chat(message)
    assert len({json.dumps([each.system or each.messages[0], each.body["tools"]]) for each in model.turns}) == 1


def binding_model(upstream, *turns):
    """Signs its thinking over all that stands before it. Gives its settings, and the requests that it refused."""
    script = list(turns)
    refused = []

    def seal(body, count):
        return hashlib.sha256(
            json.dumps([body["system"], body.get("tools"), body["messages"][:count]]).encode()
        ).hexdigest()

    def answer(request):
        body = request.json
        is_lenient = "block_binding" in body.get("thinking", {}) and "binding" in request.headers["anthropic-beta"]
        for at, message in enumerate(body["messages"]):
            if not is_lenient and message["content"][0].get("signature") not in (None, seal(body, at)):
                refused.append(body)
                return refusal("Invalid `signature`. The block is bound to a different conversation.")
        turn = script.pop(0) if body.get("tools") and script else "Done."
        block = {"type": "text", "text": turn}
        if not isinstance(turn, str):
            block = {"type": "tool_use", "id": f"u{len(script)}", "name": turn.calls[0][0], "input": turn.calls[0][1]}
        return {
            "content": [{"type": "thinking", "thinking": "", "signature": seal(body, len(body["messages"]))}, block]
        }

    upstream.answer("bound", answer)
    return {"protocol": "anthropic", "base_url": f"{upstream.url}/bound", "name": "m", "max_steps": 40}, refused


async def test_nothing_before_a_signature_changes_while_the_history_fits(open_reach, upstream, page):
    turns = [call("reach_search", query="pay"), *(call("page", n=n) for n in range(7)), call("pay")]
    settings, refused = binding_model(upstream, *turns)
    reach = await open_reach(page, upstream.write("pay"), model=settings)
    first = await reach.chat("page")
    await reach.decide(first.calls[-1].action_id, approve=True)
    assert ((await reach.chat("thanks")).status, refused) == ("done", [])


async def test_once_it_must_be_shortened_the_server_is_told_to_drop_what_is_stale(open_reach, upstream, page):
    settings, refused = binding_model(upstream, *(call("page", n=n) for n in range(30)))
    chat = await (await open_reach(page, model=settings)).chat("page")
    assert (chat.status, len(chat.calls), len(refused)) == ("done", 30, 1)


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "done"),
        ("max_tokens: Extra inputs are not permitted", "done"),
        ("max_tokens must be at most 100", "error"),
    ],
)
async def test_a_server_that_refuses_max_tokens_gets_the_other_name_from_then_on(talk, said, status):
    reach, model = await talk([lambda asked: refusal(said) if "max_tokens" in asked.body else "Hi."], max_tokens=500)
    assert [(await reach.chat("hello")).status for _ in range(2)] == [status, status]
    limits = [each.body.get("max_completion_tokens") for each in model.turns]
    assert limits == ([None, 500, 500] if status == "done" else [None, None])


@pytest.mark.parametrize(("protocol", "field"), [("openai", "stream_options"), ("responses", "include")])
async def test_an_optional_field_that_is_refused_is_left_out(talk, protocol, field):
    turn = [lambda asked: refusal(f"Unknown parameter: '{field}'", 422) if field in asked.body else "Hi."]
    reach, _ = await talk(turn, protocol=protocol)
    assert [event async for event in reach.chat_stream("hello")][-1].data.reply == "Hi."


async def test_params_add_and_remove_fields_and_a_note_gets_none_about_tools(talk, page):
    params = {"temperature": 0.2, "tool_choice": "auto", "max_tokens": None}
    turns = [*(call("page", n=n) for n in range(5)), "ok"]
    reach, model = await talk(turns, page, params=params, max_tokens=50, max_steps=9)
    await reach.chat("page")
    assert model.turns[0].body.keys() == {"model", "messages", "tools", "temperature", "tool_choice"}
    assert model.notes[0].body.keys() == {"model", "messages", "temperature"}


async def test_params_cannot_replace_the_conversation(talk):
    with pytest.raises(ConfigError, match=r'model\.params: "tools" cannot be set'):
        await talk(["ok"], params={"tools": []})


async def test_a_long_decimal_goes_back_with_every_digit(talk, upstream):
    reach, _ = await talk(
        [calls(("pay", '{"sum": 0.12345678901234567891}')), "ok"],
        upstream.write("pay", gate="none", args=schema(sum="number")),
    )
    assert (await reach.chat("pay")).status == "done"
    assert b"0.12345678901234567891" in upstream.got("model")[-1].body


async def test_words_that_ran_out_come_with_a_warning(talk, protocol, say):
    reach, _ = await talk([calls(text="First,", stop="length")], protocol=protocol)
    chat = await say(reach, "hello")
    assert (chat.status, chat.reply) == ("done", "First,") and "token limit" in chat.warnings[0]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (completion(refusal="I will not.", tool_calls=[tool_call("pay")]), "I will not."),
        (completion("insufficient_system_resource", tool_calls=[tool_call("pay")]), "insufficient_system_resource"),
        (sse(chunk({"tool_calls": [tool_call("pay", index=0)]})), "broke off"),
        (sse(chunk({"tool_calls": [tool_call("pay", index=0)]}), {"error": {"message": "overloaded"}}), "overloaded"),
        (sse(chunk({"tool_calls": [tool_call("pay")]}, "tool_calls"), chunk({}, "content_filter")), "content filter"),
        (sse("{broken"), "protocol"),
        (sse(chunk({"tool_calls": [tool_call("pay", "", index=0)]}), "[DONE]"), "broke off"),
        (
            Answer(b"event: error\ndata: out of credit\n\n", headers={"Content-Type": "text/event-stream"}),
            "out of credit",
        ),
        (Answer([{"error": {"message": "quota"}}]), "quota"),
        (Answer({"choices": None, "base_resp": {"status_msg": "no balance"}}), "no balance"),
    ],
)
async def test_no_call_of_an_answer_that_went_wrong_is_run(talk, upstream, say, answer, said):
    reach, _ = await talk([answer], upstream.write("pay", gate="none"))
    chat = await say(reach, "pay")
    assert chat.status == "error" and said in chat.reply and not upstream.got("pay")


def fragment(arguments, index=None, id=None, name=None):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [fragment("", 1, "b", "page"), fragment('{"n"', 0, "a", "page"), fragment('{"n":2}', 1), fragment(":1}", 0)],
        [fragment('{"n":1}', 0, "a", "page"), fragment('{"n":2}', 0, "b", "page")],
        [fragment('{"n":', None, "", "page"), fragment("1}"), fragment({"n": 2}, None, "", "page")],
        [fragment('{"n":', 0, "a", "page"), fragment("1}", 0, "a", "page"), fragment('{"n":2}', 1, "a", "page")],
        [fragment('{"n":', 0, "a", "page"), fragment("1}", 0, "x", ""), fragment('{"n":2}', 1, "b", "page")],
        [fragment('{"n":1}', 0, "", "page"), fragment('{"n":2}', 0, "", "page"), fragment("", 0, "", "page")],
    ],
    ids=["interleaved", "one index", "no index", "name repeated", "id changes", "no ids"],
)
async def test_fragments_of_calls_are_put_together(talk, page, deltas):
    reach, _ = await talk([sse(*map(chunk, deltas), chunk({}, "tool_calls")), "ok"], page)
    chat = [event async for event in reach.chat_stream("page")][-1].data
    assert [(each.status, each.args) for each in chat.calls] == [("ok", {"n": 1}), ("ok", {"n": 2})]


async def test_streamed_reasoning_details_are_joined_by_part(talk, page):
    text = {"type": "reasoning.text", "index": 0, "format": "f"}
    sealed = {"type": "reasoning.encrypted", "index": 0}
    parts = [{**text, "text": "a"}, {**text, "text": "a"}, {**text, "signature": "s"}]
    parts += [{**sealed, "data": "1"}, {**sealed, "data": "2"}]
    deltas = [*({"reasoning_details": [each]} for each in parts), fragment('{"n":1}', 0, "a", "page")]
    reach, model = await talk([sse(*map(chunk, deltas), chunk({}, "stop")), "ok"], page)
    assert [event async for event in reach.chat_stream("page")][-1].data.status == "done"
    assert model.turns[1].messages[2]["reasoning_details"] == [{**text, "text": "aa", "signature": "s"}, *parts[3:]]
