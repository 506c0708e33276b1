import copy

import pytest

from agent_reach import ConfigError, repair_arguments
from support.upstream import schema

WORDS = {"type": "array", "items": {"type": "string"}}
COUNTS = {"type": "array", "items": {"type": "integer"}}
STATE = {"enum": ["in_progress", "done", "A-", "A"], "x-labels": {"done": ["完成", "finished"]}}
ONE_OR_MANY = {"anyOf": [{"type": "integer"}, COUNTS]}


def repair(wanted, given):
    return repair_arguments(schema(v=wanted), {"v": given})


@pytest.mark.parametrize(
    ("wanted", "given", "expected"),
    [
        ("integer", "-12", -12),
        ("integer", "12,345,678", 12345678),
        ("integer", "７", 7),
        ("integer", "两千零五", 2005),
        ("integer", "十二", 12),
        ("integer", "壹佰贰拾", 120),
        ("integer", "1.5万", 15000),
        ("integer", 7.0, 7),
        ("integer", "98765432109876543210987", 98765432109876543210987),
        ("number", "19.99", 19.99),
        ("number", "负三点五", -3.5),
        ("string", 20260105, "20260105"),
        ("string", 19.99, "19.99"),
        ("boolean", "NO", False),
        ("boolean", 1, True),
        (["boolean", "null"], "None", None),
        (WORDS, "红、绿、蓝", ["红", "绿", "蓝"]),
        (WORDS, "['a', 'b',]", ["a", "b"]),
        (WORDS, 7, ["7"]),
        (WORDS, "[]", []),
        (COUNTS, "100, 200", [100, 200]),
        ({"type": "array", "items": {"enum": ["a, b", "c"]}}, "a, b", ["a, b"]),
        ({"type": "array", "items": schema(n="integer")}, '{"N": "1"}', [{"n": 1}]),
        ({"type": "array", "prefixItems": [{"type": "integer"}, {"type": "boolean"}]}, ["1", "yes"], [1, True]),
        (STATE, "In Progress", "in_progress"),
        (STATE, "完成", "done"),
        (STATE, "a-", "A-"),
        ({"enum": [1, 2]}, "2", 2),
        (ONE_OR_MANY, "5", 5),
        (ONE_OR_MANY, "5, 6", [5, 6]),
        ({"anyOf": [WORDS, {"type": "null"}]}, "null", None),
        ({"allOf": [schema(a="integer"), schema(b="boolean")]}, {"a": "1", "B": "no"}, {"a": 1, "b": False}),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, {"x": "1"}, {"x": 1}),
    ],
)
def test_a_value_with_one_reading_is_repaired(wanted, given, expected):
    fixed = repair({"type": wanted} if isinstance(wanted, list) else wanted, given)
    assert (fixed.errors, repr(fixed.args["v"])) == ([], repr(expected))
    assert fixed.repairs


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        *[
            ("integer", given)
            for given in ["1.000", "12,34", "三四", "一百五", "10²", "1_000", 2.5, False, 1e22, "1e999"]
        ],
        ("string", True),
        ("string", 5.0),
        ("boolean", 2),
        (COUNTS, "1,000"),
        (COUNTS, "[1, 2"),
        (WORDS, "a,,b"),
        (WORDS, "null"),
        ({"enum": [1, -1.5]}, "-1"),
        ({"enum": ["a", "b"], "x-labels": {"a": ["x"], "b": ["x"]}}, "x"),
        ({"anyOf": [{"type": "integer"}, {"type": "boolean"}]}, "1"),
        (schema(zip="string"), "{'zip': 010020}"),
        (schema(n="integer"), '{"n": 1, "n": 2}'),
    ],
)
def test_a_value_with_two_readings_or_none_is_refused(wanted, given):
    assert repair(wanted, given).errors


def test_a_recursive_schema_is_repaired_through_its_references():
    part = schema("qty", qty="integer", parts={"type": "array", "items": {"$ref": "#/$defs/零件"}})
    tree = {**schema(top={"$ref": "#/$defs/零件"}), "$defs": {"零件": part}}
    fixed = repair_arguments(tree, {"top": {"qty": "1", "parts": [{"Qty": "2"}]}})
    assert fixed.args == {"top": {"qty": 1, "parts": [{"qty": 2}]}}
    assert [each["path"] for each in fixed.repairs] == ["top.qty", "top.parts[0].qty", "top.parts[0].qty"]


def test_a_union_of_objects_is_told_apart_by_its_constant():
    kinds = [schema(kind={"const": "card"}, number="string"), schema(kind={"const": "cash"}, number="integer")]
    assert repair({"oneOf": kinds}, {"kind": "CASH", "number": "5"}).args == {"v": {"kind": "cash", "number": 5}}


def test_only_a_valid_default_is_filled_in():
    listing = schema("", page={"type": "integer", "default": 1}, size={"type": "integer", "default": "many"})
    assert repair_arguments(listing, {}).args == {"page": 1}


def test_the_given_arguments_are_left_as_they_were():
    given = {"Tags": "a,b", "note": None}
    before = copy.deepcopy(given)
    assert repair_arguments(schema("tags", tags=WORDS, note="string"), given).args == {"tags": ["a", "b"]}
    assert given == before


@pytest.mark.parametrize("text", ['{"n": 12', '{"n": 1, "s": "ab', "```json\n{'n': 1", '{"n": 1} {"n": 2}', "{,}"])
def test_text_that_was_cut_off_is_never_completed(text):
    assert repair_arguments(schema("", n="integer", s="string"), text).errors


def test_quotes_and_commas_inside_text_survive_loose_json():
    fixed = repair_arguments(schema(s="string"), """```json\n{s: 'it\\'s "x", ] True',}\n```""")
    assert fixed.args == {"s": """it's "x", ] True"""}


@pytest.mark.parametrize("bad", [float("nan"), "\ud800", object()])
def test_what_json_cannot_hold_is_an_error_and_not_an_exception(bad):
    assert repair({}, bad).errors


@pytest.mark.parametrize(("extra", "allowed"), [({}, False), ({"additionalProperties": True}, True)])
def test_an_unlisted_name_needs_an_open_schema(extra, allowed):
    assert (not repair_arguments({**schema(n="integer"), **extra}, {"n": 1, "force": True}).errors) is allowed


def test_every_bad_argument_is_named_in_the_chosen_language():
    order = schema(sku="string", quantity={"type": "integer", "minimum": 1})
    assert sorted(repair_arguments(order, {"quantity": 0}).errors) == [
        "quantity must be at least 1 (got 0)",
        "sku is required",
    ]
    assert "缺少 sku" in repair_arguments(order, {"quantity": 0}, language="zh").errors


def test_an_invalid_schema_is_the_programmers_error():
    with pytest.raises(ConfigError, match='did you mean "integer"'):
        repair_arguments(schema(n="intger"), {})
