"""The guesses about a reply with a good status."""

import pytest

from agent_reach.channels.web.disguises import is_sign_in_page, is_web_page, refusal_code, suspect_code


@pytest.mark.parametrize(
    ("data", "sure", "suspect"),
    [
        ({"errcode": 93000}, "93000", None),
        ({"errcode": "-1"}, "-1", None),
        ({"success": False}, "200", None),
        ({"ok": False, "code": 7}, "7", None),
        ({"code": 19021, "msg": "sign match fail", "data": {}}, None, "19021"),
        ({"errcode": 0, "errmsg": "ok"}, None, None),
        ({"code": 200, "message": "sent"}, None, None),
        ({"code": 1, "msg": "OK"}, None, None),
        ({"code": 1000, "msg": "处理成功", "success": True}, None, None),
        ({"code": 7, "message": "queued", "data": {"id": 1}}, None, None),
        ({"status": "failed", "success": 0}, None, None),
        ([{"ok": False}], None, None),
    ],
)
def test_refusals(data, sure, suspect):
    assert (refusal_code(data, 200), suspect_code(data)) == (sure, suspect)


@pytest.mark.parametrize(
    ("body", "redirected_to", "page", "sign_in"),
    [
        (b"OK", "/login", False, False),
        (b'{"html": "<input type=password>"}', None, False, False),
        (b'<?xml version="1.0"?><reply>sent</reply>', None, False, False),
        (b"\xef\xbb\xbf\n<!-- a -->\n<!DOCTYPE HTML><p>Back soon", None, True, False),
        (b"<html><p>Paid", "/orders/login-kit", True, False),
        (b"<html><div id=app>", "/account/sign-in", True, True),
        (b"<div><input name=p\ntype='password'></div>", None, True, True),
    ],
)
def test_pages(body, redirected_to, page, sign_in):
    assert (is_web_page(body), is_sign_in_page(body, redirected_to)) == (page, sign_in)
