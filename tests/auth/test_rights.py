import pytest

from agent_reach import Forbidden
from support.people import AGENTS, FOR_MEI, listed
from support.upstream import schema

PERSONAL = {"scope": "personal", "scope_arg": "owner"}
FORBIDDEN = {"risk": "forbidden", "permission": {"allow": ["mei", "bot"]}}
NARROW = {
    "reader": {"roles": ["clerk"], "tools": ["query_*"], "acts_for": ["mei"]},
    "outer": {"roles": ["clerk"], "scopes": ["public"], "acts_for": ["*"]},
}


@pytest.mark.parametrize(
    ("keys", "allowed", "denied"),
    [
        ({}, ["gus/", "/bot", "/"], ["mei/reader"]),
        ({"risk": "write"}, ["mei/bot", "new/bot"], ["gus/", "gus/superbot"]),
        ({"risk": "dangerous"}, ["ada/", "ada/superbot", "/"], ["mei/", "ada/bot", "mei/superbot"]),
        ({"risk": "dangerous", "permission": {"required_roles": ["finance"]}}, ["fin/", "/"], ["ada/", "fin/bot"]),
        (FORBIDDEN, ["mei/", "/bot", "mei/bot"], ["/", "ada/", "tao/bot", "mei/superbot"]),
        ({"permission": PERSONAL}, ["mei/bot", "new/bot"], ["/", "/bot", "mei/outer"]),
        ({"permission": {**PERSONAL, "scope": "department"}}, ["mei/"], ["ada/", "new/bot"]),
        ({"bind": {"owner": "{{ user.department }}"}}, ["mei/"], ["ada/", "/bot"]),
    ],
)
async def test_a_caller_is_shown_exactly_what_they_may_call(open_reach, upstream, keys, allowed, denied):
    tool = upstream.tool("act", args=schema("", owner="string"), gate="none", **keys)
    reach = await open_reach(tool, agents=listed(AGENTS | NARROW), external_users={"roles": ["customer"]})
    for pair in allowed + denied:
        who = dict(zip(("user", "agent"), (name or None for name in pair.split("/")), strict=True))
        action = await reach.call("act", {}, **who)
        shown = "act" in [each["name"] for each in reach.tools(**who)]
        assert (action.status, shown) == (("ok", True) if pair in allowed else ("denied", False)), pair
    assert len(upstream.received) == len(allowed)


async def test_permission_is_checked_before_arguments(open_reach, upstream):
    reach = await open_reach(upstream.write("order", args=schema(sku="string")))
    action = await reach.call("order", {}, user="gus")
    assert action.summary == "order is denied: gus is a guest and may only read. Nothing was sent."


@pytest.mark.parametrize("owner", ["string", {"type": "string", "default": "everyone"}])
async def test_a_scope_is_filled_in_and_holds_for_an_admin(open_reach, upstream, owner):
    reach = await open_reach(upstream.tool("pay", args=schema(owner=owner), permission=PERSONAL))
    action = await reach.call("pay", {}, user="ada")
    assert (action.status, [each["to"] for each in action.repairs]) == ("ok", ["ada"])
    for args in ({"owner": "mei"}, {"Owner": "mei"}, {"owner": "everyone"}):
        assert (await reach.call("pay", args, user="ada")).status == "denied"
    assert [each.query for each in upstream.received] == [{"owner": ["ada"]}]


@pytest.mark.parametrize("sent", [{}, {"buyer": "tao"}, {"Buyer": "tao"}, {"buyer": [1]}])
async def test_a_bound_argument_is_hidden_and_overrides_the_model(open_reach, upstream, sent):
    reach = await open_reach(upstream.tool("mine", args=schema(buyer="string"), bind={"buyer": "{{ user.name }}"}))
    assert reach.tools(**FOR_MEI)[0]["inputSchema"]["properties"] == {}
    assert (await reach.call("mine", sent, **FOR_MEI)).status == "ok"
    assert upstream.received[0].query == {"buyer": ["mei"]}


async def test_an_agent_names_only_those_it_acts_for(open_reach, upstream):
    reach = await open_reach(upstream.tool("query_stock"), agents=listed(AGENTS | NARROW))
    assert (await reach.call("query_stock", user="mei", agent="reader")).status == "ok"
    for who in ({"user": "tao", "agent": "reader"}, {"user": "new", "agent": "bot"}, {"user": "new"}, {"agent": "x"}):
        with pytest.raises(Forbidden):
            await reach.call("query_stock", **who)


async def test_the_gateway_speaks_chinese(open_reach, upstream):
    reach = await open_reach(upstream.write("order", preview="下单"), language="zh")
    assert "访客" in (await reach.call("order", user="gus")).summary
    assert "没有名为 zzz 的工具" in (await reach.call("zzz")).summary
    waiting = await reach.call("order", **FOR_MEI)
    assert waiting.summary.startswith("等待 mei 确认：下单")
    rejected = await reach.decide(waiting.action_id, approve=False, note="太贵", user="mei")
    assert rejected.summary == "mei 拒绝了此调用：太贵。未发送任何请求。"
