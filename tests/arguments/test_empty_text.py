"""Empty text for an optional argument that cannot be empty."""

import pytest

from agent_reach import repair_arguments
from support.upstream import schema

DATE = {"type": "string", "format": "date"}


@pytest.mark.parametrize(
    "part",
    [
        *("integer", "boolean", "array", "object", DATE, {"enum": ["a"]}, {"type": "string", "minLength": 1}),
        *({"type": "string", "format": "phone"}, {"anyOf": [{"type": "integer"}, {"type": "null"}]}),
    ],
)
def test_it_is_dropped_at_any_depth_unless_the_argument_is_required(part):
    optional = schema(None, v=part, rows={"type": "array", "items": schema(None, v=part)})
    fixed = repair_arguments(optional, {"v": "", "rows": [{"v": ""}]})
    assert (fixed.args, fixed.errors) == ({"rows": [{}]}, [])
    assert [(each["path"], each["kind"]) for each in fixed.repairs] == [("v", "dropped"), ("rows[0].v", "dropped")]
    assert repair_arguments(schema(v=part), {"v": ""}).errors


@pytest.mark.parametrize("part", ["string", {}, {"enum": ["", "a"]}, {"anyOf": [DATE, {"const": ""}]}])
def test_it_stays_where_it_is_valid(part):
    assert repair_arguments(schema(None, v=part), {"v": ""}).args == {"v": ""}


def test_an_entry_of_a_map_is_never_dropped():
    counts = {"type": "object", "additionalProperties": {"type": "integer"}}
    assert repair_arguments(schema(counts=counts), {"counts": {"apples": ""}}).errors


@pytest.mark.parametrize("keys", [{"method": "PATCH"}, {"method": "DELETE"}, {"execution": {"body_type": "form"}}])
async def test_it_is_refused_where_it_could_clear_a_field_or_lose_a_filter(upstream, open_reach, keys):
    reach = await open_reach(upstream.write("op", args=schema(None, due=DATE), risk="write", gate="none", **keys))
    assert "due cannot be empty" in (await reach.call("op", {"due": ""})).summary and not upstream.received


async def test_any_other_write_says_what_was_left_out(upstream, open_reach):
    reach = await open_reach(upstream.write("op", args=schema(None, due=DATE), gate="none"))
    assert "due cannot be empty and was left out" in (await reach.call("op", {"due": ""})).summary
    assert upstream.received[0].json == {}


async def test_a_write_says_so_when_a_default_takes_its_place(upstream, open_reach):
    args = schema(None, days={"type": "integer", "default": 30})
    action = await (await open_reach(upstream.write("op", args=args, gate="none"))).call("op", {"days": ""})
    assert upstream.received[0].json == {"days": 30}
    assert "has its default" in action.summary and "left out" not in action.summary
