import pytest

from agent_reach import BadRequest
from support.upstream import schema

TOOLS = [
    {"name": "trackParcel", "description": "Tell where a shipped parcel is.", "avoid": "Not for refunds."},
    {"name": "refund", "description": "退回一笔订单的货款。", "examples": ["give the customer their money back"]},
    {"name": "stock", "description": "查询商品的库存数量。", "aliases": ["inventory"]},
    {"name": "invoice", "description": "Issue a bill.", "input_schema": schema(vat={"description": "tax number"})},
    {"name": "payroll", "description": "List the salaries.", "permission": {"required_roles": ["finance"]}},
]


@pytest.fixture
async def reach(open_reach):
    return await open_reach(*TOOLS)


@pytest.mark.parametrize(
    ("query", "name", "why"),
    [
        ("tracking my parcels", "trackParcel", "parcels"),
        ("这个商品还有多少库存", "stock", "库存"),
        ("inventory", "stock", "name"),
        ("she wants her money back", "refund", "money"),
        ("ＴＡＸ number", "invoice", "tax"),
    ],
)
async def test_every_part_of_a_tool_is_searched_and_each_hit_says_why(reach, query, name, why):
    found = await reach.search(query)
    assert found.match and found.tools[0].name == name and why in found.tools[0].why


async def test_what_a_tool_avoids_does_not_count_for_it(reach):
    assert [hit.name for hit in (await reach.search("refunds")).tools] == ["refund"]


async def test_each_thing_that_is_asked_for_gets_a_tool(reach):
    found = await reach.search("Tell me where the shipped parcel is, and then issue her bill today", limit=2)
    assert {hit.name for hit in found.tools} == {"trackParcel", "invoice"}


@pytest.mark.parametrize("query", ["", "  ", "?!", "what is the", "write a sonnet", "数学证明"])
async def test_a_query_that_fits_nothing_is_no_match(reach, query):
    assert not (await reach.search(query)).match


@pytest.mark.parametrize("query", ["salaries", "payroll"])
async def test_only_tools_that_the_caller_may_call_are_found(reach, query):
    hidden = await reach.search(query, user="mei")
    assert (hidden.tools, hidden.match) == ([], False)
    assert (await reach.search(query, user="fin")).tools[0].name == "payroll"


async def test_the_candidates_go_in_the_trace(reach):
    found = await reach.search("库存", user="mei")
    (event,) = (await reach.trace(found.trace_id, user="mei"))["events"]
    assert event["candidates"][0] == {"name": "stock", "score": found.tools[0].score, "why": found.tools[0].why}


async def test_an_empty_catalogue_can_be_searched(open_reach):
    assert (await (await open_reach()).search("anything")).tools == []


@pytest.mark.parametrize(("query", "limit"), [(None, 5), ("a", 0), ("a" * 20_001, 5)], ids=["none", "limit", "long"])
async def test_a_malformed_search_is_refused(reach, query, limit):
    with pytest.raises(BadRequest):
        await reach.search(query, limit=limit)
