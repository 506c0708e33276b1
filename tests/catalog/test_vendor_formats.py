import json
import re

import pytest
from anthropic.types import ToolParam
from google.genai import types as gemini
from mcp.types import Tool as McpTool
from openai.types.chat import ChatCompletionFunctionToolParam
from pydantic import TypeAdapter

from agent_reach import BadRequest
from support.upstream import schema

NODE = schema("n", n={"type": ["integer", "null"]}, children={"type": "array", "items": {"$ref": "#/$defs/node"}})
AWKWARD = {
    "$defs": {"node": NODE},
    "allOf": [schema(tree={"$ref": "#/$defs/node"}, owner="string")],
    "oneOf": [schema(level={"enum": [1, 2], "x-labels": {"1": "low"}}), schema(level={"const": 3}, anything={})],
    "properties": {"订单 号": {"type": "string"}, "tags": {"type": "array"}, "extra": {"type": "object"}},
}
NAMES = ["查询库存", "查询订单", "a.b", "a_b", "3d print", "x" * 100, "reach.it"]


@pytest.fixture
async def reach(upstream, open_reach):
    awkward = upstream.write("awkward", args=AWKWARD, gate="none", bind={"owner": "me"})
    return await open_reach(awkward, *({**upstream.tool(f"t{n}"), "name": name} for n, name in enumerate(NAMES)))


def test_each_listing_is_what_that_vendors_sdk_takes(reach):
    for form, kind in [("openai", ChatCompletionFunctionToolParam), ("anthropic", ToolParam)]:
        assert all(TypeAdapter(kind).validate_python(tool).keys() == tool.keys() for tool in reach.tools(form))
    assert len(gemini.Tool(function_declarations=reach.tools("gemini")).function_declarations) == len(NAMES) + 6
    assert [McpTool.model_validate(tool).name for tool in reach.tools("mcp")][3:5] == ["a.b", "a_b"]


def test_the_top_of_a_schema_is_one_plain_object_without_bound_arguments(reach):
    top = reach.tools("openai")[0]["function"]["parameters"]
    assert not top.keys() & {"allOf", "oneOf"} and sorted(top["required"]) == ["level", "tree"]
    assert top["properties"].keys() == {"x_14d27f01", "tags", "extra", "tree", "level", "anything"}
    assert top["properties"]["tags"]["items"] == {} and "1=low" in json.dumps(top)


@pytest.mark.parametrize("form", ["anthropic", "gemini"])
async def test_names_are_mapped_to_a_vendors_rules_and_back(upstream, reach, form):
    names = [tool["name"] for tool in reach.tools(form)][1 : 1 + len(NAMES)]
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.A) and not name.startswith("reach_") for name in names)
    actions = [await reach.call(name) for name in names]
    assert [(each.tool, each.flags) for each in actions] == [(name, []) for name in NAMES]


async def test_what_gemini_can_only_send_as_text_arrives_as_the_value(upstream, reach):
    listed = reach.tools("gemini")[0]["parameters"]
    assert not re.search(r'"(\$ref|\$defs|allOf|oneOf|const|additionalProperties)"', json.dumps(listed))
    assert listed["properties"]["extra"]["type"] == "string"
    assert listed["properties"]["tree"]["properties"]["n"] == {"type": "integer", "nullable": True}
    (order,) = (name for name, each in listed["properties"].items() if "订单" in each.get("description", ""))
    await reach.call("awkward", {order: "SO1", "tree": {"n": 1}, "level": "2", "extra": '{"a": 1}'})
    assert upstream.got("awkward")[0].json == {
        "订单 号": "SO1",
        "tree": {"n": 1},
        "level": 2,
        "extra": {"a": 1},
        "owner": "me",
    }


def test_an_unknown_format_names_the_known_ones(reach):
    with pytest.raises(BadRequest, match="gemini"):
        reach.tools("cohere")
