"""Against a server of the 2025 revision, with sessions, whose answer to a call is chosen by its arguments."""

import pytest
from aiohttp import web


@pytest.fixture
async def served(open_reach):
    calls = []

    async def handle(request):
        message = await request.json()
        if message["method"] == "tools/call":
            calls.append(args := message["params"]["arguments"])
            if "status" in args:
                return web.Response(status=args["status"], headers={"Location": elsewhere})
        about = {"name": "old", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
            "tools/list": {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "paid"}]},
        }.get(message["method"])
        if result is None:
            return web.Response(status=400 if "id" in message else 202)
        return web.json_response(
            {"jsonrpc": "2.0", "id": message["id"], "result": result}, headers={"Mcp-Session-Id": "s"}
        )

    app = web.Application()
    app.router.add_post("/", handle)
    runner = web.AppRunner(app)
    await runner.setup()
    for _ in range(2):
        await web.TCPSite(runner, "127.0.0.1", 0).start()
    url, elsewhere = (f"http://127.0.0.1:{port}/" for _, port in runner.addresses)
    yield await open_reach({"mcp": {"url": url}, "overrides": {"pay": {"gate": "none"}}}), calls
    await runner.cleanup()


@pytest.mark.parametrize(
    ("answer", "status"), [(403, "error"), (404, "error"), (500, "unknown"), (202, "unknown"), (307, "unknown")]
)
async def test_a_write_is_sent_once_and_the_next_one_works(served, answer, status):
    reach, calls = served
    assert (await reach.call("pay", {"status": answer})).status == status
    assert (await reach.call("pay", {})).output == "paid"
    assert calls == [{"status": answer}, {}]
