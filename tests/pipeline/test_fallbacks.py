import pytest

from support.upstream import HANG_UP, Answer, schema

DOWN = Answer({}, 503)


async def test_the_first_fallback_that_may_take_the_call_answers(upstream, open_reach):
    reach = await open_reach(
        upstream.tool("live", DOWN, fallback=["private", "gated", "writer", "picky", "broken", "mirror"]),
        upstream.tool("private", permission={"required_roles": "finance"}),
        upstream.tool("gated", gate="confirm"),
        upstream.write("writer", gate="none"),
        upstream.tool("picky", args=schema(more="string")),
        upstream.tool("broken", DOWN, fallback=["deeper"]),
        upstream.tool("deeper"),
        upstream.tool("mirror", {"data": 7}, result={"select": "data"}, fallback=["live"]),
    )
    action = await reach.call("live", user="mei")
    assert (action.tool, action.output, action.flags) == ("live", 7, ["degraded"]) and "mirror" in action.summary
    assert {each.path for each in upstream.received} == {"/live", "/broken", "/mirror"}


@pytest.mark.parametrize(("answer", "status"), [(Answer({}, 404), "error"), (Answer({}, 429), "busy")])
async def test_the_callers_own_mistake_or_pace_gets_no_fallback(upstream, open_reach, answer, status):
    reach = await open_reach(upstream.tool("live", answer, fallback="mirror"), upstream.tool("mirror"))
    assert (await reach.call("live")).status == status and not upstream.got("mirror")


async def test_a_write_moves_on_only_while_it_surely_has_not_happened(upstream, open_reach):
    first = upstream.write("first", DOWN, execution={"not_applied": [503]}, fallback=["second", "third"])
    reach = await open_reach(first, upstream.write("second", HANG_UP), upstream.write("third"))
    action = await reach.decide((await reach.call("first")).action_id, approve=True)
    assert action.status == "unknown" and [each.path for each in upstream.received] == ["/first", "/second"]


async def test_an_open_breaker_goes_straight_to_the_fallback(upstream, open_reach):
    tools = upstream.tool("live", DOWN, fallback="mirror"), upstream.tool("mirror")
    reach = await open_reach(*tools, breaker={"failures": 1}, retry={"max_attempts": 1})
    assert [(await reach.call("live")).status for _ in range(3)] == ["ok"] * 3 and len(upstream.got("live")) == 1


async def test_adaptive_routing_leaves_a_failing_tool_and_returns_to_it(upstream, open_reach):
    tools = (
        upstream.tool("live", DOWN, fallback="mirror", routing="adaptive"),
        upstream.tool("mirror", Answer({}, after=0.06)),
    )
    reach = await open_reach(*tools, breaker={"failures": 1000}, retry={"max_attempts": 1})
    for _ in range(25):
        await reach.call("live")
    assert 2 <= len(upstream.got("live")) <= 3
    upstream.answer("live", {})
    assert [(await reach.call("live")).flags for _ in range(100)].count([]) > 20


async def test_a_read_that_stands_in_for_a_write_leaves_no_doubt(upstream, open_reach):
    pay = upstream.write("pay", DOWN, gate="none", execution={"not_applied": [503]}, fallback="quote")
    reach = await open_reach(pay, upstream.tool("quote", HANG_UP))
    assert (await reach.call("pay")).status == "error" and upstream.got("quote")


async def test_a_fallback_that_must_be_audited_is(upstream, open_reach):
    mirror = upstream.tool("mirror", permission={"audit_level": "high"})
    reach = await open_reach(upstream.tool("live", DOWN, fallback="mirror"), mirror)
    assert (await reach.call("live")).audited


async def test_adaptive_routing_leaves_a_fallback_that_has_begun_to_refuse(upstream, open_reach):
    live = upstream.tool("live", DOWN, DOWN, {}, fallback="mirror", routing="adaptive")
    reach = await open_reach(live, upstream.tool("mirror", {}, {}, Answer({}, 403)), retry={"max_attempts": 1})
    for _ in range(15):
        await reach.call("live")
    assert len(upstream.got("mirror")) < 8
