import pytest

from agent_reach import BadRequest
from agent_reach.agent.identifiers import given_in, ungrounded
from support.model import KEY, call, calls
from support.orders import BUY, order_tools
from support.people import FOR_MEI
from support.upstream import Answer, schema


async def test_errors_go_back_as_results_and_the_trace_holds_each_turn(talk, upstream, protocol):
    turns = [calls(("stock", '{"n": '), ("no such", {})), call("stock", n="3"), "SKU771 is there, and so is SKU999."]
    reach, model = await talk(
        turns, upstream.tool("stock", {"sku": "SKU771"}, args=schema(n="integer")), protocol=protocol
    )
    chat = await reach.chat("stock", **FOR_MEI)
    assert (chat.status, [each.status for each in chat.calls]) == ("done", ["param_error", "unknown_tool", "ok"])
    assert model.turns[-1].results == [each.summary for each in chat.calls]
    assert len(chat.warnings) == 1 and "SKU999" in chat.warnings[0]
    events = [each for each in (await reach.trace(chat.trace_id))["events"] if each["type"] == "model_turn"]
    assert [[made["name"] for made in each["tool_calls"]] for each in events] == [["stock", "no such"], ["stock"], []]
    assert (events[0]["candidates"], events[0]["tokens"]) == (["stock"], {"input": 11, "output": 7})


async def test_only_a_few_allowed_tools_are_offered(talk, upstream):
    secret = upstream.tool("stock_audit", permission={"required_roles": ["finance"]})
    reach, model = await talk(["ok"], secret, *(upstream.tool(f"stock_{n}") for n in range(9)), max_tools=3)
    await reach.chat("stock audit", **FOR_MEI)
    await reach.chat("yes please", **FOR_MEI)
    first, second = model.turns
    assert len(first.offered) == 3 and "stock_audit" not in first.offered and second.offered == first.offered


async def test_when_nothing_fits_the_model_can_search(talk, upstream):
    reach, model = await talk([call("reach_search", query="stock"), "ok"], upstream.tool("stock"))
    await reach.chat("sing a song")
    assert [turn.offered for turn in model.turns] == [[], ["stock"]]


async def test_a_server_that_repeats_ids_has_each_write_sent_until_max_steps(talk, upstream, protocol):
    turns = [calls(("pay", {"n": n}), ("pay", {"n": -n}), id="call_0") for n in (1, 2, 3)]
    pay = upstream.write("pay", gate="none", args=schema(n="integer"))
    reach, _ = await talk(turns, pay, protocol=protocol, max_steps=2)
    assert (await reach.chat("pay", session="s")).status == "max_steps"
    assert sorted(each.json["n"] for each in upstream.got("pay")) == [-2, -1, 1, 2]


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (Answer({"error": f"bad {KEY}"}, 400), "HTTP 400"),
        (Answer({"error": f"bad {KEY[:12]}"}, 401), "HTTP 401"),
        (Answer(b"<html>"), "protocol"),
        (Answer({}, 307, {"Location": "/elsewhere"}), "HTTP 307"),
        (" ", "empty"),
        (calls(("pay", {}), stop="length"), "token limit"),
        (calls(("pay", {}), stop="filter"), "content filter"),
        (calls(text="The steps are: first,", stop="filter"), "content filter"),
        (Answer({"error": {"message": f"no room for {KEY}"}}), "no room for ***"),
        (Answer({"code": 1113, "msg": "余额不足"}), "余额不足"),
    ],
)
async def test_a_failing_model_is_an_error_and_the_session_goes_on(talk, upstream, protocol, failure, said):
    reach, _ = await talk([failure, "fine"], upstream.write("pay", gate="none"), protocol=protocol)
    chat = await reach.chat("pay")
    assert chat.status == "error" and said in chat.reply and not chat.calls
    assert KEY[:12] not in chat.reply + str(await reach.trace(chat.trace_id))
    assert (await reach.chat("again")).reply == "fine"


async def test_a_slow_model_times_out(talk):
    reach, _ = await talk([Answer({}, after=2)], timeout=0.1)
    assert "no answer within" in (await reach.chat("hello")).reply


@pytest.mark.parametrize("key", ["", KEY])
async def test_the_environments_keys_go_to_no_configured_server(talk, monkeypatch, protocol, key):
    vendor = "ANTHROPIC" if protocol == "anthropic" else "OPENAI"
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{vendor}_{name}", "ambient")
    monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "authorization: ambient\nx-other: ambient")
    reach, model = await talk(["hello"], protocol=protocol, api_key=key)
    assert (await reach.chat("hello")).status == "done"
    headers = model.turns[0].headers
    assert "ambient" not in str(headers) and headers["Authorization"] == (f"Bearer {key}" if key else None)


async def test_an_unusable_message_is_refused(talk, open_reach):
    reach, model = await talk(["ok"])
    for message in (" ", "x" * 24000, "a\0", "\ud800", None):
        with pytest.raises(BadRequest, match="message"):
            await reach.chat(message)
    assert not model.turns
    with pytest.raises(BadRequest, match="model"):
        await (await open_reach()).chat("hello")


async def test_an_error_that_echoes_an_identifier_does_not_vouch_for_it(talk, upstream):
    reach, _ = await talk([call("stock", n="ORD5512"), "ORD5512"], upstream.tool("stock", args=schema(n="integer")))
    assert "ORD5512" in (await reach.chat("stock")).warnings[0]


@pytest.mark.parametrize(
    ("reply", "flagged"),
    [
        ("订单号是ORD12，不是ORD123。", ["ORD12"]),
        ("so-10422, also known as 10422 or ord123", []),
        ("Order 5512399 and #1043", ["5512399", "1043"]),
        ("100 units, 250kg, $12000, 10500.50 on 2026-01-05T10:00:00Z at 3pm in UTF-8, 共12000元", []),
    ],
)
def test_identifiers_are_told_from_amounts_and_dates(reply, flagged):
    assert ungrounded(reply, given_in("ORD123 SO-10422"), []) == flagged


async def test_the_model_hears_a_note_though_its_call_still_waits(talk, upstream):
    tools = order_tools(upstream, order={"gate": "confirm"}, pay={"gate": "approve"})
    reach, model = await talk([call("buy", sku="A"), "ok"], *tools, settings={"workflows": {"buy": BUY}})
    waiting = (await reach.chat("order", **FOR_MEI)).calls[0]
    assert (await reach.decide(waiting.action_id, approve=True, note="use gate 3", user="mei")).status == "pending"
    await reach.chat("and?", **FOR_MEI)
    assert "use gate 3" in model.turns[-1].text
