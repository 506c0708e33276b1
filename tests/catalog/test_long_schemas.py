"""A listing is bounded, all of a schema is validated, and `reach_schema` gives what was left out."""

import json
import re

import jsonschema_rs
import pytest

from support.upstream import schema

FORMATS = ["mcp", "openai", "anthropic", "gemini"]


def fields(count, text="What this field is for. " * 8):
    return {f"field_{n}": {"type": "string", "description": text} for n in range(count)}


def deep():
    """Six levels of forty fields, the last of which leads back to the first."""
    levels = {}
    for n in range(6):
        below = {"type": "array", "items": {"$ref": f"#/$defs/level{(n + 1) % 6}"}}
        either = {"oneOf": [schema(a="string"), schema(b="integer")]}
        levels[f"level{n}"] = schema("", **fields(40), **{"a.b": either}, below=below, size={"type": "integer"})
    top = {"$ref": "#/$defs/level0"}
    return {**schema("name", spec=top, status=top, name="string"), "$defs": levels}


LONG = {
    "deep": {"args": deep()},
    "wide": {"args": {**schema("name", **fields(2000), name="string"), "additionalProperties": False}},
    "chinese": {"args": schema("name", **fields(60, "这个字段的用途。" * 20), name="string")},
    "choices": {"args": schema("name", name={"type": "string", "enum": [f"choice-{n}" for n in range(5000)]})},
    "wordy": {"args": schema(name="string"), "description": "A long story. " * 3000 + "The end."},
}


def calls_in(text):
    return [json.loads(each) for each in re.findall(r"reach_schema (\{.*?\})", text.replace('\\"', '"'))]


def named(tools, name):
    return next(each for each in tools if each.get("function", each)["name"] == name)


@pytest.mark.parametrize("kind", LONG)
async def test_every_format_is_bounded_and_keeps_what_is_required(open_reach, upstream, kind):
    reach = await open_reach(upstream.tool("big", **LONG[kind]))
    for form in FORMATS:
        tool = named(reach.tools(form), "big")
        text = json.dumps(tool)
        tool = tool.get("function", tool)
        listed = tool.get("inputSchema") or tool.get("input_schema") or tool["parameters"]
        assert len(text) <= 20_000 and listed["required"] == ["name"] and "name" in listed["properties"]
        for args in calls_in(text)[:3]:
            assert (await reach.call("reach_schema", args)).status == "ok"
        assert calls_in(text) and named(reach.tools(form), "reach_schema")


async def test_what_is_not_listed_is_still_validated_and_the_listing_refuses_nothing_valid(open_reach, upstream):
    reach = await open_reach(upstream.write("big", args=deep(), gate="none"))

    def nested(size):
        level = {"size": size, "a.b": {"b": 1}}
        for _ in range(7):
            level = {"below": [level], "a.b": {"a": "x"}}
        return {"name": "n", "spec": level}

    assert jsonschema_rs.is_valid(named(reach.tools("mcp"), "big")["inputSchema"], nested(1))
    assert [(await reach.call("big", nested(size))).status for size in ("many", 1)] == ["param_error", "ok"]


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("spec.below.below.below.below.below.below.below", '"field_39"'),
        ("spec.below[0].below[].size", '{"type":"integer"}'),
        ("spec.a.b.1", '"required":["b"]'),
        ("spec.a.b.b", '{"type":"integer"}'),
        ("spec.belw", 'there is no "belw" in spec; it has: field_0'),
    ],
)
async def test_a_path_leads_to_any_part(open_reach, upstream, path, shown):
    reach = await open_reach(upstream.tool("big", args=deep()))
    assert shown in (await reach.call("reach_schema", {"tool": "big", "path": path})).summary


@pytest.mark.parametrize(
    ("kind", "path", "last"),
    [("choices", "name", "choice-4999"), ("wide", "", "field_1999"), ("wordy", "", "The end.")],
)
async def test_a_part_that_cannot_be_shortened_is_read_on(open_reach, upstream, kind, path, last):
    reach = await open_reach(upstream.tool("big", **LONG[kind]))
    text = ""
    args = {"tool": "big", "path": path}
    while args:
        summary = (await reach.call("reach_schema", args)).summary
        assert len(summary) <= 16_000
        page, _, hint = summary.partition("\nIt goes on: ")
        text += page
        args = hint and calls_in(hint)[0]
    assert last in text and json.loads(text.rpartition("\n")[2])["type"]


async def test_it_shows_only_what_the_caller_could_list(open_reach, upstream):
    args = schema(owner="string", password={"type": "string", "format": "password"}, **fields(10))
    keys = {"bind": {"owner": "{{ user.name }}"}, "permission": {"required_roles": ["clerk"]}}
    reach = await open_reach(upstream.tool("big", args=args, **keys))
    shown = (await reach.call("reach_schema", {"tool": "big"}, user="mei")).summary
    assert '"password":{"type":"string","format":"password"}' in shown and "owner" not in shown
    hidden, absent = [(await reach.call("reach_schema", {"tool": name}, user="gus")) for name in ("big", "bag")]
    assert hidden.status == "param_error" and hidden.summary == absent.summary.replace("bag", "big")
    assert "reach_schema" not in [each["name"] for each in reach.tools("mcp", user="gus")]


async def test_every_tool_that_a_search_finds_comes_with_its_arguments(open_reach, upstream):
    tools = [upstream.write(f"ship_{kind}", **keys) for kind, keys in LONG.items()]
    reach = await open_reach(*tools, semantic_router={"enabled": False})
    found = await reach.call("reach_search", {"query": "ship"})
    _, *lines = found.summary.split("\n")
    assert len(found.summary) <= 8000 and len(found.output["tools"]) == len(lines) / 2 == 5
    for head, arguments in zip(lines[::2], lines[1::2], strict=True):
        assert "(writes, waits for a person's yes)" in head and calls_in(head + arguments)
        assert "name" in json.loads(arguments)["properties"]


async def test_a_shortened_argument_keeps_its_own_name_beside_its_substitute(open_reach, upstream):
    names = [f"字段{n}" for n in range(100)]
    args = schema(None, **{name: {"type": "string", "description": "这个字段的用途。" * 20} for name in names})
    reach = await open_reach(upstream.tool("ship", args=args), semantic_router={"enabled": False})
    found = (await reach.call("reach_search", {"query": "ship"})).summary
    for shown in (json.loads(found.rpartition("\n")[2]), named(reach.tools("mcp"), "ship")["inputSchema"]):
        assert [re.match(r"字段\d+", each["description"])[0] for each in shown["properties"].values()] == names
