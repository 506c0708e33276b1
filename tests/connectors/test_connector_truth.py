"""What a connector's call is said to have done, the digits that pass through it, and what reaches the log."""

import json
import logging
from decimal import Decimal

import pytest

from agent_reach import ReachConnector, Req
from agent_reach.testing import MockCtx
from support.upstream import Answer
from support.waiting import unused_port

AMOUNT = Decimal("1234567890.123456789012")
NO_EFFECT = "It did not take effect."
PARTLY = "may have been done"
SIGN_IN = Answer(b'<!doctype html><form><input type="password"></form>', headers={"Content-Type": "text/html"})
#: Makes each request of `steps`, then ends as `end` says.
STEPS = """
    for step in args.get("steps", []):
        method, _, path = step.partition(" ")
        reply = await self.session.request(method, self.url + path, raise_for_status=args.get("strict", False))
    return {"done": True} if args["end"] == "data" else Result(args["end"], "Its own words")
"""
both_ways = pytest.mark.parametrize("trusted", [False, True], ids=["sandboxed", "trusted"])


@pytest.fixture
def plug(open_reach, connector, upstream):
    upstream.answer("fine", {})
    upstream.answer("login", SIGN_IN)
    upstream.answer("away", Answer(status=302, headers={"Location": "/login"}))
    upstream.answer("logout", Answer(status=302, headers={"Location": "/login"}))
    upstream.answer("broken", Answer({}, 500))

    def start(body=STEPS, trusted=False, risk="write", url=upstream.url):
        entry = connector(body, idempotent=risk == "read", gate="none", url=url, timeout=60)
        return open_reach({**entry, "allowed_domains": [url], "trusted": trusted}, retry={"max_attempts": 1})

    return start


async def check(reach, cases):
    for steps, end, status, words in cases:
        action = await reach.call("probe", {"steps": steps, "end": end})
        assert action.status == status and words in action.summary, (steps, end, action.summary)


async def test_a_failure_says_that_nothing_took_effect_only_if_the_requests_prove_it(plug):
    cases = [
        ([], "error", "error", NO_EFFECT),
        (["POST /missing"], "error", "error", NO_EFFECT),
        (["POST /fine", "POST /missing"], "error", "error", PARTLY),
        (["POST /broken"], "error", "error", PARTLY),
        (["GET /fine", "POST /missing"], "param_error", "param_error", "Its own words"),
        (["POST /fine", "POST /missing"], "param_error", "error", PARTLY),
    ]
    await check(await plug(), cases)


async def test_trusted_code_may_have_acted_unseen(plug):
    reach = await plug(trusted=True, url=f"http://127.0.0.1:{unused_port()}")
    await check(reach, [([], "error", "error", PARTLY), (["POST /fine"], "ok", "error", PARTLY)])


async def test_a_write_that_ends_on_a_sign_in_page_or_a_bad_status_is_not_ok(plug):
    cases = [
        (["POST /away"], "ok", "unknown", "sign-in page"),
        (["GET /away"], "data", "unknown", "sign-in page"),
        (["POST /away", "GET /fine"], "ok", "unknown", "sign-in page"),
        (["POST /away"], "error", "error", "Its own words"),
        (["GET /login", "POST /fine", "POST /logout"], "ok", "ok", "Its own words"),
        (["POST /away", "POST /fine"], "ok", "ok", "Its own words"),
        (["POST /missing"], "data", "error", "404"),
        (["POST /broken"], "data", "unknown", "500"),
        (["PUT /away"], "data", "unknown", "302"),
        (["POST /missing"], "ok", "ok", "Its own words"),
    ]
    reach = await plug()
    await check(reach, cases)
    unfollowed = await reach.call("probe", {"steps": ["PUT /away"], "end": "ok", "strict": True})
    assert unfollowed.status == "unknown" and "302" in unfollowed.summary


async def test_a_read_tells_of_them(plug):
    await check(
        await plug(risk="read"), [(["GET /away"], "ok", "ok", "sign-in"), (["GET /broken"], "data", "ok", "500")]
    )


async def test_a_page_of_many_is_partial_until_the_last_is_read(plug, upstream):
    link = {"Link": '</list?page=1>; rel="prev", </list?page=2>; rel="next"'}
    upstream.answer("list", lambda request: Answer([], headers={} if request.query else link))
    upstream.answer("rows", lambda request: Answer([], 206, {"Content-Range": f"items {request.query['at'][0]}/20"}))
    reach = await plug(risk="read")
    for steps, partial in [
        (["GET /list"], True),
        (["GET /list", "GET /fine"], True),
        (["GET /list", "GET /list?size=9&page=2"], False),
        (["GET /list?page=2", "GET /list"], False),
        (["GET /rows?at=0-9"], True),
        (["GET /rows?at=0-9", "GET /rows?at=10-19"], False),
    ]:
        action = await reach.call("probe", {"steps": steps, "end": "ok"})
        assert (action.status, "partial" in action.flags) == ("ok", partial), steps


@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_passed_on(plug, upstream, status):
    upstream.answer("later", Answer({}, status, {"Retry-After": "120"}))
    reach = await plug(risk="read")
    for strict in (True, False):
        action = await reach.call("probe", {"steps": ["GET /later"], "end": "error", "strict": strict})
        assert "120 s" in action.summary


@both_ways
async def test_a_long_header_does_not_make_a_write_unknown(plug, upstream, trusted):
    upstream.answer("long", Answer({}, headers={"Content-Security-Policy": "x" * 90_000}))
    await check(await plug(trusted=trusted), [(["POST /long"], "ok", "ok", "Its own words")])


@both_ways
async def test_decimals_keep_every_digit_both_ways(plug, upstream, trusted):
    upstream.answer("pay", Answer(b'{"balance": 98765432109876543.21, "rate": 0.1}'))
    body = """
        reply = await self.session.post(self.url + "/pay", json=args, params=args)
        return {**args, **await reply.json(), "own": args["amount"] * 2}
    """
    action = await (await plug(body, trusted)).call("probe", {"amount": AMOUNT})
    (sent,) = upstream.received
    assert (json.loads(sent.body, parse_float=Decimal), sent.query) == ({"amount": AMOUNT}, {"amount": [str(AMOUNT)]})
    balance = Decimal("98765432109876543.21")
    assert action.output == {"amount": AMOUNT, "balance": balance, "rate": 0.1, "own": str(AMOUNT * 2)}


@pytest.mark.parametrize(
    ("risk", "call", "args", "target"),
    [
        ("write", "delete(url, params={'ids': args['ids']})", {"ids": []}, None),
        ("write", "delete(url, params={'ids': []})", {}, None),
        ("write", "post(url, data={'owner': args['to'], 'n': 1})", {"to": None}, None),
        ("read", "get(url, params={'id': args['ids']})", {"ids": []}, None),
        ("write", "post(url, params={'owner': args.get('to'), 'n': [1, 2]})", {}, "/fine?n=1&n=2"),
        ("read", "get(url, params={'tag': args.get('tags', []), 'q': args['q'], 'n': 1})", {"q": None}, "/fine?n=1"),
        ("write", "post(url, json=args)", {"ids": [], "to": None}, "/fine"),
    ],
)
async def test_an_empty_list_or_a_null_is_not_dropped_in_silence(plug, upstream, risk, call, args, target):
    reach = await plug(f"url = self.url + '/fine'\nawait self.session.{call}", risk=risk)
    action = await reach.call("probe", args)
    assert [each.target for each in upstream.received] == ([target] if target else [])
    assert action.status == "ok" if target else "cannot carry" in action.summary


async def test_with_no_gateway_an_empty_filter_is_refused_too(upstream):
    class Purge(ReachConnector):
        async def handle(self, ctx, req):
            await self.session.delete(upstream.url, params=req.args)

    with pytest.raises(OSError, match="ids is an empty list"):
        await Purge().handle(MockCtx(), Req({"ids": []}))
    assert not upstream.received


@both_ways
async def test_no_argument_reaches_the_log(plug, caplog, trusted):
    caplog.set_level(logging.INFO)
    body = """
        print(args, "\\udc80"[: args["odd"]])
        if args["fail"]:
            try:
                int(args["street"])
            except ValueError as error:
                raise KeyError(args["street"]) from error
        return Result(stats={"rows": 3, "where": args["street"]})
    """
    reach = await plug(body, trusted, "read")
    for fail, status in [(False, "ok"), (True, "error")]:
        args = {"street": "7 Canary Lane", "fail": fail, "odd": int(not trusted)}
        assert (await reach.call("probe", args)).status == status
    assert all(word in caplog.text for word in ("rows", "ValueError", "KeyError", "connector.py"))
    assert "Canary" not in caplog.text
