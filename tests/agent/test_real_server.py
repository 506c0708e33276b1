"""The agent loop against llama.cpp's server, in each protocol that it serves. The point is the wire, not the model."""

import pytest

from support.llama import running_llama
from support.people import FOR_MEI
from support.upstream import schema

#: In the form of the examples in the server's chat template.
QUESTION = "Check the stock of apples."
#: The arguments are whole after this many tokens, and the call's closing tag is not: only the stop reason shows it.
WITHIN_THE_CALL = 22
FORCED = {"openai": "required", "responses": "required", "anthropic": {"type": "any"}}


@pytest.fixture(scope="module")
def llama():
    with running_llama() as server:
        yield server


@pytest.fixture
def ask(say):
    """`await ask(reach)` gives the Chat."""
    return lambda reach: say(reach, QUESTION, **FOR_MEI)


@pytest.fixture
def open_agent(llama, protocol, upstream, open_reach):
    async def start(*, forced=False, **keys):
        params = {"temperature": 0}
        if forced:
            params["tool_choice"] = FORCED[protocol]
        model = {"protocol": protocol, "base_url": f"{llama.url}/v1", "name": "smol", "api_key": llama.key}
        stock = upstream.tool("stock", {"count": 42}, args=schema(item="string"))
        return await open_reach(stock, model={**model, "params": params, "max_tokens": 80, **keys})

    return start


async def events_of(reach):
    return [event async for event in reach.chat_stream(QUESTION, **FOR_MEI)]


async def test_a_call_is_run_and_its_result_reaches_the_model(open_agent, ask, upstream):
    reach = await open_agent()
    chat = await ask(reach)
    assert chat.status == "done", chat.reply
    assert [each.query for each in upstream.got("stock")] == [{"item": ["apples"]}]
    assert "42" in chat.reply
    turns = [each for each in (await reach.trace(chat.trace_id))["events"] if each["type"] == "model_turn"]
    assert [each["tokens"]["output"] > 0 for each in turns] == [True, True]


async def test_a_forced_call_is_run(open_agent, ask, upstream):
    chat = await ask(await open_agent(forced=True, max_steps=1))  # forced to call again, this model rambles
    assert chat.status == "max_steps", chat.reply
    assert [each.status for each in chat.calls] == ["ok"]
    assert [each.query for each in upstream.got("stock")] == [{"item": ["apples"]}]


async def test_text_comes_in_deltas_that_join_to_the_reply(open_agent):
    started, ended, *texts, end = await events_of(await open_agent())
    assert [(each.name, each.data.status) for each in (started, ended)] == [("call", "running"), ("call", "ok")]
    assert len(texts) > 1 and {each.name for each in texts} == {"text"}
    assert (end.name, end.data.status) == ("end", "done")
    assert "".join(each.data for each in texts) == end.data.reply


async def test_the_call_of_an_answer_that_was_cut_is_not_run(open_agent, ask, upstream):
    chat = await ask(await open_agent(forced=True, max_tokens=WITHIN_THE_CALL))
    assert (chat.calls, upstream.got("stock")) == ([], [])
    assert "max_tokens" in chat.reply
