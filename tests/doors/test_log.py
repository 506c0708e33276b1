import json

import pytest

from agent_reach import ConfigError, Reach
from agent_reach.results.redaction import mask_log_message, mask_personal
from support.people import token_of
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
    assert mask_log_message(text) == masked


def test_a_refused_edit_of_a_token_is_logged_readably(start_server, upstream):
    server = start_server(upstream.tool("find"))
    server.config.write_text(server.config.read_text().replace(token_of("mei"), "${REACH_NEVER_SET}"))
    logged = until(lambda: "an edit was not applied" in (text := server.log.read_text("utf-8")) and text)
    assert "(mei).token: the environment variable REACH_NEVER_SET is not set" in logged


OAUTH = {"token_url": "http://127.0.0.1:9/", "client_id": "shop", "client_secret": "s"}
HTTP = {"channel": "http", "endpoint": "http://127.0.0.1:9/"}


@pytest.mark.parametrize(
    "settings",
    [
        {"users": [{"name": "mei", "token": " "}]},
        {"users": [{"name": "mei", "token": 1.5}]},
        {"users": [{"name": "mei", "token": "${not a name}"}]},
        {"users": [{"name": "mei", "token": "${secret:NEVER_SET}"}]},
        {"users": [{"name": name, "token": "x" * 16} for name in ("mei", "li")]},
        {"model": {"name": "m", "api_key": "${REACH_NEVER_SET}"}},
        {"model": {"name": "m", "api_key": "two\nlines"}},
        {"credentials": []},
        {"credentials": {"shop": {"basic": {"username": "u", "password": []}}}},
        {"credentials": {"shop": {"headers": {"Authorization": "${REACH_NEVER_SET}"}}}},
        {"credentials": {"shop": {"oauth2": {**OAUTH, "client_secret": None}}}},
        {"credentials": {"shop": {"oauth2": {**OAUTH, "token_url": "http://host:port/"}}}},
        {"credentials": {"shop_token": {}}},
        {"credentials": {"shop_token": {"baerer": "x"}}},
        {"credentials": {"shop_token": {"bearer": "x", "oauth2": OAUTH}}},
        {"credentials": {"shop_token": {"tls": {"ca": "-----BEGIN"}}}},
        {"registry": [{"name": "find", "execution": {**HTTP, "credential": "shop"}}]},
        {"registry": [{"name": "find", "execution": {**HTTP, "credential": ""}}]},
        {"registry": [{"name": "find", "input_schema": {"properties": {"password": {"minLenght": 8}}}}]},
        {"workflows": {"reset_password": {}}},
        {"workflows": {"reset_password": {"steps": [{"id": "a"}]}}},
    ],
    ids=str,
)
def test_a_mistake_at_a_key_named_like_a_secret_stays_readable(tmp_path, settings):
    config = tmp_path / "config.json"
    config.write_text(json.dumps(settings))
    with pytest.raises(ConfigError) as refusal:
        Reach.from_config(config)
    message = str(refusal.value)
    assert mask_personal(message) != message
    assert mask_log_message(message) == message


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("token: hunter2 is not valid", "token: *** is not valid"),
        ("password: sunshine: the server refused it", "password: *** the server refused it"),
        ('login.token: "abc 123" is not a valid expression', "login.token: *** is not a valid expression"),
        ("Authorization: Bearer the rest", "Authorization: *** rest"),
        ("password: the", "password: ***"),
        ("password: theatre was refused", "password: *** was refused"),
        ("password=the end", "password=*** end"),
        ("token: cannot be fetched: /?api_key=abc mei@shop.example", "token: cannot be fetched: /?api_key=*** ***"),
    ],
)
def test_a_value_after_such_a_key_is_still_masked(text, masked):
    assert mask_log_message(text) == masked
