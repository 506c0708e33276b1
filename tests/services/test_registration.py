import json
import sqlite3
from contextlib import closing

from support.upstream import schema


async def status_of_call(client, tool):
    return (await client.post("/v1/calls", json={"tool": tool})).json()["status"]


async def test_a_tool_is_registered_kept_replaced_and_deleted(open_api, upstream):
    ada = (await open_api()).client("ada")
    for path in ("/one", "/two"):
        assert (await ada.put("/v1/tools/stock", json=upstream.tool("stock", path=path))).status_code == 200
        assert await status_of_call(ada, "stock") == "ok"
    assert await status_of_call((await open_api()).client("mei"), "stock") == "ok"
    assert [each.path for each in upstream.received] == ["/stock/one", "/stock/two", "/stock/two"]
    assert [(await ada.delete("/v1/tools/stock")).status_code for _ in range(2)] == [200, 404]
    assert await status_of_call(ada, "stock") == "unknown_tool"


async def test_only_an_admin_in_person_changes_the_registry(open_api, upstream):
    api = await open_api()
    for client in (api.client("mei"), api.client("superbot"), api.client("superbot", "ada")):
        assert (await client.put("/v1/tools/stock", json=upstream.tool("stock"))).status_code == 403
        assert (await client.delete("/v1/tools/stock")).status_code == 403


async def test_names_from_the_file_cannot_be_taken(open_api, upstream):
    ada = (await open_api(upstream.tool("stock", aliases=["left"]))).client("ada")
    tools = [upstream.tool("stock", version="9.0.0"), upstream.tool("left"), upstream.tool("new", aliases=["stock"])]
    for tool in tools:
        assert (await ada.put(f"/v1/tools/{tool['name']}", json=tool)).status_code == 409
    assert (await ada.delete("/v1/tools/stock")).status_code == 409


async def test_an_invalid_or_local_tool_is_refused(open_api, upstream):
    ada = (await open_api(credentials={"shop": {"bearer": "a-long-shop-token"}})).client("ada")
    tools = [
        upstream.tool("new", timeuot=1),
        upstream.tool("new", args={"type": "odd"}),
        upstream.tool("new", compensation="missing"),
        upstream.tool("new", execution={"credential": "shop"}),
        upstream.tool("reach_new"),
        *({"name": "new", "execution": {"channel": each}} for each in ("cli", "file", "sql", "browser")),
    ]
    for tool in tools:
        assert (await ada.put(f"/v1/tools/{tool['name']}", json=tool)).status_code == 400, tool
    assert await status_of_call(ada, "new") == "unknown_tool"


async def test_the_environment_is_not_read(open_api, upstream, monkeypatch):
    monkeypatch.setenv("SHOP_NOTE", "private")
    ada = (await open_api()).client("ada")
    await ada.put("/v1/tools/new", json=upstream.tool("new", execution={"headers": {"X-Note": "${SHOP_NOTE}"}}))
    assert await status_of_call(ada, "new") == "ok"
    assert upstream.received[0].headers["X-Note"] == "${SHOP_NOTE}"


async def test_a_stored_tool_that_is_now_invalid_is_listed_whole_and_holds_back_what_leans_on_it(
    open_api, upstream, tmp_path
):
    ada = (await open_api()).client("ada")
    newest = upstream.write("refund", version="2.0.0", gate="approve", args=schema(order_id="string"))
    for tool in (upstream.write("refund", gate="none"), newest, upstream.write("pay", compensation="refund")):
        (await ada.put(f"/v1/tools/{tool['name']}", json=tool)).raise_for_status()
    misspelt = {**newest, "preview": "{{ args.orderid }}"}
    with closing(sqlite3.connect(tmp_path / ".reach/reach.db")) as database, database:
        database.execute("update tools set body = ? where version = '2.0.0'", [json.dumps(misspelt)])

    api = await open_api()
    ada = api.client("ada")
    broken = {f"{each['name']}@{each['version']}": each for each in (await ada.get("/v1/tools")).json()["broken"]}
    assert broken["refund@2.0.0"]["declaration"] == misspelt
    assert 'did you mean "order_id"' in broken["refund@2.0.0"]["problem"]
    assert "its newest version, 2.0.0, is broken" in broken["refund@1.0.0"]["problem"]
    assert 'no tool named "refund"' in broken["pay@1.0.0"]["problem"]
    assert await status_of_call(ada, "refund") == "unknown_tool"
    for client in (api.client("mei"), api.client("superbot", "ada")):
        assert "broken" not in (await client.get("/v1/tools")).json()
    assert (await ada.put("/v1/tools/refund", json=newest)).json()["replaced"] == broken["refund@2.0.0"]
    assert "broken" not in (await ada.get("/v1/tools")).json()


async def test_a_tool_that_lost_its_name_to_the_configuration_can_be_removed(open_api, upstream):
    await (await open_api()).client("ada").put("/v1/tools/stock", json=upstream.tool("stock"))
    ada = (await open_api(upstream.tool("stock"))).client("ada")
    assert "belongs to the configuration" in (await ada.get("/v1/tools")).json()["broken"][0]["problem"]
    assert [(await ada.delete("/v1/tools/stock")).status_code for _ in range(2)] == [200, 409]
    assert await status_of_call(ada, "stock") == "ok"
