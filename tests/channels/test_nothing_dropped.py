"""What a caller gives, and a person sees, is what is sent."""

import json
from decimal import Decimal

import pytest

from agent_reach import ConfigError
from support.upstream import Answer, schema

TEXTS = {"type": "array", "items": {"type": "string"}}
MAYBE_TEXT = {"type": ["string", "null"]}
MERGE_PATCH = {"headers": {"Content-Type": "application/merge-patch+json"}}


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "DELETE"},
        {"method": "GET"},
        {"method": "GET", "path": "?ids={ids}"},
        {"method": "POST", "execution": {"body_type": "form"}},
        {"method": "POST", "execution": {"query": {"in": "{{ join(',', args.ids) }}"}}},
        {"method": "POST", "execution": {"parameters": {"ids": {"in": "query", "explode": False}}}},
        {"method": "POST", "execution": {"parameters": {"ids": {"in": "header"}}}},
    ],
)
async def test_an_empty_list_that_would_vanish_is_refused(open_reach, upstream, keys):
    reach = await open_reach(upstream.tool("orders", args=schema("", ids=TEXTS), gate="none", **keys))
    action = await reach.call("orders", {"ids": []})
    assert action.status == "param_error" and "ids has an empty list" in action.summary and not upstream.received
    assert (await reach.call("orders", {"ids": ["A"]})).status == "ok"


@pytest.mark.parametrize("ids", ["args.items[].no", "found.no"])
async def test_a_filter_that_a_template_leaves_empty_is_not_dropped(open_reach, upstream, ids):
    keys = {"execution": {"query": {"ids": f"{{{{ {ids} }}}}"}}, "exists": [{"tool": "find", "as": "found"}]}
    orders = upstream.tool("orders", method="DELETE", args={"type": "object"}, gate="none", **keys)
    reach = await open_reach(orders, upstream.tool("find", {"id": 1}))
    assert (await reach.call("orders", {"items": [{"id": 1}]})).status == "param_error" and not upstream.got("orders")


async def test_a_look_up_may_fill_a_filter(open_reach, upstream):
    keys = {"execution": {"query": {"id": "{{ found.id }}"}}, "exists": [{"tool": "find", "as": "found"}]}
    reach = await open_reach(upstream.tool("orders", method="DELETE", **keys), upstream.tool("find", {"id": 1}))
    done = await reach.decide((await reach.call("orders")).action_id, approve=True)
    assert (done.status, upstream.got("orders")[0].query) == ("ok", {"id": ["1"]})


async def test_a_member_that_is_never_sent_stops_start_up(open_reach, upstream):
    args = schema(refund=schema(order="string", amount="number"))
    with pytest.raises(ConfigError, match=r'"refund\.amount" is never sent'):
        await open_reach(upstream.write("refund", args=args, execution={"body": ["{{ args.refund.order }}"]}))


async def test_an_empty_list_goes_in_json_and_as_a_default(open_reach, upstream):
    tags = upstream.write("tag", args=schema(ids=TEXTS), gate="none")
    reach = await open_reach(tags, upstream.tool("orders", args=schema("", ids={**TEXTS, "default": []})))
    assert (await reach.call("tag", {"ids": []})).status == (await reach.call("orders")).status == "ok"
    assert upstream.got("tag")[0].json == {"ids": []}


@pytest.mark.parametrize(
    ("owner", "execution", "given"),
    [
        ({"type": "string", "nullable": True}, {}, None),
        ({"enum": ["mei"], "nullable": True}, {}, None),
        ({"type": "string"}, MERGE_PATCH, None),
        (schema("", name="string"), MERGE_PATCH, {"name": None}),
    ],
)
async def test_a_null_that_clears_a_field_is_sent_after_a_yes_too(open_reach, upstream, owner, execution, given):
    reach = await open_reach(upstream.write("edit", method="PATCH", args=schema("", owner=owner), execution=execution))
    waiting = await reach.call("edit", {"owner": given})
    assert (await reach.decide(waiting.action_id, approve=True)).status == "ok"
    assert upstream.received[0].json == {"owner": given}


async def test_a_form_clears_a_field_with_an_empty_value_and_never_by_default(open_reach, upstream):
    args = schema("", owner=MAYBE_TEXT, note={**MAYBE_TEXT, "default": None}, title="string")
    reach = await open_reach(upstream.write("edit", args=args, gate="none", execution={"body_type": "form"}))
    assert (await reach.call("edit", {"owner": None})).status == "ok"
    assert (await reach.call("edit", {"title": None})).status == "param_error"
    assert [each.body for each in upstream.received] == [b"owner="]


@pytest.mark.parametrize("state", ["string", MAYBE_TEXT])
async def test_a_null_filter_does_not_make_a_bare_delete(open_reach, upstream, state):
    reach = await open_reach(upstream.write("orders", method="DELETE", args=schema("", state=state), gate="none"))
    assert (await reach.call("orders", {"state": None})).status == "param_error" and not upstream.received


async def test_a_patch_does_not_drop_a_forbidden_null(open_reach, upstream):
    reach = await open_reach(upstream.write("edit", method="PATCH", args=schema("", owner="string"), gate="none"))
    assert (await reach.call("edit", {"owner": None})).status == "param_error" and not upstream.received


async def test_a_write_says_that_a_forbidden_null_cleared_nothing(open_reach, upstream):
    reach = await open_reach(upstream.write("edit", args=schema("", owner="string")))
    waiting = await reach.call("edit", {"owner": None})
    done = await reach.decide(waiting.action_id, approve=True)
    assert "nothing was cleared" in waiting.summary and "nothing was cleared" in done.summary


@pytest.mark.parametrize(
    "keys",
    [
        {"execution": {"body": {"no": "{{ args.order }}"}}},
        {"execution": {"body": {"no": "{{ args.order }}"}}, "preview": "{{ args.amount }}", "gate": "none"},
        {"execution": {"body": {"no": "{{ found.no }}"}}, "exists": [{"tool": "find", "as": "found"}]},
        {"method": "DELETE", "execution": {"query": {"no": "{{ args.order }}"}}},
        {"method": "GET", "gate": "confirm", "execution": {"query": {"no": "{{ args.order }}"}}},
    ],
)
async def test_an_argument_that_is_never_sent_stops_start_up(open_reach, upstream, keys):
    refund = upstream.write("refund", args=schema(order="string", amount="number"), **keys)
    with pytest.raises(ConfigError, match=r'\(refund\): input_schema: "amount" is never sent'):
        await open_reach(refund, upstream.tool("find", args=schema(order="string")))


@pytest.mark.parametrize(
    "keys",
    [
        {"execution": {"body": "{{ args }}"}},
        {"execution": {"body": {"no": "{{ args.order }}"}, "headers": {"X-Amount": "{{ args.amount }}"}}},
        {
            "path": "/{order}",
            "bind": {"cents": "{{ mul(args.amount, `100`) }}"},
            "execution": {"body": ["{{ args.cents }}"]},
        },
        {
            "execution": {"body": {"id": "{{ found.id }}", "n": "{{ args.amount }}"}},
            "exists": [{"tool": "find", "as": "found"}],
        },
    ],
)
async def test_an_argument_may_be_sent_in_any_way(open_reach, upstream, keys):
    refund = upstream.write("refund", args=schema(order="string", amount="number"), gate="none", **keys)
    reach = await open_reach(refund, upstream.tool("find", {"id": 7}, args=schema(order="string")))
    assert (await reach.call("refund", {"order": "A", "amount": 1})).status == "ok"


async def test_decimals_keep_every_digit_through_a_wait_a_template_and_the_store(open_reach, upstream):
    amount = Decimal("1234567890.123456789012")
    body = {
        "amount": "{{ args.amount }}",
        "cents": "{{ mul(args.amount, `100`) }}",
        "sum": "{{ sum([args.amount, `0.1`]) }}",
    }
    reply = Answer(b'{"balance": 98765432109876543.21, "fee": 0.1}')
    reach = await open_reach(upstream.write("pay", reply, args=schema(amount="number"), execution={"body": body}))
    waiting = await reach.call("pay", {"amount": amount})
    assert (await reach.call("pay", {"amount": amount + Decimal("1e-12")})).action_id != waiting.action_id
    await reach.decide(waiting.action_id, approve=True)
    sent = json.loads(upstream.received[0].body, parse_float=Decimal)
    assert sent == {"amount": amount, "cents": amount * 100, "sum": amount + Decimal("0.1")}
    done = await reach.get(waiting.action_id)
    assert done.output == {"balance": Decimal("98765432109876543.21"), "fee": 0.1}
    assert "98765432109876543.21" in done.summary
