import asyncio
import json
import time
from hashlib import sha256

import pytest

from agent_reach.credentials.cipher import audit_key_of
from agent_reach.store import chain
from agent_reach.store.audit import Audit
from agent_reach.store.audit.pruning import prune_chain
from agent_reach.store.audit.queries import PAGE, RECORDS, WITH_CALLS
from agent_reach.store.audit.walk import BrokenChain
from agent_reach.store.database import Database
from agent_reach.store.engines import store_url
from support.people import FOR_MEI, write_config
from support.process import cli
from support.upstream import HANG_UP, schema
from support.waiting import soon


@pytest.fixture
async def database(store, tmp_path):
    database = Database(store_url(store, tmp_path), audit_key_of(tmp_path))
    await database.open()
    yield database
    await database.close()


@pytest.fixture
def tools(upstream):
    return [
        upstream.write("pay", args=schema(n="integer"), gate="none"),
        upstream.write("ask"),
        upstream.write("lose", HANG_UP, gate="none"),
        upstream.tool("glance"),
        upstream.tool("salaries", permission={"audit_level": "high", "required_roles": "clerk"}),
    ]


async def records(database):
    return [json.loads(line) async for line in Audit(database).export()]


async def test_writes_high_reads_decisions_denials_and_registry_changes_are_covered(open_api, tools, store, database):
    api = await open_api(*tools, store=store)
    bot = api.client("bot", "mei")
    ada = api.client("ada")
    for tool in ("glance", "salaries", "ask"):
        asked = (await bot.post("/v1/calls", json={"tool": tool})).json()
    for person in (bot, api.client("mei")):
        await person.post(f"/v1/calls/{asked['action_id']}/decision", json={"approve": False})
    await api.client("gus").post("/v1/calls", json={"tool": "salaries"})
    await ada.put("/v1/tools/extra", json={})
    await ada.delete("/v1/tools/extra")
    await ada.get("/v1/calls")  # which puts what is only noted on disk
    assert {(each["event"], each.get("tool"), each.get("status")) for each in await records(database)} == {
        ("configuration", None, None),
        ("call", "salaries", "ok"),
        ("call", "salaries", "denied"),
        ("call", "ask", "pending"),
        ("call", "ask", "rejected"),
        ("decision_refused", None, None),
        ("tool_registered", "extra@1.0.0", None),
        ("tool_removed", "extra", None),
    }
    assert (await Audit(database).verify()).records == 8


async def test_several_nodes_make_one_chain(open_reach, tools, store, database):
    nodes = [await open_reach(*tools, store=store) for _ in range(2)]
    await asyncio.gather(*(nodes[n % 2].call("pay", {"n": n}) for n in range(40)))
    assert (await Audit(database).verify()).records == 81


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("UPDATE audit SET body = replace(body, 'mei', 'tao') WHERE seq = 3", "record 3 was changed"),
        ("DELETE FROM audit WHERE seq = 3", "record 3 is missing"),
        ("DELETE FROM audit WHERE seq = 1", "record 1 is missing"),
        ("UPDATE audit SET body = '' WHERE seq = 1", "not by retention"),
        ("DELETE FROM audit WHERE seq > 4", "differs from record 4"),
        ("DELETE FROM audit WHERE seq > 1", "has no record"),
        ("UPDATE actions SET body = replace(body, 'mei', 'tao')", "was changed, and differs"),
        ("UPDATE actions SET status = 'error'", "was changed, and differs"),
        ("UPDATE actions SET audited = 0, body = '{}'", "was changed, and differs"),
        ("DELETE FROM actions", "was deleted"),
        ("UPDATE actions SET user_name = 'tao'", "was changed, and differs"),
        ("UPDATE actions SET trace_id = 'hidden'", "was changed, and differs"),
        ("UPDATE audit SET action_id = (SELECT min(id) FROM actions) WHERE seq = 1", "to stand for the call"),
    ],
)
async def test_tampering_is_found(open_reach, tools, store, database, sql, said):
    reach = await open_reach(*tools, store=store)
    for n in range(2):
        await reach.call("pay", {"n": n}, **FOR_MEI)
    await Audit(database).verify()
    await database.write(lambda cursor: cursor.control(sql))
    with pytest.raises(BrokenChain, match=said):
        await Audit(database).verify()


async def test_retention_keeps_the_chain_whole_and_an_open_call_in_it(open_reach, tools, store, database):
    reach = await open_reach(*tools, store=store, retention={"audit_days": 0.5 / 86400})
    lost = await reach.call("lose")
    paid = await reach.call("pay", {"n": 1})

    async def is_pruned():
        return (found := await records(database))[0]["seq"] > 5 and found

    kept = {each.get("action_id") for each in await soon(is_pruned)}
    assert (lost.action_id in kept, paid.action_id in kept) == (True, False)
    assert [call.tool for call in await reach.calls()] == ["lose"]
    await Audit(database).verify()
    await database.write(lambda cursor: cursor.control("DELETE FROM actions"))
    with pytest.raises(BrokenChain, match=f"the open call {lost.action_id} was deleted"):
        await Audit(database).verify()


async def test_pruning_beside_a_check_is_not_tampering(database):
    await database.write(lambda cursor: [chain.append_event(cursor, "secret_set") for _ in range(10 * PAGE)])
    await Audit(database).verify()
    pruning = asyncio.create_task(prune_chain(database, time.time() + 0.002))
    while not pruning.done():
        await Audit(database).verify()
    assert (await Audit(database).verify()).records < PAGE


def test_the_commands_print_a_head_and_lines_that_anyone_can_check(tools, tmp_path):
    config = ("--config", write_config(tmp_path, tools))
    cli("call", "pay", '{"n": 1}', *config)
    head = json.loads(cli("audit", "verify", "--json", *config).stdout)["head"]
    link = "0" * 64
    for line in cli("audit", "export", *config).stdout.splitlines():
        link = sha256((link + "{" + line.split(",", 3)[3]).encode()).hexdigest()
    assert link == head
    assert [cli("audit", "verify", "--head", each, *config).returncode for each in (head, "f" * 64)] == [0, 1]


async def test_who_cancelled_a_task_is_on_record(open_reach, tools, store, database):
    reach = await open_reach(*tools, store=store)
    task = await reach.tasks.start(steps=[{"id": "ask", "tool": "ask"}], **FOR_MEI)
    await reach.tasks.cancel(task.task_id, user="ada")
    assert [each["user"] for each in await records(database) if each["event"] == "task_cancelled"] == ["ada"]


async def test_large_records_are_read_a_few_at_a_time(database):
    for _ in range(20):
        await database.write(lambda cursor: chain.append_event(cursor, "note", text="x" * (1 << 20)))
    assert (await Audit(database).verify()).records == 20
    assert [each["seq"] for each in await records(database)] == list(range(1, 21))
    pages = await database.read(lambda cursor: [cursor.all(each, after=0) for each in (RECORDS, WITH_CALLS)])
    assert [len(page) for page in pages] == [8, 8]
    await prune_chain(database, time.time())
    assert {each["event"] for each in await records(database)} == {"pruned"}
