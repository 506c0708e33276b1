import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_reach.core.expressions import Expression
from agent_reach.core.messages import Translator
from agent_reach.core.text import compose, whole
from agent_reach.results.digest import Digest

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=15,
)
ROWS = [{"id": n, "city": "上海" if n % 4 else "北京", "price": f"{n}.50", "note": None} for n in range(5, 1005)]
SHAPES = {
    "rows": (ROWS, ["1000 rows", "id: 5 to 1004", "上海 ×750", "5.50 to 1004.50", "1000 empty", '{"id":5,']),
    "wrapped": ({"page": 1, "数据": {"the-rows": ROWS}}, ["page: 1", "1000 rows"]),
    "numbers": (list(range(3000)), ["3000 rows", "0 to 2999"]),
    "matrix": ([[n, "x"] for n in range(900)], ["900 rows", "[0]: 0 to 899"]),
    "keyed": ({f"sku-{n}": {"left": n} for n in range(500)}, ["500 keys", "left: 0 to 499"]),
    "text": ({"body": "长" * 9000}, ["9000 characters"]),
    "wide": ([{f"column_{c}": f"value {n}" for c in range(30)} for n in range(50)], ["50 rows", "column_29"]),
    "late": ({**{f"g{g}": {f"f{f}": f for f in range(30)} for g in range(9)}, "rows": ROWS}, ["1000 rows"]),
}


@settings(max_examples=150)
@given(VALUES, st.integers(1, 400), st.lists(st.text(), max_size=3), st.sampled_from(["en", "zh"]))
def test_a_digest_of_anything_keeps_to_its_limit_and_suggests_a_valid_query(value, limit, tail, language):
    digest = Digest(value, Translator(language))
    assert len(compose(limit, digest.text(limit - 100), tail)) <= limit
    assert Expression(digest.query)(value) is not None or "null" in json.dumps(value)


@given(VALUES, st.lists(st.text(min_size=1), max_size=3))
def test_what_fits_is_whole(value, tail):
    limit = len(json.dumps(value, ensure_ascii=False)) + 5
    text = whole(value, limit)
    assert len(text) <= limit
    if text:
        lines = "\n".join([text, *tail])
        assert compose(len(lines), text, tail) == lines


@pytest.mark.parametrize("limit", [1, 40, 120, 300, 2000])
async def test_a_summary_never_passes_max_chars(open_reach, upstream, limit):
    replies = [data for data, _ in SHAPES.values()] + [[{}] * 900, [[]] * 900, None, 5]
    result = {"max_chars": limit, "warn": [{"when": "`true`", "message": "careful " * 20}]}
    reach = await open_reach(upstream.tool("report", *replies, result=result))
    for _ in replies:
        action = await reach.call("report", {})
        assert (action.status, 0 < len(action.summary) <= limit) == ("ok", True)


@pytest.mark.parametrize("shape", SHAPES)
async def test_a_long_result_is_described_and_its_suggested_query_gives_a_whole_answer(open_reach, upstream, shape):
    data, facts = SHAPES[shape]
    reach = await open_reach(upstream.tool("report", data))
    action = await reach.call("report", {})
    assert action.flags == ["truncated"]
    assert [fact for fact in facts if fact not in action.summary] == []
    part = await reach.call("reach_raw", action.summary.rpartition("reach_raw ")[2])
    assert (part.status, part.flags, bool(part.output)) == ("ok", [], True)
    assert await reach.raw(action.action_id) == data


@pytest.mark.parametrize("select", ["data", "abs(data)"], ids=["applies", "fails"])
async def test_the_suggested_query_allows_for_select(open_reach, upstream, select):
    reach = await open_reach(upstream.tool("report", {"data": ROWS * 2}, result={"select": select}))
    action = await reach.call("report", {})
    assert action.output is None  # over 64 KiB
    assert (await reach.call("reach_raw", action.summary.rpartition("reach_raw ")[2])).output == ROWS[:10]


async def test_a_bad_query_is_the_models_to_repair(open_reach, upstream):
    reach = await open_reach(upstream.tool("report", ROWS))
    action = await reach.call("report", {})
    for query in ["[", "&id", "to_array(&id)", "[::0]", "`NaN`", '`"\\ud800"`', "[@,@]|" * 60 + "@"]:
        answer = await reach.call("reach_raw", {"action_id": action.action_id, "query": query})
        assert answer.status == "param_error", query
