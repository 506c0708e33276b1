import asyncio
import json

import pytest
from typer.testing import CliRunner

from agent_reach.cli import app
from support.people import token_of
from support.upstream import Answer
from support.waiting import soon

LEARN = {"semantic_router": {"enabled": False, "learn": True}}
QUESTION = "anything left on the shelves"


@pytest.fixture
def tools(upstream):
    return [upstream.tool("stock"), upstream.tool("weather"), upstream.tool("broken", Answer({}, 400))]


async def listed(admin, status="proposed"):
    return (await admin.get("/v1/examples", params={"status": status})).json()["examples"]


async def use(reach, question, tool="stock"):
    found = await reach.search(question, user="mei")
    await reach.call(tool, user="mei", trace_id=found.trace_id)


async def test_an_example_counts_everywhere_from_acceptance_to_dismissal(open_api, open_reach, tools, store):
    api = await open_api(*tools, store=store, **LEARN)
    other = await open_reach(*tools, store=store)
    bot = api.client("bot", "mei")
    ada = api.client("ada")
    await bot.post("/v1/tools/search", json={"query": QUESTION}, headers={"X-Reach-Session": "s"})
    await bot.post("/v1/calls", json={"tool": "stock", "session": "s"})
    (example,) = await soon(lambda: listed(ada))
    assert (example["tool"], example["query"]) == ("stock", QUESTION)

    async def matches(wanted, reach=other):
        return (await reach.search(QUESTION)).match == wanted

    assert await matches(False)
    decision = f"/v1/examples/{example['id']}/decision"
    assert (await ada.post(decision, json={"accept": True})).json()["decided_by"] == "ada"
    assert await matches(True, await open_reach(*tools, store=store))
    await soon(lambda: matches(True))
    await ada.post(decision, json={"accept": False})
    await soon(lambda: matches(False))
    assert (await ada.post(decision, json={"accept": True})).status_code == 404


async def test_only_the_askers_own_first_success_is_proposed(open_api, open_reach, tools):
    ada = (await open_api(*tools)).client("ada")
    off = await open_reach(*tools)
    await use(off, "asked while learning is off")
    reach = await open_reach(*tools, **LEARN)
    await use(reach, "long " * 100)
    await reach.search(f"mail li@example.com {token_of('mei')}", user="mei", session="s")
    await reach.call("weather", user="tao", session="s")
    await reach.call("weather", user="mei", session="another")
    for tool in ("broken", "stock", "weather"):
        await reach.call(tool, user="mei", session="s")
    for _ in range(2):
        await use(reach, "is it raining", "weather")

    async def proposed():
        found = [(each["tool"], each["query"], each["seen"]) for each in await listed(ada)]
        return ("weather", "is it raining", 2) in found and found

    assert await soon(proposed) == [("stock", "mail *** ***", 1), ("weather", "is it raining", 2)]


async def test_only_an_admin_in_person_sees_or_decides(open_api, tools):
    api = await open_api(*tools, **LEARN)
    for client in (api.client("mei"), api.client("superbot"), api.client("superbot", "ada")):
        assert (await client.get("/v1/examples")).status_code == 403
        assert (await client.post("/v1/examples/ex_1/decision", json={"accept": True})).status_code == 403


async def test_proposals_are_bounded_and_pruned_but_accepted_ones_stay(open_api, open_reach, tools, tmp_path):
    ada = (await open_api(*tools)).client("ada")
    reach = await open_reach(*tools, **LEARN)
    for number in range(55):
        await use(reach, f"question {number}")
    await use(reach, "is it raining", "weather")

    async def count_is(wanted):
        return len(await listed(ada)) == wanted

    async def command(*words):
        words = ["examples", *words, "--json", "--config", str(tmp_path / "config.yaml")]
        return json.loads((await asyncio.to_thread(CliRunner().invoke, app, words)).stdout)

    await soon(lambda: count_is(51))
    accepted = await command("--accept", (await command())["examples"][-1]["id"])
    assert accepted["tool"] == "weather"
    await open_reach(*tools, retention={"calls_days": 1e-6})
    await soon(lambda: count_is(0))
    assert await command("--accepted") == {"examples": [accepted]}
