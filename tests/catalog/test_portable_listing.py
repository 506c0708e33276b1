"""No format lists what a model API refuses, and the whole schema is still checked."""

import json
import re

import jsonschema_rs
import pytest

from support.openapi import FORMATS, listed
from support.upstream import schema

DRAFT_07 = {"$schema": "http://json-schema.org/draft-07/schema#"}
ODD_NAMES = ["$filter", "a[b]", "a(b)", "订单号", "客户号", "n" * 65, "with space"]
LETTERS = {"type": "string", "pattern": r"^\p{L}+$"}


@pytest.fixture
def declared(upstream, open_reach):
    return lambda args, **keys: open_reach(upstream.write("op", args=args, gate="none", **keys))


@pytest.mark.parametrize("form", FORMATS)
async def test_a_refused_name_is_listed_under_a_substitute_and_sent_as_itself(upstream, declared, form):
    args = {**schema(**dict.fromkeys(ODD_NAMES, "string")), "dependentRequired": {"$filter": ["a[b]"]}}
    reach = await declared(args)
    shown = listed(reach, form)
    names = list(shown["properties"])
    assert all(re.fullmatch(r"\w{1,64}", each, re.A) for each in names) and shown["required"] == names
    assert form == "gemini" or shown["dependentRequired"] == {names[0]: [names[1]]}
    await reach.call("op", dict(zip(names, ODD_NAMES, strict=True)))
    assert upstream.received[0].json == {name: name for name in ODD_NAMES}


@pytest.mark.parametrize(
    "args",
    [
        {"properties": {"a[b]": True}},
        {"allOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": schema(**{"a[b]": "string"})}},
        {"anyOf": [{"properties": {"a[b]": {}}}, {"properties": {"c": {}}}], "additionalProperties": True},
    ],
)
async def test_a_substitute_is_known_wherever_the_name_is_declared(upstream, declared, args):
    reach = await declared(args)
    await reach.call("op", {next(iter(listed(reach)["properties"])): "1"})
    assert upstream.received[0].json == {"a[b]": "1"}


async def test_an_error_names_an_argument_as_the_caller_knows_it(declared):
    reach = await declared(schema(**{"a[b]": "integer"}))
    (name,) = listed(reach)["properties"]
    for args in ({}, {name: "many"}, {name: 1, "other": 1}):
        assert f"a[b] ({name})" in (await reach.call("op", args)).summary
    assert name not in (await reach.call("op", {"a[b]": "many"})).summary


async def test_search_shows_the_substitutes(declared):
    reach = await declared(schema(**{"a[b]": "integer"}), description="count the parcels")
    action = await reach.call("reach_search", {"query": "count the parcels"})
    (found,) = action.output["tools"]
    assert found["inputSchema"]["properties"].keys() == listed(reach)["properties"].keys() != {"a[b]"}
    assert json.loads(action.summary.rpartition("\n")[2]) == listed(reach)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("name", ["订单", "a[b]", "a.b"])
async def test_a_path_into_a_schema_begins_with_either_name(declared, form, name):
    reach = await declared(schema(**{name: schema(size="integer")}))
    for first in (name, *listed(reach, form)["properties"]):
        action = await reach.call("reach_schema", {"tool": "op", "path": f"{first}.size"})
        assert action.summary == '{"type":"integer"}'


@pytest.mark.parametrize(
    "args",
    [
        {**schema(None, owner="string", a="string"), "dependentRequired": {"a": ["owner"], "owner": ["a"]}},
        {"$ref": "#/$defs/top", "$defs": {"top": schema(owner="string", a={"$ref": "#/$defs/a%20b"}), "a b": LETTERS}},
    ],
)
async def test_a_bound_argument_is_neither_shown_nor_demanded(declared, args):
    reach = await declared(args, bind={"owner": "mei"})
    assert "owner" not in (await reach.call("reach_schema", {"tool": "op"})).summary
    for form in FORMATS[:3]:
        assert "owner" not in json.dumps(listed(reach, form)) and jsonschema_rs.is_valid(
            listed(reach, form), {"a": "x"}
        )


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"^\p{L}+$", r"^[\p{L}_]+$", r"^(?!\d)\w+$", r"^\w+(?<!1)$", r"\A[a-z]+\z", "^[a-z]++$", "(?i)^[A-Z]+$"),
        *("^(?<word>[a-z]+)$", "^(?P<word>[a-z]+)$", r"^([a-z])\1$", "^[a-z]{1,2048}$", r"^[a\u4e00-\u9fa5]+$"),
    ],
)
async def test_a_refused_pattern_is_checked_and_told(declared, pattern):
    reach = await declared(schema(v={"type": "string", "pattern": pattern}))
    assert [(await reach.call("op", {"v": each})).status for each in ("aa", "11")] == ["ok", "param_error"]
    for form in FORMATS:
        shown = listed(reach, form)["properties"]["v"]
        assert "pattern" not in shown and pattern in shown["description"]


@pytest.mark.parametrize("pattern", [r"^\d{4}-\d\d$", r"^(?:[a-z\-_.]+?|\\p)$", r"^\(\?=[^\]]*\+\+$", "^[一-龥]+$"])
async def test_a_common_pattern_stays(declared, pattern):
    reach = await declared(schema(v={"type": "string", "pattern": pattern}))
    assert {listed(reach, form)["properties"]["v"]["pattern"] for form in FORMATS} == {pattern}


@pytest.mark.parametrize(
    ("part", "value"),
    [
        ({"type": "array", "items": schema(name=LETTERS)}, [{"name": "张"}]),
        ({"type": "object", "propertyNames": LETTERS}, {"张": 1}),
        ({"patternProperties": {LETTERS["pattern"]: {"type": "integer"}}, "additionalProperties": False}, {"张": 1}),
        ({"type": "string", "not": LETTERS}, "1"),
        ({"oneOf": [LETTERS, {"type": "string", "pattern": r"^\p{N}+$"}]}, "1"),
        ({"if": LETTERS, "then": {"maxLength": 1}}, "11"),
        ({"$ref": "#/$defs/letters"}, "张"),
    ],
)
async def test_a_listing_without_its_patterns_takes_what_the_schema_does(declared, part, value):
    reach = await declared({**schema(v=part), "$defs": {"letters": LETTERS}})
    assert (await reach.call("op", {"v": value})).status == "ok"
    for form in FORMATS[:3]:
        shown = listed(reach, form)
        assert not re.search(r'"pattern":|"patternProperties":', json.dumps(shown))
        assert jsonschema_rs.is_valid(shown, {"v": value})


@pytest.mark.parametrize(
    ("draft", "pair"),
    [
        (DRAFT_07, {"items": [{"type": "number"}, {"type": "string"}], "additionalItems": False}),
        ({}, {"prefixItems": [{"type": "number"}, {"type": "string"}], "items": False}),
    ],
)
async def test_a_tuple_is_listed_as_a_list_and_checked_as_a_tuple(declared, draft, pair):
    reach = await declared({**draft, **schema(v={"type": "array", **pair})})
    statuses = [(await reach.call("op", {"v": each})).status for each in ([1, "a"], ["a", 1], [1, "a", 2])]
    assert statuses == ["ok", "param_error", "param_error"]
    for form in FORMATS:
        assert listed(reach, form)["properties"]["v"] == {
            "type": "array",
            "items": {"anyOf": [{"type": "number"}, {"type": "string"}]},
            "maxItems": 2,
            "description": "In order: number; string.",
        }


async def test_a_reference_to_a_part_that_moves_is_written_out(declared):
    point = {"type": "array", "items": [{"type": "number"}]}
    parts = {
        "at": point,
        "x": {"$ref": "#/properties/at/items/0"},
        "a b": "boolean",
        "y": {"$ref": "#/properties/a%20b"},
    }
    shown = listed(await declared({**DRAFT_07, **schema(**parts)}))["properties"]
    assert (shown["x"], shown["y"]) == ({"type": "number"}, {"type": "boolean"})


@pytest.mark.parametrize("form", FORMATS)
async def test_true_and_false_are_never_listed_as_schemas(declared, form):
    inner = {"type": "object", "properties": {"any": True, "never": False, "list": {"type": "array", "items": True}}}
    properties = {
        **inner["properties"],
        "inner": inner,
        "union": {"anyOf": [False, True]},
        "ref": {"$ref": "#/$defs/t"},
    }
    reach = await declared({"properties": properties, "$defs": {"t": True}})
    assert not re.search("true|false|never", json.dumps(listed(reach, form)))
    assert [(await reach.call("op", {name: 1})).status for name in ("any", "never")] == ["ok", "param_error"]
