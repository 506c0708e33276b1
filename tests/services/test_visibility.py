import asyncio

from support.people import FOR_MEI
from support.upstream import Answer, schema


async def test_a_call_and_its_parts_exist_only_for_its_people(open_api, upstream):
    picture = Answer(b"\x89PNG\x00\xff", headers={"Content-Type": "image/png"})
    api = await open_api(upstream.tool("stock"), upstream.tool("photo", picture))
    bot = api.client("bot", "mei")
    stock, photo = [(await bot.post("/v1/calls", json={"tool": name})).json() for name in ("stock", "photo")]
    call = f"/v1/calls/{stock['action_id']}"
    file = photo["artifacts"][0]["url"]
    assert (await bot.get(file)).content == picture.body
    insiders = [("mei",), ("ada",), ("bot", "mei")]
    for who in [*insiders, ("tao",), ("bot",), ("bot", "tao"), ("superbot", "mei"), ("superbot", "ada")]:
        viewer = api.client(*who)
        sees = who in insiders
        for path in (call, f"{call}/raw", file, f"/v1/traces/{stock['trace_id']}"):
            assert (await viewer.get(path)).status_code == (200 if sees else 404), (who, path)
        assert (stock["action_id"] in (await viewer.get("/v1/calls")).text) == sees
        for tool in ("reach_raw", "reach_status"):
            asked = await viewer.post("/v1/calls", json={"tool": tool, "args": {"action_id": stock["action_id"]}})
            assert asked.json()["status"] == ("ok" if sees else "param_error")


async def test_an_approver_sees_only_what_was_put_to_them_in_a_shared_trace(open_reach, upstream):
    finance = {"approver_roles": ["finance"]}
    reach = await open_reach(upstream.tool("stock", permission=finance), upstream.write("pay", permission=finance))
    for tool in ("stock", "pay"):
        await reach.call(tool, trace_id="t", **FOR_MEI)
    await reach.call("stock", trace_id="t", user="tao")
    for user, tools in {"fin": ["pay"], "mei": ["stock", "pay"], "tao": ["stock"]}.items():
        assert [each["tool"] for each in (await reach.trace("t", user=user))["calls"]] == tools


async def test_pages_run_newest_first_without_gaps(open_api, upstream):
    mei = (await open_api(upstream.write("pay", args=schema(n="integer")))).client("mei")
    for n in (0, 1, "bad", 2, 3):
        await mei.post("/v1/calls", json={"tool": "pay", "args": {"n": n}})
    first = (await mei.get("/v1/calls?status=pending&limit=2")).json()
    second = (await mei.get(f"/v1/calls?status=pending&limit=2&cursor={first['next']}")).json()
    assert [each["args"]["n"] for each in first["calls"] + second["calls"]] == [3, 2, 1, 0]
    assert second["next"] is None


async def test_a_wait_ends_with_the_outcome_or_when_its_time_is_up(open_api, upstream):
    mei = (await open_api(upstream.write("pay"))).client("mei")
    call = f"/v1/calls/{(await mei.post('/v1/calls', json={'tool': 'pay'})).json()['action_id']}"
    waiting = asyncio.create_task(mei.get(f"{call}?wait=50"))
    assert (await mei.get(f"{call}?wait=0.1")).json()["status"] == "pending"
    await mei.post(f"{call}/decision", json={"approve": True, "note": "fine"})
    done = (await waiting).json()
    assert (done["status"], done["decision"]["by"], done["decision"]["note"]) == ("ok", "mei", "fine")
