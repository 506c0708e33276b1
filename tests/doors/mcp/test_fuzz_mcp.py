"""The direct path of `tools/call` against the SDK's, which an Mcp-Param header that nothing asks for selects."""

import asyncio
import json
import re
from itertools import product

import pytest

from support.fuzzing import TIMES, dice, mutations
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
    for _ in range(200 * TIMES):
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
        # The SDK may stream, so it wants that accepted too. The direct path never streams, and does not ask.
        yield json.dumps(message()), HEADERS | {name: f"text/event-stream,{value}" if name == "Accept" else value}


async def test_both_paths_give_the_same_answer(upstream, open_api):
    client = (await open_api(upstream.tool("stock", {"n": 1}, args=schema(sku="string")))).client("bot")

    async def answer(body, headers):
        reply = await client.post("/mcp", content=body, headers=headers)
        assert reply.status_code < 500, body[:500]
        text = re.sub(r"act_[0-9a-f]+|[0-9a-f]{32}", "id", reply.text)
        return reply.status_code, json.loads(text) if text.startswith("{") else text

    async def compare(share):
        for body, headers in share:
            direct = await answer(body, headers)
            sdk = await answer(body, headers | {"Mcp-Param-X": "1"})
            assert direct == sdk, (body[:500], headers)

    # Only the direct path serves a client that accepts no stream, so this shows that two paths are compared.
    json_only = HEADERS | {"Accept": "application/json"}
    direct_status, _ = await answer(json.dumps(message()), json_only)
    sdk_status, _ = await answer(json.dumps(message()), json_only | {"Mcp-Param-X": "1"})
    assert (direct_status, sdk_status) == (200, 406)

    requests = [*reshaped(), *misspelled(), *with_other_headers()]
    await asyncio.gather(*(compare(requests[start::8]) for start in range(8)))
