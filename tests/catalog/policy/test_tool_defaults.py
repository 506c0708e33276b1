import re

import pytest

from agent_reach import ConfigError
from support.people import FOR_MEI, write_config
from support.upstream import Answer
from support.waiting import soon

NAMES = ("listOrders", "createOrder", "deleteOrder", "getToken")


@pytest.mark.parametrize(
    ("defaults", "key", "values"),
    [
        ({"gate": "approve"}, "gate", ["approve"] * 4),
        ({"gate": "none"}, "gate", ["none", "none", "confirm", "confirm"]),
        ({"permission": {"audit_level": "high"}}, "gate", ["none", "approve", "approve", "approve"]),
        ({"permission": {"required_roles": "clerk"}}, "roles", [["clerk"], ["clerk"], ["admin"], ["admin"]]),
        ({"risk": "write"}, "risk", ["write", "write", "dangerous", "dangerous"]),
        ({"danger_level": 4}, "risk", ["forbidden"] * 4),
        ({"gate": None, "permission": {"required_roles": None}}, "gate", ["none", "confirm", "confirm", "confirm"]),
    ],
)
def test_a_default_never_opens_a_dangerous_tool(shop, policy, defaults, key, values):
    found = policy(shop(), defaults=defaults)
    assert [found[name][key] for name in NAMES] == values


def test_what_a_tool_declares_wins(upstream, policy):
    tools = [
        upstream.write("own", gate="confirm", permission={"required_roles": []}),
        upstream.write("audited", permission={"audit_level": "high"}),
        upstream.write("grave", risk="dangerous"),
        upstream.write("empty", gate=None, permission={"required_roles": None}),
    ]
    found = policy(*tools, defaults={"gate": "none", "permission": {"required_roles": ["clerk"]}})
    assert [(each["gate"], each["roles"]) for each in found.values()] == [
        ("confirm", []),
        ("approve", ["clerk"]),
        ("confirm", ["admin"]),
        ("none", ["clerk"]),
    ]


@pytest.mark.parametrize(
    ("defaults", "message"),
    [
        ({"name": "x"}, "name: says what one tool is"),
        ({"parameters": {}}, "input_schema: says what one tool is"),
        ({"idempotent": True}, "idempotent: would let any write be sent twice"),
        ({"bind": {"a": 1}}, "bind: names an argument"),
        ({"permission": {"allow": ["mei"]}}, "permission.allow: would open"),
        ({"fallback": "x"}, "fallback: would make"),
        ({"risk": "read"}, "risk: a default can only raise"),
        ({"execution": {"headers": {}}}, "execution.headers: is not a key of every channel"),
        ({"execution": {"retry_policy": {"max_attempts": 0}}}, "execution: retry_policy.max_attempts"),
        ({"timeuot": 1}, 'unknown key "timeuot"; did you mean "timeout"?'),
    ],
)
def test_a_key_that_cannot_hold_for_every_tool_is_refused(run, defaults, message):
    with pytest.raises(ConfigError, match=re.escape(f"defaults: {message}")):
        run("check", defaults=defaults)


async def test_defaults_reach_python_tools_and_workflows_but_not_built_in_ones(upstream, open_reach):
    workflows = {
        "flow": {"description": "A flow.", "input_schema": {"type": "object"}, "steps": [{"id": "a", "tool": "stock"}]}
    }
    stock = upstream.tool("stock", permission={"required_roles": ["clerk"]})
    defaults = {"permission": {"required_roles": ["finance"]}, "execution": {"retry_policy": {"max_attempts": 1}}}
    reach = await open_reach(stock, {"name": "listed"}, workflows=workflows, defaults=defaults)

    @reach.tool(risk="read")
    def add(a: int) -> int:
        """Adds one."""
        return a + 1

    def names(**who):
        return {each["name"] for each in reach.tools(**who) if not each["name"].startswith("reach_")}

    assert (names(user="mei"), names(user="fin")) == ({"stock"}, {"add", "flow", "listed"})
    read = await reach.call("stock", **FOR_MEI)
    assert (await reach.call("reach_raw", {"action_id": read.action_id}, **FOR_MEI)).status == "ok"
    upstream.answer("stock", Answer({}, 503))
    await reach.call("stock")
    assert len(upstream.got("stock")) == 2


async def test_an_edit_reaches_registered_tools_and_keeps_a_waiting_call(shop, upstream, open_api, tmp_path):
    api = await open_api(shop())
    admin = api.client("ada")
    assert (await admin.put("/v1/tools/stock", json=upstream.tool("stock"))).is_success

    async def call(tool):
        return (await admin.post("/v1/calls", json={"tool": tool, "args": {}})).json()

    async def is_gated():
        return (await call("stock"))["status"] == "pending"

    waiting = await call("createOrder")
    assert not await is_gated()
    write_config(tmp_path, [shop()], defaults={"gate": "confirm", "timeout": 30})
    await soon(is_gated)
    decided = await admin.post(f"/v1/calls/{waiting['action_id']}/decision", json={"approve": True})
    assert decided.json()["status"] == "ok"
