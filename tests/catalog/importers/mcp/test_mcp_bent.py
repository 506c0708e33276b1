"""Servers that bend the protocol: odd cursors, lost sessions, loose blocks, and results in two forms."""

import asyncio
import json

import pytest

from support.mcp_clients import connected
from support.upstream import Answer
from support.waiting import soon


def reading(name):
    return {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


class Scripted:
    """An HTTP server of 2025-11-25, with one session at a time. A result of None is an unknown method."""

    def __init__(self, upstream, lost=404, **results):
        self.entry = {"mcp": {"url": f"{upstream.url}/mcp"}, "overrides": {"pay": {"gate": "none"}}}
        self.session = "s1"
        self.calls = []
        self._lost = lost
        self.results = {
            "ping": {},
            "tools/list": {"tools": [reading("find"), {"name": "pay", "inputSchema": {}}]},
            "tools/call": {"content": []},
            **results,
        }
        upstream.answer("mcp", self._serve)

    def _serve(self, request):
        if request.method != "POST":
            return Answer({}, 405)
        message = request.json
        reply = {"jsonrpc": "2.0", "id": message.get("id")}
        if message["method"] == "initialize":
            offered = {name.partition("/")[0]: {} for name, each in self.results.items() if "/" in name and each}
            about = {"name": "bent", "version": "1"}
            hello = {"protocolVersion": "2025-11-25", "capabilities": offered, "serverInfo": about}
            return Answer({**reply, "result": hello}, headers={"Mcp-Session-Id": self.session})
        if request.headers.get("Mcp-Session-Id") != self.session:
            return Answer(b"Bad Request", self._lost)
        if "id" not in message:
            return Answer(b"", 202)
        result = self.results.get(message["method"])
        result = result(message.get("params", {})) if callable(result) else result
        if isinstance(result, Answer):
            return result
        self.calls += [message["params"]] if message["method"] == "tools/call" else []
        return Answer(
            {**reply, **({"error": {"code": -32601, "message": "no"}} if result is None else {"result": result})}
        )


def paged(pages):
    return {"tools/list": lambda params: pages[params.get("cursor")]}


@pytest.mark.parametrize(
    ("pages", "names"),
    [
        ({None: {"tools": [reading("a")], "nextCursor": "1"}, "1": {"tools": [reading("a")], "nextCursor": "1"}}, "a"),
        ({None: {"tools": [reading("a")], "nextCursor": ""}, "": {"tools": [reading("b")], "nextCursor": ""}}, "ab"),
        ({None: {"tools": [reading("a")], "nextCursor": ""}, "": None}, "a"),
    ],
    ids=["repeated", "empty", "empty-and-refused"],
)
async def test_a_listing_ends_whatever_its_cursors(upstream, open_reach, pages, names):
    reach = await open_reach(Scripted(upstream, **paged(pages)).entry)
    assert [each["name"] for each in reach.tools() if not each["name"].startswith("reach_")] == list(names)


@pytest.mark.parametrize("lost", [404, 400])
async def test_calls_refused_for_a_lost_session_are_each_sent_once_in_a_new_one(upstream, open_reach, lost):
    server = Scripted(upstream, lost)
    reach = await open_reach(server.entry)
    server.session = "s2"
    actions = await asyncio.gather(*(reach.call("pay", {"n": n}) for n in range(5)))
    assert [each.status for each in actions] == ["ok"] * 5
    assert sorted(each["arguments"]["n"] for each in server.calls) == list(range(5))


@pytest.mark.parametrize("status", [404, 400])
async def test_a_write_refused_in_a_session_that_lives_is_not_sent_again(upstream, open_reach, status):
    reach = await open_reach(Scripted(upstream, **{"tools/call": Answer(b"no", status)}).entry)
    assert (await reach.call("pay")).status == "error"
    assert sum(b"tools/call" in each.body for each in upstream.received) == 1


@pytest.mark.parametrize(
    ("text", "structured", "summary"),
    [
        ("2 depots found.", {"depots": ["宁波", "Wuhan"]}, '2 depots found.\ndepots: ["宁波","Wuhan"]'),
        ("line 1\nline 2", {"content": "line 1\nline 2"}, "line 1\nline 2"),
        ('{"n": 1}', {"n": 1}, "n: 1"),
        ("Key k3Qz81-canary made.", {"api_key": "k3Qz81-canary"}, "Key *** made.\napi_key: ***"),
    ],
)
async def test_the_model_is_shown_text_and_structured_content_once_each(upstream, open_api, text, structured, summary):
    result = {"content": [{"type": "text", "text": text}], "structuredContent": structured}
    api = await open_api(Scripted(upstream, **{"tools/call": result}).entry)
    async with connected(api.url, "mei") as client:
        await soon(lambda: _is_listed(client, "find"))
        answer = await client.call_tool("find", {})
    assert [each.text for each in answer.content] == [summary]
    assert answer.structured_content == ({"api_key": "***"} if "api_key" in structured else structured)


async def test_a_result_that_is_long_only_by_its_escapes_gives_plain_lists(upstream, open_reach):
    names = ["货" * 5] * 3000
    result = {"content": [], "structuredContent": {"names": names, "note": "货" * 750_000}}
    entry = Scripted(upstream, **{"tools/call": result}).entry
    reach = await open_reach(entry | {"overrides": {"find": {"result": {"select": "names"}}}})
    assert json.dumps((await reach.call("find")).output) == json.dumps(names)


async def test_a_write_that_waits_in_another_gateway_is_not_ok(upstream, open_reach):
    result = {"content": [{"type": "text", "text": "Waiting"}], "_meta": {"agent-reach/call": {"status": "pending"}}}
    reach = await open_reach(Scripted(upstream, **{"tools/call": result}).entry)
    assert (await reach.call("pay")).status == "unknown"


async def test_a_loose_field_costs_neither_the_result_nor_the_listing(upstream, open_api):
    image = {"type": "image", "data": "____YQ", "mimeType": "image/png", "annotations": {"priority": 7}}
    results = {
        "tools/call": {
            "content": [image, {"type": "resource_link", "uri": "a://b", "size": "big", "resource": 1, "data": "x"}]
        },
        "resources/list": {"resources": [{"uri": "a://b", "description": None, "size": "big"}, 7, {"name": "x"}]},
    }
    api = await open_api(Scripted(upstream, **results).entry)
    async with connected(api.url, "mei", mode="legacy") as client:
        await soon(lambda: _is_listed(client, "pay"))
        _, image, link = (await client.call_tool("pay", {})).content
        assert (image.data, link.name) == ("////YQ==", "a://b")
        assert [each.name for each in (await client.list_resources()).resources] == ["a://b"]


async def test_a_server_with_only_resources_is_served_and_a_long_listing_comes_in_pages(upstream, open_api):
    resources = [{"uri": f"a://{n}", "name": f"r{n}", "description": "x" * 500} for n in range(3000)]
    results = {"tools/list": None, "tools/call": None, "resources/list": {"resources": resources}}
    server = Scripted(upstream, **results)
    async with connected((await open_api(server.entry)).url, "mei", mode="legacy") as client:
        pages = [await client.list_resources()]
        while pages[-1].next_cursor:
            pages.append(await client.list_resources(cursor=pages[-1].next_cursor))
    assert len(pages) > 1
    assert [each.uri for page in pages for each in page.resources] == [each["uri"] for each in resources]


async def test_a_failure_keeps_its_screenshot(upstream, open_api):
    result = {"isError": True, "content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}
    async with connected((await open_api(Scripted(upstream, **{"tools/call": result}).entry)).url, "mei") as client:
        answer = await client.call_tool("pay", {})
    assert (answer.is_error, answer.content[1].data) == (True, "AAAA")


async def test_a_folder_is_read_without_the_files_that_are_kept_back(upstream, open_api):
    listed = [{"uri": f"a://{name}", "name": name} for name in ("folder", "plans", "salaries")]
    results = {
        "resources/list": {"resources": listed},
        "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "a://pay/{who}", "name": "salaries"}]},
        "resources/read": {
            "contents": [{"uri": f"a://{name}", "text": name} for name in ("plans", "salaries", "pay/li")]
        },
    }
    api = await open_api({**Scripted(upstream, **results).entry, "exclude": ["salaries"]})
    async with connected(api.url, "mei") as client:
        assert [each.text for each in (await client.read_resource("a://folder")).contents] == ["plans"]


async def _is_listed(client, name):
    return name in [each.name for each in (await client.list_tools()).tools]
