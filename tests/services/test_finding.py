"""What a search of the calls matches, and for whom."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent_reach.core.errors import BadRequest
from support.people import FOR_MEI
from support.upstream import HANG_UP, schema

ANYTHING = {"type": "object", "additionalProperties": True}


async def found(reach, q=None, **keys):
    return [call.action_id for call in await reach.calls(q=q, **keys)]


async def test_a_search_matches_values_as_people_type_them(open_reach, upstream):
    reach = await open_reach(upstream.tool("stock", {"said": 'a 3" bolt\nout'}, args=ANYTHING))
    args = {"order": "SO-7781", "lines": [{"price": 12.5, "count": 1200}], "to": "Li.Na@Example.com", "off": "5%_a\nb"}
    call = await reach.call("stock", args, reason="客户催促尽快发货 by Friday")
    await reach.call("stock", {"order": "SO-7782", "price": 112.55})
    hits = [
        "so-7781",
        "O-7781",
        "ＳＯ－７７８１",
        "催促",
        "发",
        "12.50",
        "1,200",
        "1200.00",
        "li.na@example.com",
        "5%_a",
        "%",
    ]
    hits += ["friday 7781", '"by friday"', "“BY  Friday”", '7781 3"', '7781 "bolt out"']
    misses = ["SO-7783", "SO-778_", "SO-%", "lines", "price", "\\n", "nout", "催发", "2.50", "120.0", '"friday by"']
    misses += ["7781 7782", '"7781 12.5"', "' OR 1=1 --", "(.*"]
    assert {q: await found(reach, q) for q in hits} == {q: [call.action_id] for q in hits}
    assert {q: await found(reach, q) for q in misses} == {q: [] for q in misses}
    assert len(await found(reach, ' "" ')) == len(await found(reach, '"""')) == 2
    for q in ("a\0", "a" * 257):
        with pytest.raises(BadRequest, match="q must be"):
            await reach.calls(q=q)


async def test_a_search_matches_nothing_that_its_viewer_is_not_shown(open_api, upstream):
    api = await open_api(
        upstream.tool("stock", {"grade": "GRADE-1", "card": "6222020200112233"}, result={"redact": ["card"]}),
        upstream.write("enrol", {"echo": "hunter2-77"}, gate="none", args=schema(password="string", name="string")),
        upstream.tool("credit", {"limit": "LIMIT-9"}, permission={"required_roles": ["admin"]}),
        upstream.write("order", gate="none", exists=[{"tool": "credit"}]),
    )
    for tool in ("stock", "order", "order"):
        await api.client("bot", "mei").post("/v1/calls", json={"tool": tool})
    enrol = {"tool": "enrol", "args": {"password": "hunter2-77", "name": "Li Na"}, "reason": "set hunter2-77"}
    await api.client("bot", "mei").post("/v1/calls", json=enrol)

    async def listed(name, **query):
        return (await api.client(name).get("/v1/calls", params=query)).json()

    nothing = {"calls": [], "next": None}
    assert len((await listed("mei", q="GRADE-1"))["calls"]) == 1
    assert len((await listed("ada", q="LIMIT-9"))["calls"]) == 2
    assert len((await listed("mei", tool="credit"))["calls"]) == 2
    assert await listed("mei", q="LIMIT-9", limit=1) == await listed("tao", q="GRADE-1") == nothing
    assert len((await listed("mei", q='"li na"'))["calls"]) == 1
    assert await listed("ada", q="6222020200112233") == await listed("mei", q="hunter2") == nothing


async def test_a_call_is_found_at_once_by_what_it_says_now_on_any_node(open_reach, upstream, store):
    tool = upstream.write("order", HANG_UP, args=schema(sku="string"))
    one = await open_reach(tool, store=store)
    other = await open_reach(tool, store=store)
    call = await one.call("order", {"sku": "A-17"}, **FOR_MEI)
    assert await found(other, "a-17", status="pending") == [call.action_id]
    await one.decide(call.action_id, approve=True, user="mei")
    assert await found(other, "SO-55") == []
    await one.resolve(call.action_id, applied=True, output={"order": "SO-55"}, user="mei")
    assert await found(other, "SO-55 a-17") == [call.action_id]


async def test_a_period_includes_its_start_and_leaves_out_its_end(open_reach, upstream):
    reach = await open_reach(upstream.tool("stock"), timezone="Pacific/Kiritimati")
    first, second, third = [await reach.call("stock") for _ in range(3)]
    between = datetime.fromtimestamp((first.created_at + second.created_at) / 2, UTC)
    local = between.astimezone(ZoneInfo("Pacific/Kiritimati"))
    for moment in (between, local.isoformat(), local.isoformat().replace("+", " "), local.replace(tzinfo=None)):
        assert await found(reach, since=moment) == [third.action_id, second.action_id]
        assert await found(reach, until=moment) == [first.action_id]
    assert second.action_id in await found(reach, since=local.date(), until=local.date())
    assert await found(reach, until=local.date() - timedelta(days=2)) == await found(reach, since="2300-01-01") == []
    assert len(await found(reach, since="1900-01-01", until="9999-12-31")) == 3
    for period in ({"since": "yesterday"}, {"until": "2026-13-01"}, {"since": "2026-02-01", "until": "2026-01-01"}):
        with pytest.raises(BadRequest, match="must be"):
            await reach.calls(**period)
