"""Requests as they are on the wire, where the official client would not send them."""

import json
import re
from functools import reduce
from itertools import product
from operator import getitem

import pytest

from support.upstream import schema

META = "io.modelcontextprotocol/"
HEADERS = {
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": "tools/call",
}
#: The direct path leaves any request with an Mcp-Param header to the SDK.
THROUGH_THE_SDK = {"Mcp-Param-X": "1"}
#: The SDK may stream, so it refuses a client that accepts only JSON. The direct path never streams, and serves it.
JSON_ONLY = {"Accept": "application/json"}
NOT_ACCEPTABLE = 406


def calling(name, arguments, capabilities=None, **more):
    meta = {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": capabilities or {}}
    params = {"name": name, "arguments": arguments, "_meta": meta, **more}
    return {
        "json": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        "headers": {**HEADERS, "Mcp-Name": name},
    }


async def answer_to(client, request, headers):
    reply = await client.post("/mcp", json=request["json"], headers=request["headers"] | headers)
    text = re.sub(r"act_[0-9a-f]+|[0-9a-f]{32}", "id", reply.text)
    return reply.status_code, json.loads(text or "null")


async def both_ways(client, request):
    """Gives the direct path's answer, or None if it left the request to the SDK, and the SDK's answer.

    Equal answers prove nothing if one path gave both. `JSON_ONLY` tells the paths apart, since the SDK refuses it.
    """
    status, _ = await answer_to(client, request, THROUGH_THE_SDK | JSON_ONLY)
    assert status == NOT_ACCEPTABLE, "the request that is meant for the SDK did not reach it"
    direct = await answer_to(client, request, JSON_ONLY)
    sdk = await answer_to(client, request, THROUGH_THE_SDK)
    if direct[0] == NOT_ACCEPTABLE:
        return None, sdk
    return direct, sdk


@pytest.mark.parametrize(("name", "arguments"), [("stock", {"sku": 1}), ("stock", {}), ("nope", {})])
async def test_the_direct_path_answers_as_the_sdk_does(upstream, open_api, name, arguments):
    client = (await open_api(upstream.tool("stock", {"仓库": 1}, args=schema(sku="string")))).client("bot")
    direct, sdk = await both_ways(client, calling(name, arguments))
    assert direct == sdk
    assert "result" in direct[1]


@pytest.mark.parametrize("method", ["tools/list", "server/discover"])
async def test_the_direct_path_describes_the_server_as_the_sdk_does(upstream, open_api, method):
    odd = schema(a={"type": ["string", "null"], "default": None}, b={"enum": [1.5, "中"]})
    client = (await open_api(upstream.tool("stock"), upstream.write("库存", args=odd))).client("bot")
    request = calling("", {})
    request["json"] |= {"method": method, "params": {"_meta": request["json"]["params"]["_meta"]}}
    direct, sdk = await both_ways(client, {**request, "headers": {**HEADERS, "Mcp-Method": method}})
    assert direct == sdk
    assert "result" in direct[1]


def mangled_requests():
    """A good request, with each key of its message, its params and its `_meta` in turn given each kind of value."""
    for path in ([], ["params"], ["params", "_meta"]):
        keys = [*reduce(getitem, path, calling("stock", {})["json"]), "extra"]
        for key, value in product(keys, [None, True, 1.5, "x", [], {}]):
            request = calling("stock", {})
            reduce(getitem, path, request["json"])[key] = value
            yield request


async def test_a_mangled_request_gets_the_same_answer_both_ways(upstream, open_api):
    client = (await open_api(upstream.tool("stock"))).client("bot")
    compared = 0
    for request in mangled_requests():
        direct, sdk = await both_ways(client, request)
        assert sdk[0] < 500, request
        if direct is not None:
            assert direct == sdk, request
            compared += 1
    assert compared, "the direct path answered none of them"


async def test_an_answer_cannot_be_replayed_or_moved(upstream, open_api):
    api = await open_api(upstream.write("pay", args=schema(n="integer")))
    mei = api.client("mei")
    offers = {"elicitation": {}}
    state = (await mei.post("/mcp", **calling("pay", {"n": 1}, offers))).json()["result"]["requestState"]
    yes = {"requestState": state, "inputResponses": {"approve": {"action": "accept", "content": {"approve": True}}}}
    for client, n in [(mei, 2), (api.client("bot", "mei"), 1), (api.client("ada"), 1)]:
        assert (await client.post("/mcp", **calling("pay", {"n": n}, offers, **yes))).json()["result"]["isError"]
    assert not upstream.received
    for _ in range(2):
        assert not (await mei.post("/mcp", **calling("pay", {"n": 1}, offers, **yes))).json()["result"]["isError"]
    assert len(upstream.received) == 1


async def test_a_session_serves_only_the_caller_that_opened_it(open_api):
    api = await open_api()
    accept = {"Accept": HEADERS["Accept"]}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    opened = await api.client("mei").post(
        "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}, headers=accept
    )
    session = accept | {"Mcp-Session-Id": opened.headers["Mcp-Session-Id"]}
    ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
    assert [
        (await api.client(name).post("/mcp", json=ping, headers=session)).status_code for name in ("tao", "mei")
    ] == [404, 200]


async def test_a_page_from_another_origin_is_refused(upstream, open_api):
    api = await open_api(upstream.tool("stock"), server={"allowed_origins": ["https://app.example"]})
    request = calling("stock", {})
    codes = []
    for origin in ["https://other.example", "null", "https://app.example", api.url]:
        codes.append(
            (
                await api.client("bot").post(
                    "/mcp", json=request["json"], headers=request["headers"] | {"Origin": origin}
                )
            ).status_code
        )
    assert codes == [403, 403, 200, 200]
