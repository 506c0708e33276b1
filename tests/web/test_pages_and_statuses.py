"""What a status, a header or a web page says of a request, beyond its data."""

import time
from email.utils import formatdate

import pytest

from agent_reach.web.pages import is_page, is_sign_in_page
from support.upstream import Answer

SIGN_IN = '<form method="post"><input name="user"><input name="word" type="password"></form>'


def page(html):
    return Answer(f"<!doctype html><html>{html}</html>".encode(), headers={"Content-Type": "text/html"})


def redirect(status, to):
    return Answer(b"", status, {"Location": to})


@pytest.mark.parametrize(
    ("body", "reached_by", "is_a_page", "asks"),
    [
        ("OK", "/login", False, False),
        ('{"html": "<input type=password>"}', None, False, False),
        ('<?xml version="1.0"?><reply>sent</reply>', None, False, False),
        ("\ufeff\n<!-- a -->\n<!DOCTYPE HTML><p>Back soon", None, True, False),
        ("<html><p>Paid", "/orders/login-kit", True, False),
        ("<html><p>Paid", "/orders/7?next=/login", True, False),
        ("<html><title>Catalog index</title><a href=/login>Sign in</a>", None, True, False),
        ("<html><input type=password><input type=password>", None, True, False),
        ("<html><div id=app>", "/account/sign-in?next=/", True, True),
        ("<div><input name=p\ntype='password'></div>", None, True, True),
        ("<html><title>用户登录</title>", None, True, True),
        ("<script>location.href='/sso/login.jsp'</script>", None, True, True),
    ],
)
def test_the_guesses(body, reached_by, is_a_page, asks):
    page = (body.encode(), "text/html")
    assert (is_page(*page), is_sign_in_page(*page, reached_by)) == (is_a_page, asks)


@pytest.mark.parametrize(
    "answer",
    [
        page(SIGN_IN),
        redirect(303, "/door"),
        redirect(303, "/hall"),
        redirect(303, "http://localhost:1/oauth2/authorize"),
    ],
    ids=["at once", "redirected", "redirected twice", "another origin"],
)
async def test_a_write_that_lands_on_a_sign_in_page_is_unknown(open_reach, upstream, answer):
    upstream.answer("door", page(SIGN_IN))
    upstream.answer("hall", redirect(302, "/door"))
    action = await (await open_reach(upstream.write("order", answer, gate="none"))).call("order")
    assert (action.status, action.error["code"], len(upstream.got("order"))) == ("unknown", "sign_in", 1)


async def test_a_read_that_is_sent_to_sign_in_fails_but_one_may_fetch_such_a_page(open_reach, upstream):
    reach = await open_reach(upstream.tool("orders", redirect(302, "/door")), upstream.tool("door", page(SIGN_IN)))
    assert [(await reach.call(name)).status for name in ("orders", "door")] == ["error", "ok"]


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ({"execution": {"headers": {"Accept": "application/json"}}}, "unknown"),
        ({"output_schema": {"type": "object"}}, "unknown"),
        ({"result": {"select": "order"}}, "unknown"),
        ({"result": {"summary": "Order {{ output.id }}"}}, "unknown"),
        ({"execution": {"expects_json": True}}, "unknown"),
        ({}, "ok"),
    ],
)
async def test_a_web_page_is_no_answer_where_json_is_promised(open_reach, upstream, keys, status):
    reach = await open_reach(upstream.write("order", page("<h1>Welcome</h1>"), gate="none", **keys))
    assert (await reach.call("order")).status == status


@pytest.mark.parametrize(
    "answer",
    [
        page("<h1>Back soon</h1>"),
        page("<title>系统维护中</title>"),
        Answer(b"<html><p>Hello"),
        redirect(303, "/private"),
    ],
    ids=["maintenance", "in Chinese", "labelled as JSON", "result refused"],
)
async def test_a_page_that_plainly_is_no_receipt_leaves_a_write_unknown(open_reach, upstream, answer):
    upstream.answer("private", Answer({}, 401))
    assert (await (await open_reach(upstream.write("order", answer, gate="none"))).call("order")).status == "unknown"


@pytest.mark.parametrize("status", [302, 303])
async def test_not_applied_holds_for_a_redirect(open_reach, upstream, status):
    upstream.answer("basket", {"items": 1})
    order = upstream.write("order", redirect(status, "/basket"), gate="none", execution={"not_applied": [status]})
    assert (await (await open_reach(order)).call("order")).status == "error"
    assert not upstream.got("basket")


@pytest.mark.parametrize("body", [b"", {"job": "J1"}])
@pytest.mark.parametrize("result", [{}, {"summary": "Ordered"}])
async def test_a_202_says_first_that_it_was_only_accepted(open_reach, upstream, body, result):
    reach = await open_reach(upstream.write("order", Answer(body, 202), gate="none", result=result))
    action = await reach.call("order")
    assert (action.status, action.flags) == ("ok", ["accepted"])
    assert action.summary.startswith("The request was only accepted") and "Done" not in action.summary


@pytest.mark.parametrize(
    ("status", "headers", "told"),
    [
        (200, {"Link": '</o?page=1>; rel="prev", </o?page=3>; rel="next"'}, "Next page: /o?page=3"),
        (200, {"Link": "</o?token=CiAKGjBpNDd2>; title=more; REL=next"}, "Next page: /o?token=CiAKGjBpNDd2"),
        (206, {"Content-Range": "items 0-0/90"}, "Range: items 0-0/90"),
        (200, {"Content-Range": "0-0/90"}, "Range: 0-0/90"),
        (200, {"Link": '</o?page=1>; rel="first", </next>; rel="prev"'}, None),
        (200, {"Content-Range": "0-0/1"}, None),
    ],
)
async def test_one_page_of_many_is_partial_from_the_cache_too(open_reach, upstream, status, headers, told):
    reach = await open_reach(upstream.tool("orders", Answer([{"id": 1}], status, headers), stale_accept=60))
    for action in [await reach.call("orders"), await reach.call("orders")]:
        assert ("partial" in action.flags) == bool(told)
        assert told is None or told in action.summary
    assert "cached" in action.flags


@pytest.mark.parametrize("status", [201, 303])
async def test_the_location_reaches_the_model_and_the_record(open_reach, upstream, status):
    upstream.answer("orders", {"state": "open"})
    reach = await open_reach(upstream.write("order", redirect(status, "/orders/77"), gate="none"))
    action = await reach.call("order")
    assert "Location: /orders/77" in action.summary
    assert (await reach.get(action.action_id)).details()["response"]["headers"] == {"location": "/orders/77"}


async def test_a_short_retry_after_is_waited_for(open_reach, upstream):
    reach = await open_reach(upstream.tool("stock", Answer({}, 503, {"Retry-After": "1"}), {"left": 1}))
    assert (await reach.call("stock")).status == "ok"
    first, second = upstream.received
    assert second.at - first.at >= 1


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
async def test_a_long_retry_after_is_passed_on(open_reach, upstream, status, as_date):
    def answer(_):
        return Answer({}, status, {"Retry-After": formatdate(time.time() + 600, usegmt=True) if as_date else "600"})

    action = await (await open_reach(upstream.tool("stock", answer))).call("stock")
    assert len(upstream.received) == 1 and action.error["retryable"]
    assert 590 <= int(action.summary.partition("Try again in ")[2].split()[0]) <= 600


async def test_a_task_waits_as_long_as_it_is_asked_to(open_reach, upstream):
    reach = await open_reach(upstream.tool("stock", Answer({}, 429, {"Retry-After": "2"}), {"left": 1}))
    task = await reach.tasks.start(steps=[{"id": "look", "tool": "stock"}])
    assert (await reach.tasks.get(task.task_id, wait=30)).state == "completed"
    first, second = upstream.received
    assert second.at - first.at >= 2


@pytest.mark.parametrize(
    "headers",
    [{"Content-Security-Policy": "a " * 100_000}, {f"X-Note-{n}": "a" for n in range(300)}],
    ids=["long", "many"],
)
async def test_large_headers_do_not_make_a_write_unknown(open_reach, upstream, headers):
    reach = await open_reach(upstream.write("order", Answer({"id": 1}, headers=headers), gate="none"))
    action = await reach.call("order")
    assert (action.status, action.output) == ("ok", {"id": 1})


async def test_a_write_that_is_unknown_passes_the_pause_on_too(open_reach, upstream):
    reach = await open_reach(upstream.write("order", Answer({}, 503, {"Retry-After": "30"}), gate="none"))
    action = await reach.call("order")
    assert action.status == "unknown" and "a pause of 30 s" in action.summary
