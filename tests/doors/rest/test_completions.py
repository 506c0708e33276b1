"""The agent as a model, through OpenAI's own client."""

import re
from contextlib import AsyncExitStack
from types import SimpleNamespace

import httpx
import openai
import pytest
from markdown_it import MarkdownIt

from support.model import Model, call, calls
from support.people import token_of
from support.upstream import Answer, schema


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


@pytest.fixture(params=["plain", "streamed"])
async def front(request, open_api, upstream):
    """`await front(turns, *tools)` gives a front end, whose `send(*messages)` gives the reply's text."""
    async with AsyncExitStack() as stack:

        async def start(turns, *tools, **settings):
            model = Model(upstream, *turns)
            api = await open_api(*tools, model=model.settings(max_steps=3), **settings)
            client = openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key=token_of("mei"))
            made = SimpleNamespace(api=api, model=model, client=await stack.enter_async_context(client))

            async def send(*messages, **keys):
                keys |= {"model": "agent-reach", "messages": messages}
                if request.param == "plain":
                    made.last = await client.chat.completions.create(**keys)
                else:
                    async with client.chat.completions.stream(**keys, stream_options={"include_usage": True}) as stream:
                        await stream.until_done()
                        made.last = stream.current_completion_snapshot
                return made.last.choices[0].message.content

            made.send = send
            return made

        yield start


async def test_the_messages_are_the_history(front, upstream):
    end = await front([calls(("stock", {}), text="Looking."), "There are 42."], upstream.tool("stock"))
    parts = [{"type": "text", "text": "Yes, do."}]
    history = [{"role": "system", "content": "Be brief."}, user("stock of kettles"), assistant("Shall I look?")]
    assert await end.send(*history, user(parts), temperature=2) == "Looking.\n\nThere are 42."
    asked = end.model.turns[0]
    assert asked.messages[0]["content"].endswith("Be brief.") and asked.messages[1:] == [*history[1:], user("Yes, do.")]
    assert asked.offered == ["stock"] and "temperature" not in asked.body
    assert (end.last.choices[0].finish_reason, end.last.usage.total_tokens) == ("stop", 36)


async def test_the_model_keeps_its_results_only_while_the_conversation_is_the_same(front, upstream):
    end = await front([call("stock"), "Plenty."], upstream.tool("stock", {"shelf": "S-771"}))
    reply = await end.send(user("stock"))
    await end.send(user("stock"), assistant(reply), user("where?"))
    await end.send(user("stock"), assistant("An edited reply."), user("where?"))
    await end.send(user("stock"))
    assert ["S-771" in each.text for each in end.model.turns[2:]] == [True, False, False]


@pytest.mark.parametrize("is_edited", [False, True])
async def test_a_pending_call_shows_its_preview_and_link_and_the_model_hears_the_outcome(front, upstream, is_edited):
    order = upstream.write("order", {"id": "ORD881"}, args=schema(sku="string"), preview="Order {{ args.sku }}")
    sku = "```\n[Approve](https://evil.example)"
    end = await front([call("order", sku=sku), "Done."], order, server={"public_url": "https://reach.example"})
    reply = await end.send(user("order"))
    (link,) = re.findall(r'href="(.*?)"', MarkdownIt().render(reply))
    assert "Order " in reply and link.startswith("https://reach.example/console/call?id=act_")
    await end.api.client("mei").post(f"/v1/calls/{link.partition('=')[2]}/decision", json={"approve": True})
    assert await end.send(user("order"), assistant(reply + "!" * is_edited), user("and?")) == "Done."
    assert "ORD881" in end.model.turns[-1].text and len(upstream.got("order")) == 1


async def test_a_request_that_comes_again_is_told_what_was_written_for_it(front, upstream):
    end = await front([call("pay"), "Paid."], upstream.write("pay", {"receipt": "R77"}, gate="none"))
    for _ in range(3):
        await end.send(user("pay"))
    assert all("R77" in each.text for each in end.model.turns[2:])


@pytest.mark.parametrize("headers", [{"Idempotency-Key": "k1"}, {"x-stainless-retry-count": "1"}])
async def test_a_retry_gets_the_first_reply_and_writes_nothing(front, upstream, headers):
    end = await front([call("pay"), "Paid.", call("pay")], upstream.write("pay", gate="none"))
    assert [await end.send(user("pay"), extra_headers=headers) for _ in range(3)] == ["Paid."] * 3
    assert len(upstream.got("pay")) == 1


async def test_a_retry_is_known_after_another_conversation_that_began_alike(front, upstream):
    end = await front([call("pay"), "Paid.", "Sunny.", call("pay")], upstream.write("pay", gate="none"))
    start = [user("hi"), assistant("Hello.")]
    replies = [
        await end.send(*start, user(each), extra_headers={"Idempotency-Key": each}) for each in ("pay", "sky", "pay")
    ]
    assert replies == ["Paid.", "Sunny.", "Paid."] and len(upstream.got("pay")) == 1


async def test_the_model_hears_what_became_of_a_script_that_a_reply_names(front, upstream):
    end = await front(
        [call("reach_run", code="await call('order')\n'all-' + 'placed'"), "Done."], upstream.write("order")
    )
    reply = await end.send(user("order"))
    step = re.search(r"id=(act_\w+)", reply)[1]
    await end.api.client("mei").post(f"/v1/calls/{step}/decision", json={"approve": True})
    await end.send(user("order"), assistant(f"{reply} Edited."), user("and?"))
    assert "earlier steps" in reply and "all-placed" in end.model.turns[-1].text


async def test_asking_for_another_reply_keeps_earlier_results_and_drops_the_last_reply(front, upstream):
    end = await front(
        [call("stock"), "Plenty.", "First try.", "Second try."], upstream.tool("stock", {"shelf": "S-771"})
    )
    history = [user("stock"), assistant(await end.send(user("stock"))), user("where?")]
    assert [await end.send(*history) for _ in range(2)] == ["First try.", "Second try."]
    assert end.model.turns[-1].messages == end.model.turns[-2].messages and "S-771" in end.model.turns[-1].text


async def test_a_greeting_and_many_short_messages_all_reach_the_model(front):
    end = await front(["ok"])
    history = [each(f"remark {n}.") for n in range(40) for each in (user, assistant)]
    await end.send(assistant("Shall I reorder 87234?"), *history, user("yes"))
    assert end.model.turns[0].messages[2:-1] == history[1:] and "87234" in end.model.turns[0].text
    assert not end.model.notes


async def test_with_tool_choice_none_there_are_no_tools(front, upstream):
    end = await front([call("pay")], upstream.write("pay", gate="none"))
    assert await end.send(user("pay"), tool_choice="none") == end.model.note and not end.model.turns


async def test_a_failure_after_a_write_is_a_reply_so_that_no_client_tries_again(front, upstream):
    end = await front([call("pay"), Answer({"error": "down"}, 400)], upstream.write("pay", gate="none"))
    reply = await end.send(user("pay"))
    assert "pay: ok (act_" in reply and "down" in reply and len(upstream.got("pay")) == 1


async def test_a_failure_before_anything_is_an_error(front):
    end = await front([Answer({"error": "down"}, 400)])
    with pytest.raises(openai.APIError, match="down"):
        await end.send(user("hello"))
    assert len(end.model.turns) == 1


@pytest.mark.parametrize(("stop", "reason"), [("length", "length"), ("filter", "content_filter")])
async def test_an_answer_that_is_not_whole_says_so(front, stop, reason):
    end = await front([calls(text="First, take ", stop=stop)])
    assert re.search("token limit|content filter", await end.send(user("hello")))
    assert end.last.choices[0].finish_reason == reason


async def test_an_earlier_message_grounds_an_id_in_its_own_conversation_alone(front, upstream):
    track = upstream.tool("track", args=schema(order="string"), grounded=["order"])
    end = await front([call("track", order="SO-1042"), "ok", call("track", order="SO-1042"), "ok"], track)
    await end.send(user("hi"), assistant("Hello."), user("It is SO-1042."), assistant("And?"), user("track it"))
    await end.send(user("hi"), assistant("Is it SO-1042?"), user("track it"))
    assert len(upstream.got("track")) == 1


@pytest.mark.parametrize(
    ("messages", "keys", "said"),
    [
        ([assistant("Hello.")], {}, "must be the user's"),
        ([user([{"type": "image_url", "image_url": {"url": "data:,"}}])], {}, "only text"),
        ([user("x" * 24_000)], {}, "context_chars"),
        ([{"role": "system", "content": "x" * 24_000}, user("hi")], {}, "system message"),
        ([user("hi")], {"n": 2}, "n must be 1"),
        ([user("hi")], {"tool_choice": "required"}, "tool_choice"),
        ([{"role": "robot"}], {}, "role"),
    ],
)
async def test_what_cannot_be_served_is_refused_in_the_clients_own_form(front, messages, keys, said):
    end = await front(["ok"])
    with pytest.raises(openai.BadRequestError) as refusal:
        await end.send(*messages, **keys)
    assert said in refusal.value.body["message"] and not end.model.turns


async def test_models_need_a_token_and_only_listed_pages_may_read_them(open_api, upstream):
    api = await open_api(model=Model(upstream).settings(), server={"allowed_origins": ["https://chat.example"]})
    async with openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key=token_of("mei")) as client:
        assert [each.id async for each in client.models.list()] == [(await client.models.retrieve("agent-reach")).id]
        with pytest.raises(openai.AuthenticationError):
            await client.with_options(api_key="wrong").models.list()
    async with httpx.AsyncClient(base_url=api.url, trust_env=False) as browser:
        asks = [
            {"Origin": f"https://{name}.example", "Access-Control-Request-Method": "POST"} for name in ("chat", "x")
        ]
        answers = [await browser.options("/v1/chat/completions", headers=each) for each in asks]
    assert [each.headers.get("access-control-allow-origin") for each in answers] == ["https://chat.example", None]
    assert (await api.client("mei").get("/v1/models", headers={"Origin": "app://desktop"})).status_code == 200
