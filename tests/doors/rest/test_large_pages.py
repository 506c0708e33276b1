from agent_reach.store.sizes import MAX_PAGE_BYTES
from support.console import Console
from support.upstream import schema

LARGE = "x" * 900_000


async def every_page(client, path, key, **query):
    found = []
    while True:
        reply = await client.get(path, params=query)
        assert len(reply.content) < MAX_PAGE_BYTES * 1.1
        found += reply.json()[key]
        query["cursor"] = reply.json().get("next")
        if not query["cursor"]:
            return found


async def test_pages_of_large_calls_are_bounded_and_lose_none(store, open_api, open_reach, upstream):
    tool = upstream.write("note", args=schema(text="string"))
    reach = await open_reach(tool, store=store)
    made = []
    for n in range(22):
        text = f"{'even' if n % 2 == 0 else 'odd'} {n} {LARGE if n % 2 == 0 else ''}"
        made.append((await reach.call("note", {"text": text}, trace_id="t", user="mei")).action_id)
    mei = (await open_api(tool, store=store)).client("mei")

    async def ids(path, **query):
        return [call["action_id"] for call in await every_page(mei, path, "calls", **query)]

    for query in ({"limit": 500}, {"status": "pending"}, {"tool": "note"}, {"tool": "note", "limit": 7}):
        assert await ids("/v1/calls", **query) == made[::-1]
    assert await ids("/v1/calls", q="even") == made[::2][::-1]
    assert await ids("/v1/traces/t") == made
    assert len(await reach.calls(user="mei")) == len((await reach.trace("t", user="mei"))["calls"]) == 22


async def test_pages_of_large_tasks_are_bounded_and_lose_none(open_api, upstream):
    mei = (await open_api(upstream.write("pay"))).client("mei")
    task = {"steps": [{"id": "pay", "tool": "pay"}], "input": {"text": LARGE}}
    made = [(await mei.post("/v1/tasks", json=task)).json()["task_id"] for _ in range(11)]
    assert [each["task_id"] for each in await every_page(mei, "/v1/tasks", "tasks")] == made[::-1]


async def test_a_flood_of_large_calls_hides_nobody_elses_from_the_inbox(open_api, open_reach, upstream):
    tool = upstream.write("note", args=schema(text="string"), gate="approve")
    reach = await open_reach(tool)
    earlier = await reach.call("note", {"text": "mine"}, user="tao")
    for n in range(38):
        await reach.call("note", {"text": f"{n} {LARGE}"}, user="mei")
    async with Console((await open_api(tool)).url) as console:
        await console.sign_in("ada")
        assert earlier.action_id in (await console.open("/console")).text
