import json

import pytest

from agent_reach import Reach
from agent_reach.core.errors import ConfigError
from agent_reach.services.lint import advise
from support.people import write_config
from support.upstream import schema

ORDER = schema(order_id="string")
OPEN = {**ORDER, "additionalProperties": True}
COMPOSED = {"allOf": [{"$ref": "#/$defs/order"}], "$defs": {"order": ORDER}}
MEANT = 'there is no argument named "orderid"; did you mean "order_id"'
SHOP = "http://127.0.0.1:1"


def tool(path="/orders", args=ORDER, execution=None, **keys):
    http = {"channel": "http", "endpoint": SHOP + path, **(execution or {})}
    return {"name": "order", "description": "Finds an order.", "input_schema": args, "execution": http, **keys}


def local(args=ORDER, **execution):
    return {**tool(args=args), "risk": "read", "execution": execution}


@pytest.fixture
def advice(tmp_path):
    """Loads a configuration, and gives what `check` would warn of."""

    def load(*tools, **settings):
        return "\n".join(advise(Reach.from_config(write_config(tmp_path, tools, **settings))._gateway.snapshot))

    return load


@pytest.mark.parametrize(
    ("declared", "told"),
    [
        (tool("/{orderid}"), f"execution.endpoint: {MEANT}"),
        (tool("/{orderid+}"), MEANT),
        (tool("?id={orderid}"), MEANT),
        (tool("/{orderid}", OPEN), MEANT),
        (tool("/{orderid}", COMPOSED), MEANT),
        (tool("/{shop}", {"additionalProperties": False}), 'no argument named "shop"'),
        (tool("?query={shop}"), 'no argument named "shop"'),
        (tool('?filter={"id":"{number}"}'), 'no argument named "number"'),
        (tool("?query={order{orderid}}"), MEANT),
        (tool("/:order_id"), ":order_id would stay as it is; write {order_id}"),
        (tool("/{order_id/lines"), "write {order_id}"),
        (tool("?id=｛order_id｝"), "write {order_id}"),
        (tool("/{{ args.order_id }}"), "would stay as it is; write {order_id}"),
        (tool(execution={"headers": {"X-Order": "{{ args.orderid }}"}}), f"execution.headers: {MEANT}"),
        (tool(execution={"query": {"id": "{{ args.orderid }}"}}), f"execution.query: {MEANT}"),
        (tool(execution={"body": {"id": ["{{ order_id }}"]}}), 'did you mean "args.order_id"'),
        (tool(preview="Refund {{ args.orderid }}"), f"preview: {MEANT}"),
        (tool(preview="Refund {{ arg.order_id }}"), 'did you mean "args"'),
        (tool(preview="Refund {order_id}"), "write {{ args.order_id }}"),
        (tool(args=schema(to=schema(street="string")), preview="{{ args.to.stret }}"), 'did you mean "to.street"'),
        ({**local({}, channel="file", root="."), "preview": "{{ args.Path }}"}, 'did you mean "path"'),
        (local(channel="websocket", endpoint="ws://127.0.0.1:1/{orderid}"), MEANT),
        (local(channel="cli", command=["echo", "--id={orderid}"]), f"command: {MEANT}"),
        (local(COMPOSED, channel="sql", url="sqlite:///shop.db", query="select :orderid"), f"query: {MEANT}"),
        (tool(args=schema(n={"type": "integer", "enum": ["one", "two"]})), 'n.enum: "one" is not an integer'),
        (tool(args=schema(n={"type": "string", "format": "date", "enum": ["today"]})), '"today" is not a date'),
        (tool(args=schema(n={"type": "array", "items": {"type": "number", "enum": ["a"]}})), 'items.enum: "a" is not'),
        (tool(args=schema(n={"allOf": [{"type": "integer"}, {"enum": ["one"]}]})), '"one" is not an integer'),
    ],
)
def test_what_no_call_can_have_stops_start_up(advice, declared, told):
    with pytest.raises(ConfigError) as refused:
        advice(declared)
    assert told in str(refused.value)


@pytest.mark.parametrize(
    "declared",
    [
        tool("/{order_id}", COMPOSED, preview="{{ user.name }} {{ args.order_id }} {{ args }} {in braces}"),
        tool("/{shop}", OPEN, preview="{{ args.shop }}"),
        tool("/{shop}", {"type": "object"}),
        tool("/{shop}", {"oneOf": [ORDER, schema(shop="string")]}),
        tool("/{x_1}", {**ORDER, "patternProperties": {"^x_": {}}}),
        tool("/{me}", bind={"me": "{{ user.name }}"}),
        tool("/{me}", permission={"scope": "personal", "scope_arg": "me"}),
        tool("/{order_ids}", {**OPEN, "required": ["order_ids"]}),
        tool(args=schema(to="object"), preview="{{ args.to.street }}", result={"select": "args.echoed"}),
        tool(
            args=schema(n={"type": "string", "enum": ["a", None]}, m={"type": ["string", "number"], "enum": ["a", 1]})
        ),
        local(channel="cli", command=["awk", "{print}", "{order_id}", "$${ORDER_ID}"]),
    ],
)
def test_a_name_that_a_call_can_have_is_taken(advice, declared):
    assert "no argument" not in advice(declared)


def test_lesser_mistakes_are_warned_of(advice):
    some = schema(order_id="string", n={"type": "integer", "enum": [1, "two"]})
    listed = {"name": "listed", "input_schema": schema(n={"type": "array", "enum": ["a"]})}
    told = advice(tool(args=some, approve_when="args.orderid", risk="read", execution={"method": "DELETE"}), listed)
    for expected in (f"approve_when: {MEANT}", '"two" is not an integer', '"a" is not a list', "a DELETE has the risk"):
        assert expected in told


def test_a_document_and_keys_for_many_tools_are_not_held_to_it_but_an_override_by_name_is(advice, tmp_path):
    odd = {"name": "n", "in": "query", "schema": {"type": "integer", "enum": ["one"]}}
    paths = {"/orders/{order_id}": {"get": {"operationId": "order", "parameters": [odd], "responses": {}}}}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.0", "info": {}, "paths": paths}))
    entry = {"openapi": "api.json", "base_url": SHOP}
    misspelt = {"preview": "{{ args.orderid }}"}
    assert "no argument" not in advice({**entry, "overrides": {"*": misspelt}}, defaults=misspelt)
    with pytest.raises(ConfigError, match=MEANT):
        advice({**entry, "overrides": {"order": misspelt}})


async def test_the_other_system_s_own_braces_are_sent_as_they_are(open_reach, upstream):
    paths = [
        "?query={viewer{login}}&ping={__typename}&id={order_id}",
        "?query={order(id:{order_id}){id%20lines{sku}}}",
        "?fields=posts{message}&like=a{3}&q={!lucene}{order_id}",
        "?tags=cs.{urgent}&ids=ov.{{order_id}}&where={id:{order_id},state:{$ne:1}}&sort={order_id:a}",
        "/{3F2504E0-4F89-11D3-9A0C-0305E82C3301}/a.{b,c}/{order_id}:cancel",
    ]
    reach = await open_reach(*(upstream.tool(f"t{n}", path=path, args=OPEN) for n, path in enumerate(paths)))
    for n, path in enumerate(paths):
        await reach.call(f"t{n}", {"order_id": "7"})
        assert upstream.received[n].target == f"/t{n}{path}".replace("{order_id}", "7")


async def test_a_slot_is_never_sent_as_it_is(open_reach, upstream):
    optional = {"allOf": [schema("", state="string")]}
    reach = await open_reach(
        upstream.tool("any", path="/{id}?state={state}", args={"type": "object"}),
        upstream.tool("composed", path="?state={state}", args=optional),
    )
    for args, missing in [({"state": "a"}, "id"), ({"id": "1"}, "state")]:
        assert (await reach.call("any", args)).summary.startswith(f"{missing} is required")
    await reach.call("any", {"id": "1", "state": "a"})
    await reach.call("composed")
    assert [each.target for each in upstream.received] == ["/any/1?state=a", "/composed"]
