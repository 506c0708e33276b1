import sqlite3
from contextlib import closing

import pytest

from agent_reach.store.drafts import MAX_PER_AUTHOR
from agent_reach.store.sign_ins import MAX_PER_USER
from support.people import USERS, listed, token_of, write_config
from support.waiting import soon


async def test_a_stranger_is_sent_to_sign_in_and_back(open_api, console):
    visitor = await console((await open_api()).url)
    assert (await visitor.open("/")).url.path == "/console/sign-in"
    form = await visitor.open("/console/calls", status="ok")
    landed = await visitor.post(form.url, data={"csrf": visitor.csrf, "token": token_of("mei")})
    assert landed.url.raw_path == b"/console/calls?status=ok"


async def test_signing_in_never_leads_elsewhere(open_api, console):
    visitor = await console((await open_api()).url)
    for wanted in ("//a.invalid", "https://a.invalid/console", "/\\a.invalid", "/console/../v1", "/console?\r\nA: b"):
        assert (await visitor.sign_in("mei", params={"next": wanted})).headers["location"] == "/console"


@pytest.mark.parametrize(("name", "told"), [("bot", "an agent"), ("superbot", "an agent"), ("nobody", "Nobody holds")])
async def test_only_a_users_token_signs_in(open_api, console, name, told):
    visitor = await console((await open_api()).url)
    answer = await visitor.sign_in(name)
    assert answer.status_code == 403 and told in answer.text and token_of(name) not in answer.text
    assert not await visitor.is_signed_in()


async def test_the_cookie_is_guarded_and_opens_only_the_console(open_api, console):
    url = (await open_api()).url
    visitor = await console(url)
    cookie = (await visitor.sign_in("ada")).headers["set-cookie"]
    assert all(part in cookie for part in ("HttpOnly", "SameSite=lax", "Path=/console")) and "Secure" not in cookie
    assert (await visitor.get("/v1/calls", headers={"Cookie": cookie.partition(";")[0]})).status_code == 401
    behind_tls = await (await console(url)).sign_in("ada", headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in behind_tls.headers["set-cookie"]


async def test_a_sign_in_holds_on_every_node_until_it_is_ended(open_api, console, store):
    one = await open_api(store=store)
    two = await open_api(store=store)
    here = await console(one.url, "mei")
    there = await console(two.url)
    there.cookies.update(here.cookies)
    assert await there.is_signed_in()
    await here.submit("/console/sign-out")
    assert not await there.is_signed_in()


async def test_a_sign_in_expires_and_is_stored_only_as_hashes(open_api, console, tmp_path):
    visitor = await console((await open_api()).url, "mei")
    with closing(sqlite3.connect(tmp_path / ".reach/reach.db")) as database, database:
        [row] = database.execute("select * from sign_ins")
        database.execute("update sign_ins set expires_at = expires_at - 12 * 3600")
    assert visitor.cookies["reach_console"] not in str(row) and token_of("mei") not in str(row)
    assert not await visitor.is_signed_in()


async def test_a_new_token_or_a_removal_ends_a_sign_in(open_api, console, tmp_path):
    url = (await open_api()).url
    mei, tao, ada = [await console(url, name) for name in ("mei", "tao", "ada")]
    write_config(tmp_path, [], users=listed({"mei": {"token": "a-new-token-for-mei"}, "ada": USERS["ada"]}))

    async def has_ended():
        return not await mei.is_signed_in()

    await soon(has_ended)
    assert not await tao.is_signed_in() and await ada.is_signed_in()


async def test_a_users_sign_ins_are_bounded(open_api, console):
    url = (await open_api()).url
    visitors = [await console(url, "mei") for _ in range(MAX_PER_USER + 1)]
    assert not await visitors[0].is_signed_in() and await visitors[1].is_signed_in()


async def test_every_form_needs_its_own_sign_ins_token(open_api, console, upstream):
    api = await open_api(upstream.write("order"))
    call = (await api.client("bot", "mei").post("/v1/calls", json={"tool": "order"})).json()["action_id"]
    mei = await console(api.url, "mei")
    tao = await console(api.url, "tao")
    stranger = await console(api.url)
    for path in ("call/decide", "call/resolve", "task", "tool", "tool/edit", "tool/remove", "examples", "sign-out"):
        for csrf in ("", "é", tao.csrf):
            refused = await mei.submit(f"/console/{path}", call, csrf=csrf, approve="yes")
            assert refused.status_code == 403 and "out of date" in refused.text
    mei.headers["Sec-Fetch-Site"] = "same-site"
    assert (await mei.submit("/console/call/decide", call, approve="yes")).status_code == 403
    assert (await stranger.submit("/console/sign-in", csrf=tao.csrf, token=token_of("mei"))).status_code == 403
    assert not upstream.got("order") and await mei.is_signed_in() and not await stranger.is_signed_in()


async def test_pages_carry_their_guards_and_refuse_bad_requests(open_api, console):
    ada = await console((await open_api()).url, "ada")
    for path in ("/console", "/console/sign-in", "/console/nothing"):
        headers = (await ada.get(path)).headers
        assert "default-src 'none'" in (policy := headers["content-security-policy"]) and "unsafe" not in policy
        assert headers["cache-control"] == "no-store"
    assert (await ada.submit("/console/call/decide", "a", note="x" * (1 << 20))).status_code == 413
    for bad in (
        "calls?status=x",
        "calls?tool=%00",
        "call?id=%ff",
        "tools?from=-1",
        "dashboard?range=1y",
        "tasks?state=x",
    ):
        assert (await ada.get(f"/console/{bad}")).status_code == 400


async def test_only_a_users_own_forms_leave_drafts_and_only_a_few(open_api, console, tmp_path):
    url = (await open_api()).url
    mei = await console(url, "mei")
    mei.cookies.clear()
    for csrf in ("", "_", f"_{'0' * 48}", mei.csrf[:-1], "_é"):
        assert not (await mei.submit("/console/call/decide", "a", csrf=csrf, note="x")).url.query
    for _ in range(MAX_PER_AUTHOR + 2):
        assert b"draft" in (await mei.submit("/console/call/decide", "a", note="x")).url.query
    with closing(sqlite3.connect(tmp_path / ".reach/reach.db")) as database:
        assert database.execute("select count(*) from blobs").fetchone() == (MAX_PER_AUTHOR,)
