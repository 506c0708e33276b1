import asyncio
import base64
import itertools
import json
import threading
from urllib.parse import parse_qs

import pytest

from agent_reach.core.errors import ConfigError
from support.upstream import HANG_UP, Answer

SECRET = "client secret/1+1"
USES = {"credential": "shop"}


def oauth(upstream, *answers, life=3600, **keys):
    count = itertools.count(1)
    upstream.answer("token", *answers, lambda _: {"access_token": f"fetched-{next(count)}-abc", "expires_in": life})
    return {"oauth2": {"token_url": f"{upstream.url}/token", "client_id": "app", "client_secret": SECRET, **keys}}


def shown(upstream, route):
    return [each.headers["Authorization"] for each in upstream.got(route)]


def refuse_the_first(request):
    return Answer({}, 401) if "-1-" in request.headers["Authorization"] else {}


async def test_waiting_calls_share_one_fetch_and_one_renewal(upstream, open_reach):
    tool = upstream.tool("stock", refuse_the_first, execution=USES)
    reach = await open_reach(tool, credentials={"shop": oauth(upstream, scope=["a", "b"])})
    actions = await asyncio.gather(*(reach.call("stock") for _ in range(20)))
    assert {action.status for action in actions} == {"ok"}
    first, _ = upstream.got("token")
    assert parse_qs(first.body.decode()) == {"grant_type": ["client_credentials"], "scope": ["a b"]}
    assert base64.b64decode(first.headers["Authorization"][6:]) == b"app:client+secret%2F1%2B1"


async def test_the_client_can_be_named_in_the_body(upstream, open_reach):
    shop = oauth(upstream, client_auth="body", params={"audience": "api"})
    reach = await open_reach(upstream.tool("stock", execution=USES), credentials={"shop": shop})
    await reach.call("stock")
    form = parse_qs(upstream.got("token")[0].body.decode())
    assert (form["client_secret"], form["audience"], shown(upstream, "token")) == ([SECRET], ["api"], [None])


async def test_a_refused_write_is_sent_once_more_and_no_more(upstream, open_reach):
    tool = upstream.write("pay", Answer({}, 401), execution=USES, gate="none")
    reach = await open_reach(tool, credentials={"shop": oauth(upstream)})
    assert (await reach.call("pay")).status == "error"
    assert shown(upstream, "pay") == ["Bearer fetched-1-abc", "Bearer fetched-2-abc"]


async def test_a_fixed_token_is_not_sent_again(upstream, open_reach):
    tool = upstream.tool("stock", Answer({}, 401), execution=USES)
    reach = await open_reach(tool, credentials={"shop": {"bearer": "fixed-token"}})
    assert ((await reach.call("stock")).status, len(upstream.got("stock"))) == ("error", 1)


async def test_a_token_that_has_run_out_is_not_sent(upstream, open_reach):
    reach = await open_reach(upstream.tool("stock", execution=USES), credentials={"shop": oauth(upstream, life="0.05")})
    await reach.call("stock")
    await asyncio.sleep(0.05)
    await reach.call("stock")
    assert shown(upstream, "stock") == ["Bearer fetched-1-abc", "Bearer fetched-2-abc"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Answer({"error": "invalid_client", "error_description": SECRET}, 401), "HTTP 401 (invalid_client: ***)"),
        (Answer({}, 503), "HTTP 503"),
        (Answer({}, 302, {"Location": "/elsewhere"}), "HTTP 302"),
        (HANG_UP, "no token"),
        ({"other": "unmasked-value"}, "no usable token"),
        ({"access_token": "a\r\nX-More: 1"}, "no usable token"),
    ],
)
async def test_without_a_token_a_write_surely_did_not_happen(upstream, open_reach, answer, said):
    tool = upstream.write("pay", execution=USES, gate="none")
    reach = await open_reach(tool, credentials={"shop": oauth(upstream, answer)})
    action = await reach.call("pay")
    assert (action.status, upstream.got("pay")) == ("error", [])
    assert said in action.summary
    assert "unmasked-value" not in action.summary
    assert (await reach.call("pay")).status == "ok"


async def test_a_token_server_that_hangs_leaves_no_doubt(upstream, open_reach):
    release = threading.Event()
    shop = oauth(upstream, Answer({"access_token": "late-but-good"}, after=release))
    reach = await open_reach(upstream.write("pay", execution=USES, gate="none", timeout=1), credentials={"shop": shop})
    assert (await reach.call("pay")).status == "error"
    release.set()
    assert (await reach.call("pay")).status == "ok"
    assert shown(upstream, "pay") == ["Bearer late-but-good"]


@pytest.mark.parametrize("path", ["data.token", "output.data.token"])
async def test_a_login_token_is_renewed_on_a_code_and_masked(upstream, open_reach, path):
    upstream.answer("login", {"data": {"token": "first/token"}}, {"data": {"token": "second/token"}})
    login = {
        "request": {"endpoint": f"{upstream.url}/login", "query": {"corpid": "company-1", "p": "{{odd}} phrase"}},
        "token": path,
        "expires_in": 7200,
        "send": {"query": {"access_token": "{{ token }}"}},
    }
    echo = {"errcode": 0, "echo": ["first/token", "second%2Ftoken", "{{odd}} phrase", "company-1"]}
    success = {"code": "errcode", "ok": [0], "expired": [42001]}
    tool = upstream.write("notify", {"errcode": 42001}, echo, execution={**USES, "success": success}, gate="none")
    reach = await open_reach(tool, credentials={"shop": {"login": login}})
    assert (await reach.call("notify")).output["echo"] == ["***", "***", "***", "company-1"]
    assert [each.query["access_token"] for each in upstream.got("notify")] == [["first/token"], ["second/token"]]
    assert (upstream.got("login")[0].method, upstream.got("login")[0].query["p"]) == ("GET", ["{{odd}} phrase"])


async def test_a_token_in_use_stays_masked_while_others_come_and_go(upstream, open_reach):
    upstream.answer("login", {"token": "long-lived-token"})
    login = {"request": {"endpoint": f"{upstream.url}/login", "body": {"user": "a"}}, "token": "token"}
    echo = upstream.tool("echo", lambda request: [request.headers["Authorization"]], execution={"credential": "erp"})
    credentials = {"shop": oauth(upstream, life=1e-6), "erp": {"login": login}}
    reach = await open_reach(echo, upstream.tool("stock", execution=USES), credentials=credentials)
    await reach.call("echo")
    for _ in range(270):
        await reach.call("stock")
    assert (len(upstream.got("token")), json.loads(upstream.got("login")[0].body)) == (270, {"user": "a"})
    assert (await reach.call("echo")).output == ["Bearer ***"]


@pytest.mark.parametrize(
    ("keys", "beside", "said"),
    [
        ({"send": {"headers": {"X-Token": "{{ tokn }}"}}}, {}, 'did you mean "token"'),
        ({"send": {"headers": {"X-Token": "fixed"}}}, {}, "no header or query parameter holds"),
        ({"token_url": "http://127.0.0.1:port/token"}, {}, "token_url: has no valid host and port"),
        ({}, {"bearer": "fixed-token"}, "bearer and oauth2 both set"),
    ],
)
async def test_a_mistake_stops_start_up(upstream, open_reach, keys, beside, said):
    with pytest.raises(ConfigError, match=f"credentials.shop.*{said}"):
        await open_reach(credentials={"shop": {**oauth(upstream, **keys), **beside}})


@pytest.mark.parametrize(
    ("token", "answer"),
    [
        ("data", {"success": False, "data": "wrong-password"}),
        ("data", {"errcode": 40001, "data": "wrong-password"}),
        ("@", Answer(b"<html><input type=password></html>", headers={"Content-Type": "text/html"})),
    ],
)
async def test_a_refusal_or_a_sign_in_page_holds_no_token(upstream, open_reach, token, answer):
    upstream.answer("login", answer)
    shop = {"login": {"request": {"endpoint": f"{upstream.url}/login"}, "token": token}}
    action = await (await open_reach(upstream.tool("stock", execution=USES), credentials={"shop": shop})).call("stock")
    assert (action.status, action.error["code"], upstream.got("stock")) == ("error", "credential_token", [])


@pytest.mark.parametrize("status", [429, 503])
async def test_the_pause_that_the_issuer_asks_for_is_passed_on(upstream, open_reach, status):
    shop = oauth(upstream, Answer({}, status, {"Retry-After": "120"}))
    reach = await open_reach(upstream.write("pay", execution=USES, gate="none"), credentials={"shop": shop})
    assert "Try again in 120 s" in (await reach.call("pay")).summary
