import json
import re

import pytest

from agent_reach import ConfigError, Reach
from support.people import FOR_MEI
from support.upstream import schema

ORDERS = {"listOrders", "createOrder", "deleteOrder"}


@pytest.fixture
def listed(tmp_path):
    """`listed(*tools, **keys)` gives a `file` entry."""

    def entry(*tools, **keys):
        (tmp_path / "tools.json").write_text(json.dumps(tools))
        return {"file": "tools.json", **keys}

    return entry


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({"include": "tag:订单 管理"}, ORDERS),
        (
            {"include": ["tag:订单*", "getStock"], "exclude": ["method:delete"]},
            {"listOrders", "createOrder", "getStock"},
        ),
        ({"include": ["method:GET"], "exclude": ["*Token"]}, {"listOrders", "getStock"}),
        ({"prefix": "s_", "include": ["s_get*", "tag:admin"]}, {"s_getStock", "s_getToken", "s_adminCreateUser"}),
    ],
)
def test_patterns_choose_the_tools(shop, policy, keys, names):
    assert policy(shop(**keys)).keys() == names


def test_a_files_tools_have_tags_and_methods(upstream, listed, policy):
    tools = [upstream.tool("a", tags="x"), upstream.write("b", tags=["x"]), upstream.tool("c"), {"name": "d"}]
    assert policy(listed(*tools, include="tag:x", exclude="method:GET")).keys() == {"b"}


def test_a_real_name_is_a_name_whatever_it_holds(upstream, listed, policy):
    tools = [{"name": name, "tags": ["list"]} for name in ("get[a]", "geta", "tag:list")]
    found = policy(listed(*tools, overrides={"get[a]": {"gate": "none"}, "tag:list": {"gate": "approve"}}))
    assert [each["gate"] for each in found.values()] == ["none", "confirm", "approve"]


def test_patterns_apply_in_order_and_exact_names_last(shop, policy):
    overrides = {
        "listOrders": {"gate": "none"},
        "tag:订单 管理": {"gate": "confirm", "permission": {"required_roles": ["clerk"]}},
        "*Order*": {"danger_level": 3, "permission": {"approver_roles": ["finance"]}},
        "deleteOrder": {"risk": None, "permission": {"required_roles": None}},
    }
    found = policy(shop(overrides=overrides))
    facts = {name: [found[name][key] for key in ("risk", "gate", "roles", "approver_roles")] for name in ORDERS}
    assert facts == {
        "listOrders": ["write", "none", ["clerk"], ["finance"]],
        "createOrder": ["write", "approve", ["clerk"], ["finance"]],
        "deleteOrder": ["dangerous", "approve", ["admin"], ["finance"]],
    }
    assert found["listOrders"]["from"] == {
        "risk": 'overrides "*Order*"',
        "gate": 'overrides "listOrders"',
        "roles": 'overrides "tag:订单 管理"',
    }


async def test_nested_keys_merge_and_redaction_adds_up(shop, upstream, open_reach):
    upstream.answer("api", {"phone": "1", "email": "2", "city": "3"})
    overrides = {
        "*": {"execution": {"headers": {"X-A": "a", "X-B": "b"}}, "result": {"redact": "phone"}},
        "getStock": {"execution": {"headers": {"x-a": "new", "X-B": None}}, "result": {"redact": ["email"]}},
    }
    reach = await open_reach(shop(headers={"X-Own": "own"}, overrides=overrides))
    assert (await reach.call("getStock")).output == {"phone": "***", "email": "***", "city": "3"}
    headers = upstream.received[0].headers
    assert [headers.get_all(name) for name in ("X-Own", "X-A", "X-B")] == [["own"], ["new"], None]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exclude": ["Admin*"]}, 'exclude: "Admin*" matches no tool; the nearest are "tag:admin", "adminCreateUser"'),
        ({"exclude": ["getStok"]}, 'no tool named "getStok"; did you mean "getStock"?'),
        ({"include": ["tag:stok"]}, 'include: "tag:stok" matches no tool; did you mean "tag:stock"?'),
        ({"include": ["tag:zzz"]}, 'its tags are "订单 管理", "stock"'),
        ({"include": ["Tag:stock"]}, 'the nearest are "tag:stock"'),
        ({"include": [{"tag": "stock"}]}, "no space after its colon"),
        ({"exclude": ["method:DELET"]}, 'did you mean "method:DELETE"?'),
        ({"prefix": "s_", "exclude": ["admin*"]}, 'did you mean "s_admin*"?'),
        ({"overrides": {"creatOrder*": {}}}, 'overrides: "creatOrder*" matches no tool; did you mean "createOrder"?'),
        ({"overrides": {"get*": {"gaet": "none"}}}, 'with the overrides "get*": unknown key "gaet"'),
        ({"overrides": {"get*": {"input_schema": {"requierd": []}}}}, "overrides.get*.input_schema"),
        ({"overrides": {"*": {"bind": {"ownr": "a"}}}}, 'no tool that it matches has an argument "ownr"'),
        ({"overrides": {"*": {"bind": {"owner": "{{ user.name }}"}}}}, '"getStock", "adminCreateUser"'),
        ({"overrides": {"*": {"bind": {"owner": "{{ user. }}"}}}}, "bind"),
        ({"overrides": {"get*": {"permission": {"scope": "personal", "scope_arg": "owner"}}}}, "cannot be held"),
        ({"success": {"ok": [0]}}, "success: code: is required"),
    ],
)
def test_a_mistake_stops_start_up(shop, run, keys, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        run("check", shop(**keys))


def test_a_source_with_no_tags_says_so(listed, run):
    with pytest.raises(ConfigError, match="have no tags"):
        run("check", listed({"name": "a"}, exclude="tag:x"))


async def test_an_unquoted_star_gets_a_hint(tmp_path):
    (tmp_path / "config.yaml").write_text("registry:\n  - openapi: shop.json\n    exclude: [*Order*]\n")
    with pytest.raises(ConfigError, match=r"starts with \* in quotes"):
        await Reach.from_config(tmp_path / "config.yaml").__aenter__()


async def test_a_fixed_value_is_bound_where_the_argument_is(shop, upstream, open_reach, caplog):
    reach = await open_reach(shop(overrides={"*": {"bind": {"owner": "acme"}}}))
    await reach.call("listOrders")
    await reach.call("getStock")
    assert [each.query for each in upstream.received] == [{"owner": ["acme"]}, {}]
    assert 'does not hold for "getStock"' in caplog.text


async def test_a_pattern_adds_to_what_a_tool_binds_itself(upstream, listed, open_reach):
    tool = upstream.tool("files", args=schema("", owner="string", site="string"), bind={"owner": "{{ user.name }}"})
    reach = await open_reach(listed(tool, overrides={"f*": {"bind": {"site": "east"}}}))
    await reach.call("files", **FOR_MEI)
    assert upstream.received[0].query == {"owner": ["mei"], "site": ["east"]}


async def test_a_scope_by_pattern_holds_the_argument(shop, upstream, open_reach):
    scope = {"permission": {"scope": "personal", "scope_arg": "owner"}}
    reach = await open_reach(shop(overrides={"tag:订单 管理": scope}))
    assert (await reach.call("listOrders", {"owner": "tao"}, **FOR_MEI)).status == "denied"
    assert not upstream.received


def test_a_method_given_by_pattern_sets_the_risk(shop, policy):
    assert policy(shop(overrides={"tag:stock": {"execution": {"method": "DELETE"}}}))["getStock"]["risk"] == "dangerous"


@pytest.mark.parametrize(
    ("overrides", "warned"),
    [
        ({"*": {"permission": {"required_roles": ["clerk"]}}}, True),
        ({"*Order": {"gate": "none"}}, True),
        ({"method:GET": {"risk": "read"}}, True),
        ({"method:DELETE": {"gate": "none"}}, False),
        ({"*": {"gate": "approve"}}, False),
        ({"*Order": {"gate": "none"}, "deleteOrder": {"gate": "none"}}, False),
    ],
)
def test_a_broad_pattern_that_opens_dangerous_tools_is_pointed_out(shop, run, overrides, warned):
    assert ("also opens dangerous" in run("check", shop(overrides=overrides))) is warned


async def test_success_covers_every_operation_and_an_override_wins(shop, upstream, open_reach):
    upstream.answer("api", {"head": {"rt": 7}})
    own = {"getStock": {"execution": {"success": {"code": "head.rt", "ok": [7]}}}}
    reach = await open_reach(shop(success={"code": "head.rt", "ok": [0], "busy": [7]}, overrides=own))
    assert [(await reach.call(name)).status for name in ("listOrders", "getStock")] == ["busy", "ok"]
