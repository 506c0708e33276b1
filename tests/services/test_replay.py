import json

import pytest

from support.people import FOR_MEI, write_config
from support.process import cli
from support.upstream import Answer, schema


async def test_replay_shows_what_an_edit_would_change_and_sends_nothing(open_reach, upstream, tmp_path):
    def tools(**changes):
        args = schema("", n={"type": "integer", "default": changes.pop("default", 1)})
        made = [upstream.write(name, {"id": 7}, args=args, gate="none") for name in ("a", "b", "c", "d")]
        return [{**tool, **changes.get(tool["name"], {})} for tool in made]

    store = f"sqlite:///{tmp_path}/shared.db"
    reach = await open_reach(*tools(), store=store)
    for name, args in [("a", {"n": "5"}), ("b", {"n": 5}), ("c", {"n": 5}), ("d", {})]:
        await reach.call(name, args, trace_id="t", **FOR_MEI)
    edits = {
        "b": {"permission": {"required_roles": "finance"}},
        "c": {"gate": "approve", "result": {"summary": "No. {{ output.id }}"}},
    }
    config = write_config(tmp_path / "edited", tools(default=2, **edits), store=store)
    calls = json.loads(cli("replay", "t", "--json", "--config", config).stdout)["calls"]
    assert [{change["what"]: change["now"] for change in call["changes"]} for call in calls] == [
        {},
        {"admission": "denied: b is denied: mei lacks the role finance"},
        {"gate": "approve", "summary": "No. 7"},
        {"args": {"n": 2}},
    ]
    assert (len(upstream.received), len(await reach.calls())) == (4, 4)
    assert cli("replay", "t", "--user", "tao", "--config", config).returncode == 1


@pytest.fixture
def awkward(upstream):
    """Tools, and calls to them, whose records hold less than what happened."""
    push = {"channel": "push", "url": upstream.url.replace("http", "json") + "/look"}
    tools = [
        upstream.tool("look", {"id": 7}, args=schema("", order_id="string")),
        upstream.tool("look", {"id": 7}, args=schema("", order_id="string"), version="0.9.0"),
        upstream.tool("junk", Answer(b"{nope")),
        upstream.tool("bound", args=schema(sku="string"), bind={"sku": "X-{{ args.sku }}", "who": "{{ user.name }}"}),
        upstream.tool("checked", exists={"tool": "look", "as": "it"}, result={"summary": "No. {{ it.id }}"}),
        {"name": "tell", "gate": "none", "execution": push},
        upstream.write("pay"),
    ]
    calls = [("look@0.9.0", {}), ("look", {"orderId": "1", "order-id": "2"}), ("look", {"order_id": float("nan")})]
    calls += [("junk", {}), ("bound", {"sku": "1"}), ("checked", {}), ("tell", {"body": "hi"}), ("flow", {})]
    return tools, calls


async def test_nothing_differs_when_nothing_has_changed(open_reach, awkward, tmp_path):
    tools, calls = awkward
    flow = {"description": "Pays.", "input_schema": {"type": "object"}, "steps": [{"id": "a", "tool": "pay"}]}
    reach = await open_reach(*tools, workflows={"flow": flow})
    statuses = [(await reach.call(name, args, trace_id="t", **FOR_MEI)).status for name, args in calls]
    assert statuses == ["ok", "param_error", "param_error", "ok", "ok", "ok", "ok", "pending"]
    found = json.loads(cli("replay", "t", "--json", "--config", tmp_path / "config.yaml").stdout)["calls"]
    assert [call["changes"] for call in found] == [[]] * 10
    unjudged = [[each["what"] for each in call["unjudged"]] for call in found]
    assert [call["verdict"] for call in found] == ["partly" if each else "same" for each in unjudged]
    assert unjudged[:4] == [[], *[["admission", "args", "gate", "summary"]] * 2, ["summary"]]


def test_trying_an_edit_leaves_the_record_alone(upstream, tmp_path):
    store = f"sqlite:///{tmp_path}/shared.db"
    live = ("--config", write_config(tmp_path, [upstream.tool("look")], store=store))
    cli("call", "look", "--trace-id", "t", *live)
    before = cli("audit", "export", *live).stdout
    assert "differs" in cli("replay", "t", "--config", write_config(tmp_path / "edited", [], store=store)).stdout
    assert cli("audit", "export", *live).stdout == before != ""
