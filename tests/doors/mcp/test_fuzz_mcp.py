"""Mangled requests get a refusal or a result that the official SDK can read, and never an internal error."""

import asyncio
import json
from itertools import product

import pytest
from mcp_types import JSONRPCError, JSONRPCResponse
from mcp_types.methods import serialize_server_result

from support.fuzzing import TIMES, dice, mutations
from support.mcp_clients import open_session
from support.upstream import schema

pytestmark = pytest.mark.usefixtures("capped_memory")

META = "io.modelcontextprotocol/"
HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Content-Type": "application/json",
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": "tools/call",
    "Mcp-Name": "stock",
}
VALUES = [None, True, 0, -1, 1.5, 1.0, 2**70, "", "x", "debug", [], {}, {"a": 1}, {"name": "n", "version": "1"}]
KEYS = [
    "progressToken",
    "traceparent",
    f"{META}logLevel",
    f"{META}clientInfo",
    "task",
    "roots",
    "sampling",
    "extensions",
]
KEYS += ["requestState", "inputResponses", "result", "error"]
KEYS += ["experimental", "elicitation", "listChanged", "title", "icons"]
HEADER_VALUES = ["", "*/*", "application/json", "application/jsonp", "application/json;q=0", "text/event-stream"]
HEADER_VALUES += ["application/json; charset=gbk", "APPLICATION/JSON", "x/application/json", "Stock", "2025-06-18"]


def message():
    meta = {
        f"{META}protocolVersion": "2026-07-28",
        f"{META}clientCapabilities": {"roots": {}},
        f"{META}clientInfo": {"name": "test", "version": "1"},
    }
    params = {"name": "stock", "arguments": {"sku": "1"}, "_meta": meta}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def objects_in(value):
    return [value, *(inner for each in value.values() if isinstance(each, dict) for inner in objects_in(each))]


def reshaped():
    chance = dice()
    for _ in range(150 * TIMES):
        changed = message()
        holder = chance.choice(objects_in(changed))
        key = chance.choice([*holder, *KEYS])
        if key in holder and chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = chance.choice(VALUES)
        yield json.dumps(changed), HEADERS


def misspelled():
    pieces = [*'{}[]",:\\ 0-e.\0', "\ufeff", "\\ud800", "\\u0000", "1e999", "NaN", "9" * 400, '"id": 2, ']
    yield from ((text, HEADERS) for text in mutations([json.dumps(message())], pieces, 60))
    for value in ("[" * 100 + "]" * 100, "[" * 100_000, "9" * 5000, "1e999", '"\\ud800"'):
        yield json.dumps(message()).replace('{"sku": "1"}', f'{{"sku": {value}}}'), HEADERS


def with_other_headers():
    for name, value in product(HEADERS, HEADER_VALUES):
        yield json.dumps(message()), HEADERS | {name: value}


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25"])
async def test_a_mangled_request_gets_a_well_formed_answer(upstream, open_api, revision):
    client = (await open_api(upstream.tool("stock", {"n": 1}, args=schema(sku="string")))).client("bot")
    session = {} if revision == "2026-07-28" else await open_session(client)
    results = []

    async def check(share):
        for body, headers in share:
            reply = await client.post("/mcp", content=body, headers=headers | session)
            assert reply.status_code < 500, body[:500]
            if reply.status_code == 202:
                continue
            if "error" in reply.json():
                assert JSONRPCError.model_validate(reply.json()).error.code != -32603, body[:500]
            else:
                result = JSONRPCResponse.model_validate(reply.json()).result
                assert serialize_server_result("tools/call", revision, result) == result
                results.append(result)

    requests = [*reshaped(), *misspelled(), *with_other_headers()]
    await asyncio.gather(*(check(requests[start::8]) for start in range(8)))
    assert 0 < len(results) < len(requests)
