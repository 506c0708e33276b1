"""Requests as they are on the wire, where the official client would not send them."""

import asyncio
import json
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from mcp_types.methods import serialize_server_result

from support.mcp_clients import open_session
from support.people import token_of
from support.upstream import schema

META = "io.modelcontextprotocol/"
HEADERS = {
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": "tools/call",
}


def calling(name, arguments, capabilities=None, **more):
    meta = {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": capabilities or {}}
    params = {"name": name, "arguments": arguments, "_meta": meta, **more}
    return {
        "json": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        "headers": {**HEADERS, "Mcp-Name": name},
    }


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25"])
async def test_each_result_holds_just_what_its_revision_defines(upstream, open_api, revision):
    client = (await open_api(upstream.tool("stock"), upstream.write("库存", args=schema(a="string")))).client("bot")
    is_stateless = revision == "2026-07-28"
    session = {} if is_stateless else await open_session(client)
    listings = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"]
    for method in ["tools/call", *listings, "server/discover" if is_stateless else "ping"]:
        request = calling("stock", {})
        headers = request["headers"] | {"Mcp-Method": method} | session
        result = (await client.post("/mcp", json=request["json"] | {"method": method}, headers=headers)).json()[
            "result"
        ]
        assert serialize_server_result(method, revision, result) == result


async def test_a_stateless_request_that_breaks_the_protocol_is_refused_with_its_own_code(upstream, open_api):
    client = (await open_api(upstream.tool("stock"))).client("bot")
    good = calling("stock", {})
    params = good["json"]["params"]
    future = {**params["_meta"], f"{META}protocolVersion": "2099-01-01"}
    cases = [
        ({"jsonrpc": "1.0"}, {}, 400, -32600),
        ({"id": None}, {}, 400, -32600),
        ({"params": {"name": "stock"}}, {}, 400, -32602),
        ({"params": params | {"_meta": params["_meta"] | {f"{META}logLevel": "loud"}}}, {}, 400, -32602),
        ({"params": params | {"_meta": future}}, {}, 400, -32020),
        ({"params": params | {"_meta": future}}, {"MCP-Protocol-Version": "2099-01-01"}, 400, -32022),
        ({"params": params | {"arguments": []}}, {}, 200, -32602),
        ({"params": params | {"inputResponses": {"approve": {"action": "yes"}}}}, {}, 200, -32602),
        ({"method": "ping"}, {"Mcp-Method": "ping"}, 404, -32601),
        ({}, {"Mcp-Method": "tools/list"}, 400, -32020),
        ({}, {"Mcp-Name": "other"}, 400, -32020),
        ({}, {"Mcp-Name": "=?base64?c3RvY2s?="}, 400, -32020),
        ({}, {"Accept": "text/event-stream"}, 406, -32600),
        ({}, {"Content-Type": "text/plain"}, 400, -32600),
    ]
    for fields, headers, status, code in cases:
        reply = await client.post("/mcp", json=good["json"] | fields, headers=good["headers"] | headers)
        assert (reply.status_code, reply.json()["error"]["code"]) == (status, code), (fields, headers)
    twice = [("Mcp-Name", "other"), *good["headers"].items()]
    assert (await client.post("/mcp", json=good["json"], headers=twice)).json()["error"]["code"] == -32020
    assert not upstream.received


async def test_an_encoded_name_and_a_client_that_takes_only_json_are_served(upstream, open_api):
    client = (await open_api(upstream.tool("stock") | {"name": "库存"})).client("bot")
    headers = {**HEADERS, "Accept": "application/json", "Mcp-Name": "=?base64?5bqT5a2Y?="}
    reply = await client.post("/mcp", json=calling("库存", {})["json"], headers=headers)
    assert reply.json()["result"]["isError"] is False


async def test_an_argument_must_agree_with_the_header_that_repeats_it(upstream, open_api):
    args = schema(region={"type": "string", "x-mcp-header": "Region"})
    client = (await open_api(upstream.tool("stock", args=args))).client("bot")
    request = calling("stock", {"region": "eu"})
    statuses = []
    for headers in ({}, {"Mcp-Param-Region": "us"}, {"Mcp-Param-Region": "eu"}):
        reply = await client.post("/mcp", json=request["json"], headers=request["headers"] | headers)
        statuses.append(reply.status_code)
    assert statuses == [400, 400, 200]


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


async def test_a_request_may_carry_400_answers(upstream, open_api):
    mei = (await open_api(upstream.tool("stock"))).client("mei")
    for count, outcome in ((400, "result"), (401, "error")):
        answers = {str(number): {"action": "cancel"} for number in range(count)}
        assert outcome in (await mei.post("/mcp", **calling("stock", {}, inputResponses=answers))).json()


async def test_a_caller_who_holds_every_stream_keeps_nobody_else_from_listening(open_api):
    port = urlsplit((await open_api()).url).port
    request = calling("", {}, notifications={"toolsListChanged": True})
    body = json.dumps(request["json"] | {"method": "subscriptions/listen"})
    headers = HEADERS | {"Mcp-Method": "subscriptions/listen", "Content-Type": "application/json"}
    head = "".join(f"{name}: {value}\r\n" for name, value in (headers | {"Content-Length": len(body)}).items())

    async def listens(name):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        stack.callback(writer.close)
        writer.write(f"POST /mcp HTTP/1.1\r\nAuthorization: Bearer {token_of(name)}\r\n{head}\r\n{body}".encode())
        return b"acknowledged" in await reader.readuntil(b"}}")

    with ExitStack() as stack:
        assert [await listens("bot") for _ in range(1025)] == [True] * 1024 + [False]
        assert await listens("mei")
