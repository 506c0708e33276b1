"""Long decimals through each way in. The official client cannot write one, so these speak raw JSON-RPC."""

import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from support.people import write_config
from support.process import COMMAND
from support.upstream import Answer, schema
from support.waiting import soon

RAW = Path(__file__).parents[2] / "catalog/importers/mcp/mcp_raw.py"
AMOUNT = "1234567890.123456789012"
BALANCE = "98765432109876543.21"
LIMIT = "99999999999999999999.99"
META = "io.modelcontextprotocol/"
ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
PAY = {"name": "pay", "arguments": {"amount": "AMOUNT"}}


def message(method, params, number=1):
    whole = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": number} if number else {})
    return json.dumps(whole).replace('"AMOUNT"', AMOUNT)


def result(text):
    """Of a JSON reply, or of a stream of one event."""
    return json.loads(text.rpartition("data: ")[2], parse_float=Decimal)["result"]


def sent(upstream):
    return [json.loads(each.body, parse_float=Decimal) for each in upstream.received]


def limit_of(listing):
    return next(each for each in listing["tools"] if each["name"] == "look")["inputSchema"]["properties"]["amount"][
        "maximum"
    ]


def pay(upstream, gate="none"):
    return upstream.write("pay", Answer(f'{{"balance": {BALANCE}}}'.encode()), args=schema(amount="number"), gate=gate)


@pytest.fixture
def serve(open_api, upstream):
    """Beside `pay` there is an MCP server's `look`, whose schema holds LIMIT."""

    async def start(**keys):
        source = {"mcp": {"command": [sys.executable, str(RAW)]}, "include": ["look"]}
        client = (await open_api(pay(upstream, **keys), source)).client("mei")

        async def is_listed():
            return '"look"' in (await client.get("/v1/tools")).text

        await soon(is_listed)
        return client

    return start


async def stateless(client, method, params, offers=None):
    meta = {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": offers or {}}
    named = {"Mcp-Name": params["name"]} if "name" in params else {}
    headers = {**ACCEPT, "MCP-Protocol-Version": "2026-07-28", "Mcp-Method": method, **named}
    return result((await client.post("/mcp", content=message(method, {**params, "_meta": meta}), headers=headers)).text)


async def test_stateless(serve, upstream):
    client = await serve()
    assert BALANCE in (await stateless(client, "tools/call", PAY))["content"][0]["text"]
    assert sent(upstream) == [{"amount": Decimal(AMOUNT)}]
    assert limit_of(await stateless(client, "tools/list", {})) == Decimal(LIMIT)


async def test_the_person_is_shown_the_digits_that_are_sent(serve, upstream):
    client = await serve(gate="confirm")
    offers = {"elicitation": {}}
    asked = await stateless(client, "tools/call", PAY, offers=offers)
    assert AMOUNT in asked["inputRequests"]["approve"]["params"]["message"]
    yes = {"approve": {"action": "accept", "content": {"approve": True}}}
    again = {**PAY, "requestState": asked["requestState"], "inputResponses": yes}
    await stateless(client, "tools/call", again, offers=offers)
    assert sent(upstream) == [{"amount": Decimal(AMOUNT)}]


async def test_in_a_session(serve, upstream):
    client = await serve()
    opened = await client.post("/mcp", content=message("initialize", HELLO), headers=ACCEPT)
    headers = {**ACCEPT, "Mcp-Session-Id": opened.headers["Mcp-Session-Id"]}
    await client.post("/mcp", content=message("notifications/initialized", {}, None), headers=headers)
    called = await client.post("/mcp", content=message("tools/call", PAY, 2), headers=headers)
    listed = await client.post("/mcp", content=message("tools/list", {}, 3), headers=headers)
    assert BALANCE in result(called.text)["content"][0]["text"]
    assert sent(upstream) == [{"amount": Decimal(AMOUNT)}]
    assert limit_of(result(listed.text)) == Decimal(LIMIT)


def test_on_stdio_where_a_tools_own_code_cannot_touch_the_protocol(upstream, tmp_path):
    code = """
import sys
class Noisy:
    name, description, risk = "noisy", "Prints and reads.", "read"
    input_schema = {"type": "object"}
    def execute(self):
        print("noise", flush=True)
        return {"read": sys.stdin.read()}
"""
    (tmp_path / "noisy").mkdir()
    (tmp_path / "noisy/connector.py").write_text(code)
    config = write_config(tmp_path, [pay(upstream), {"connector": "noisy", "trusted": True}])
    command = [*COMMAND, "mcp", "--config", str(config), "--user", "mei"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:

        def ask(*parts):
            print(message(*parts), file=server.stdin, flush=True)
            return result(server.stdout.readline())

        ask("initialize", HELLO)
        print(message("notifications/initialized", {}, None), file=server.stdin)
        assert not ask("tools/call", {"name": "noisy"}, 2)["isError"]
        assert BALANCE in ask("tools/call", PAY, 3)["content"][0]["text"]
    assert sent(upstream) == [{"amount": Decimal(AMOUNT)}]
