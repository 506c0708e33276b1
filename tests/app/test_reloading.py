"""Edits to a running gateway's files."""

import asyncio
import json
import sys
import threading

import pytest

from agent_reach import Reach
from agent_reach.app.gateway import Gateway
from agent_reach.auth.first_start import create_people
from agent_reach.catalog.builder import Builder
from agent_reach.channels.base import Sender
from agent_reach.config.loader import load_config
from agent_reach.core.call import Call
from agent_reach.core.caller import OWNER
from agent_reach.core.reply import Reply
from support.people import USERS, listed, write_config
from support.upstream import Answer
from support.waiting import soon


def names(reach):
    return {tool["name"] for tool in reach.tools() if not tool["name"].startswith("reach_")}


async def test_an_atomic_save_takes_effect_and_python_tools_stay(upstream, open_reach, tmp_path):
    reach = await open_reach(upstream.tool("old"))
    reach.tool(lambda: 7, name="own", risk="read")
    write_config(tmp_path / "draft", [upstream.tool("new")], language="zh").replace(tmp_path / "config.yaml")
    await soon(lambda: names(reach) == {"new", "own"})
    assert (await reach.call("own")).output == 7 and "工具" in (await reach.call("old")).summary


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("reach:\n", "is empty"),
        ('{"users": [{"na', "line "),
        ("timzone: UTC", "timzone"),
        (None, "read"),
    ],
)
async def test_a_bad_edit_is_logged_once_and_changes_nothing(upstream, open_reach, tmp_path, caplog, text, cause):
    reach = await open_reach(upstream.tool("stock"))
    path = tmp_path / "config.yaml"
    path.unlink() if text is None else path.write_text(text)
    await soon(lambda: cause in caplog.text)
    assert (await reach.call("stock", user="mei")).status == "ok"
    write_config(tmp_path, [upstream.tool("repaired")])
    await soon(lambda: names(reach) == {"repaired"})
    assert caplog.text.count("was not applied") == 1 and "Traceback" not in caplog.text


async def test_a_file_of_tools_is_followed_even_if_it_comes_late(upstream, open_reach, tmp_path, caplog):
    reach = await open_reach()
    write_config(tmp_path, [{"file": "tools.jsonl"}])
    await soon(lambda: "tools.jsonl" in caplog.text)
    for name in ("one", "two"):
        (tmp_path / "tools.jsonl").write_text(json.dumps(upstream.tool(name)))
        await soon(lambda name=name: names(reach) == {name})


async def test_a_call_finishes_on_its_tool_which_is_closed_afterwards(tmp_path):
    made = []
    finish = asyncio.Event()
    heard = []

    class Slow(Sender):
        risk = "read"
        closed = False

        async def send(self, request):
            await finish.wait()
            return Reply({"closed": self.closed, "which": made.index(self)})

        async def close(self):
            self.closed = True

    def build(builder: Builder):
        made.append(Slow())
        return builder.build({"name": "slow"}, "slow", sender=made[-1])

    async with Gateway(load_config(write_config(tmp_path, [])), [build]) as gateway:
        gateway.snapshot.registry.listeners.append(lambda: heard.append(gateway.snapshot.settings.language))
        call = asyncio.create_task(gateway.call(Call("slow", {}, OWNER)))
        write_config(tmp_path, [], language="zh")
        await soon(lambda: heard == ["zh"])
        finish.set()
        assert (await call).output == {"closed": False, "which": 0}
        await soon(lambda: made[0].closed)
        assert not made[1].closed
    assert made[1].closed


async def test_tokens_are_revoked_and_emptied_lists_let_nobody_in(open_api, tmp_path):
    create_people(tokens := tmp_path / ".reach/tokens.json")
    from_long_ago = {"Authorization": f"Bearer {json.loads(tokens.read_text())['users'][0]['token']}"}
    api = await open_api()

    async def refused(name, headers=None):
        return (await api.client(name).get("/v1/tools", headers=headers)).status_code == 401

    write_config(tmp_path, [], users=listed({"ada": USERS["ada"]}))
    await soon(lambda: refused("mei"))
    assert not await refused("ada")
    write_config(tmp_path, [], users=[], agents=[])
    await soon(lambda: refused("ada"))
    assert await refused("ada", from_long_ago)


async def test_a_registered_tool_stays_and_gets_the_new_credential(upstream, open_api, tmp_path):
    def shop(token):
        return {"shop": {"bearer": token, "hosts": ["127.0.0.1"]}}

    ada = (await open_api(credentials=shop("first-token"))).client("ada")
    assert (await ada.put("/v1/tools/stock", json=upstream.tool("stock", execution={"credential": "shop"}))).is_success
    write_config(tmp_path, [], credentials=shop("second-token"))

    async def rotated():
        assert (await ada.post("/v1/calls", json={"tool": "stock"})).json()["status"] == "ok"
        return upstream.received[-1].headers["Authorization"] == "Bearer second-token"

    await soon(rotated)


async def test_an_unchanged_credential_keeps_its_token_and_the_store_stays(upstream, open_reach, tmp_path, caplog):
    upstream.answer("login", {"token": "fetched-token"})
    login = {
        "request": {"endpoint": f"{upstream.url}/login"},
        "token": "token",
        "send": {"query": {"t": "{{ token }}"}},
    }
    credentials = {"shop": {"login": login}}
    stock = upstream.tool("stock", execution={"credential": "shop"})
    reach = await open_reach(stock, credentials=credentials)
    first = await reach.call("stock")
    write_config(tmp_path, [stock, upstream.tool("more")], credentials=credentials, store="sqlite:///other.db")
    await soon(lambda: "more" in names(reach))
    assert (await reach.call("stock")).status == "ok" and len(upstream.got("login")) == 1
    assert "store: cannot change" in caplog.text and not (tmp_path / "other.db").exists()
    assert (await reach.get(first.action_id)).status == "ok"


async def test_a_repaired_tool_is_held_back_by_neither_its_old_rate_nor_its_breaker(upstream, open_reach, tmp_path):
    limits = {"breaker": {"failures": 1, "reset_s": 600}, "retry": {"max_attempts": 1}}
    reach = await open_reach(upstream.tool("stock", Answer({}, 500), rate={"qps": 0.001}), **limits)
    assert [(await reach.call("stock")).status for _ in range(2)] == ["error", "busy"]
    write_config(tmp_path, [upstream.tool("stock", path="/v2", rate={"qps": 100}), upstream.tool("more")], **limits)
    await soon(lambda: "more" in names(reach))
    assert (await reach.call("stock")).status == "ok"


async def test_search_follows_its_settings(upstream, open_reach, tmp_path):
    asked = threading.Event()
    upstream.answer("embeddings", lambda request: asked.set() or Answer({}, 400))
    reach = await open_reach(upstream.tool("stock_level"))
    assert (await reach.search("stock level")).match
    router = {"model": {"base_url": upstream.url, "name": "small"}}
    write_config(tmp_path, [upstream.tool("stock_level")], semantic_router=router)
    await soon(asked.is_set)


async def test_an_edit_while_closed_counts_from_the_first_call(upstream, tmp_path):
    reach = Reach.from_config(write_config(tmp_path, [upstream.tool("old")]))
    for name in ("first", "second"):
        write_config(tmp_path, [upstream.tool(name)])
        async with reach:
            assert (await reach.call(name)).status == "ok"


async def test_an_openapi_file_is_followed(upstream, open_reach, tmp_path):
    def save(name):
        paths = {"/stock": {"get": {"operationId": name, "responses": {}}}}
        (tmp_path / "shop.json").write_text(json.dumps({"openapi": "3.0.3", "info": {}, "paths": paths}))

    save("old")
    reach = await open_reach({"openapi": "shop.json", "base_url": upstream.url})
    save("new")
    await soon(lambda: names(reach) == {"new"})


async def test_a_watched_folder_is_followed_but_for_its_litter(tmp_path):
    (folder := tmp_path / "plug").mkdir()

    def build(builder):
        builder.context.watched.add(folder)
        return builder.build({"name": "plug", "examples": [each.name for each in folder.glob("*.py")]}, "plug")

    async with Gateway(load_config(write_config(tmp_path, [])), [build]) as gateway:
        (folder / ".helper.py.swp").write_text("")
        assert not gateway.watcher.is_stale()
        (folder / "helper.py").write_text("")
        await soon(lambda: gateway.snapshot.registry.index.find("plug").tool.examples == ("helper.py",))


SERVER = """
import json, os, sys, time
for line in sys.stdin:
    asked = json.loads(line)
    if asked["method"] == "tools/call":
        while asked["params"]["name"] == "slow" and not os.path.exists(sys.argv[1]):
            time.sleep(0.02)
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}
        },
        "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("pid", "slow")]},
        "tools/call": {"content": [], "structuredContent": {"pid": os.getpid()}},
    }
    if "id" in asked:
        unknown = {"error": {"code": -32601, "message": "no such method"}}
        answer = {"result": results[asked["method"]]} if asked["method"] in results else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


async def test_an_mcp_server_outlives_other_edits_and_its_own_removal_until_its_calls_end(
    upstream, open_reach, tmp_path
):
    (script := tmp_path / "server.py").write_text(SERVER)
    overrides = {name: {"gate": "none", "timeout": 60} for name in ("pid", "slow")}
    source = {"mcp": {"command": [sys.executable, str(script), str(tmp_path / "go")]}, "overrides": overrides}
    reach = await open_reach(source)
    first = await reach.call("pid")
    write_config(tmp_path, [upstream.tool("more"), source])
    await soon(lambda: names(reach) == {"pid", "slow", "more"})
    call = asyncio.create_task(reach.call("slow"))
    write_config(tmp_path, [])
    await soon(lambda: not names(reach))
    (tmp_path / "go").touch()
    assert ((await call).status, (await call).output) == ("ok", first.output)
