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
