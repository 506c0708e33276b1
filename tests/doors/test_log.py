import pytest

from agent_reach.results.redaction import mask_personal
from support.upstream import Answer, schema
from support.waiting import until


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_refused_argument_is_not_logged(start_server, upstream, language):
    args = schema(password={"type": "string", "minLength": 30}, pin="boolean", keys="integer")
    server = start_server(upstream.tool("enter", args=args), language=language)
    call = {"tool": "enter", "args": {"password": "a); hunter2", "pin": 778899, "keys": ["open sesame"] * 9}}
    with server.client("mei") as mei:
        assert "open sesame" in mei.post("/v1/calls", json={**call, "trace_id": "mei@shop.example"}).json()["summary"]
    logged = until(lambda: "param_error" in (text := server.log.read_text("utf-8")) and text)
    assert [word for word in ("hunter2", "778899", "sesame", "mei@", "password") if word in logged] == []


def test_what_another_system_says_of_an_argument_is_not_logged(start_server, upstream):
    find = upstream.tool("find", Answer({"error": "nobody lives at 7 Canary Lane"}, 404), args=schema(street="string"))
    server = start_server(find)
    with server.client("mei") as mei:
        action = mei.post("/v1/calls", json={"tool": "find", "args": {"street": "7 Canary Lane"}}).json()
    logged = until(lambda: action["action_id"] in (text := server.log.read_text("utf-8")) and text)
    assert "Canary" in action["summary"] and "Canary" not in logged and '"error":"404"' in logged


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("tel=%2B8613800138000&n=1", "tel=***&n=1"),
        ("(010)62345678, 010-6234-5678, (415)555-2671, 008613800138000", "***, ***, ***, ***"),
        ('{"private_key":"a\\"b","n":1}', '{"private_key":***,"n":1}'),
        ("AccessKey=abc 令牌：def", "AccessKey=*** 令牌：***"),
        ("order 202601130001 on 2026-01-13 10:00:00", "order 202601130001 on 2026-01-13 10:00:00"),
    ],
)
def test_other_spellings_are_masked(text, masked):
    assert mask_personal(text) == masked
