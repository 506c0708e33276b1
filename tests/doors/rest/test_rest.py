import re

import httpx

from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from agent_reach.doors.server import listen, serving
from support.people import write_config
from support.process import client
from support.upstream import HANG_UP

PARENT = "00-" + "1f" * 16 + "-" + "2e" * 8 + "-01"


def nested(depth):
    return b'{"tool": "stock", "args": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def assert_problem(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), reply.request
    assert reply.json()["status"] == status
    assert reply.json()["detail"]


async def test_every_route_but_health_needs_a_token(open_api):
    api = await open_api()
    stranger = api.client("nobody")
    assert (await stranger.get("/healthz")).status_code == 200
    for path in ("/v1/tools", "/v1/calls", "/openapi.json", "/nowhere"):
        assert_problem(await stranger.get(path), 401)
    for who in (("mei", "tao"), ("bot", "unlisted")):
        assert_problem(await api.client(*who).get("/v1/tools"), 403)
    assert "/v1/calls" in (await api.client("mei").get("/openapi.json")).json()["paths"]


async def test_a_malformed_request_is_a_problem_and_sends_nothing(open_api, upstream):
    mei = (await open_api(upstream.tool("stock"))).client("mei")
    bodies = [b"", b"{", b"[]", b"\xff", b'{"tool": 1}', b'{"tool": ""}', b'{"tool": "\\ud800"}', nested(65)]
    fields = [b'"idempotencykey": "k"', b'"session": 0', b'"args": {"n": NaN}', b'"trace_id": "\\u0000"']
    for body in [*bodies, nested(100_000), *(b'{"tool": "stock", %s}' % each for each in fields)]:
        assert_problem(await mei.post("/v1/calls", content=body), 400)
    for query in ("?status=odd", "?limit=0", "?limit=x", "/a?wait=-1", "/a?wait=nan", "/%00"):
        assert_problem(await mei.get(f"/v1/calls{query}"), 400)
    assert_problem(await mei.get("/v1/tools?format=odd"), 400)
    assert_problem(await mei.get("/v1/calls/none"), 404)
    assert_problem(await mei.delete("/v1/calls"), 405)
    assert (await mei.post("/v1/calls", content=nested(64))).json()["status"] == "param_error"
    assert upstream.received == []


async def test_a_request_may_have_one_mebibyte(open_api, upstream):
    mei = (await open_api(upstream.tool("stock"))).client("mei")
    body = b'\xef\xbb\xbf{"tool": "stock"}'.ljust(1 << 20)

    async def chunks():
        yield body
        yield b" "

    assert (await mei.post("/v1/calls", content=body)).json()["status"] == "ok"
    for content in (body + b" ", chunks()):
        assert_problem(await mei.post("/v1/calls", content=content), 413)


async def test_a_decision_and_a_finding_take_real_booleans_from_a_person(open_api, upstream):
    api = await open_api(upstream.write("pay", HANG_UP))
    bot = api.client("bot", "mei")
    mei = api.client("mei")
    call = f"/v1/calls/{(await bot.post('/v1/calls', json={'tool': 'pay'})).json()['action_id']}"
    for route, key, status in (("decision", "approve", "unknown"), ("resolution", "applied", "ok")):
        for body in ({}, {key: "no"}, {key: 1}, [True]):
            assert_problem(await mei.post(f"{call}/{route}", json=body), 400)
        assert_problem(await bot.post(f"{call}/{route}", json={key: True}), 403)
        assert (await mei.post(f"{call}/{route}", json={key: True})).json()["status"] == status
        assert_problem(await mei.post(f"{call}/{route}", json={key: True}), 409)


async def test_a_traceparent_sets_the_trace_and_is_passed_on(open_api, upstream):
    mei = (await open_api(upstream.tool("stock"))).client("mei")
    good, bad = [
        (await mei.post("/v1/calls", json={"tool": "stock"}, headers={"traceparent": each})).json()
        for each in (PARENT, "odd")
    ]
    assert good["trace_id"] == "1f" * 16
    assert re.fullmatch(f"00-{'1f' * 16}-[0-9a-f]{{16}}-01", upstream.received[0].headers["traceparent"])
    assert (bad["status"], upstream.received[1].headers["traceparent"]) == ("ok", None)


async def test_a_null_in_the_body_does_not_hide_the_idempotency_header(open_api, upstream):
    mei = (await open_api(upstream.write("pay", gate="none"))).client("mei")
    for _ in range(2):
        reply = await mei.post(
            "/v1/calls", json={"tool": "pay", "idempotency_key": None}, headers={"Idempotency-Key": "k"}
        )
    assert (reply.json()["flags"], len(upstream.received)) == (["replayed"], 1)


async def test_an_internal_error_is_a_problem_and_is_logged(tmp_path, upstream, caplog):
    gateway = Gateway(load_config(write_config(tmp_path, [upstream.write("pay")])))
    listener = listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with serving(gateway, listener), client(url, "mei", kind=httpx.AsyncClient) as mei:
        waiting = (await mei.post("/v1/calls", json={"tool": "pay"})).json()["action_id"]
        gateway.runtime.observers.append(lambda _: 1 / 0)
        assert_problem(await mei.post(f"/v1/calls/{waiting}/decision", json={"approve": False}), 500)
        assert_problem(await mei.post("/v1/calls", json={"tool": "none"}), 500)
    assert sum(each.getMessage().startswith("a request failed") for each in caplog.records) == 2
    assert "RuntimeError" not in caplog.text  # as from a second answer to one request
