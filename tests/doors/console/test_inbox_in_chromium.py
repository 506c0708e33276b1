import re
import sqlite3
from contextlib import closing

import pytest

from support.accessibility import serious_faults
from support.upstream import HANG_UP, Answer, schema

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

BY_FINANCE = {"gate": "approve", "permission": {"approver_roles": ["finance", "admin"]}}
PHONE = {"width": 390, "height": 800}


@pytest.fixture
def order(upstream):
    def reply(request):
        return Answer({"error": "sold out"}, 422) if request.json["sku"] == "bad" else {"ok": True}

    return upstream.write("order", reply, args=schema(sku="string"), preview="Order {{ args.sku }}", **BY_FINANCE)


def calls(server, tool, skus, user="mei"):
    with server.client("bot", user) as bot:
        return [bot.post("/v1/calls", json={"tool": tool, "args": {"sku": sku}}).json()["action_id"] for sku in skus]


def answer(server, name, action_id, route="decision", **body):
    server.client(name).post(f"/v1/calls/{action_id}/{route}", json=body).raise_for_status()


def stored(server, action_id):
    return server.client("ada").get(f"/v1/calls/{action_id}").json()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card_of(page, sku):
    return page.locator("article").filter(has=page.get_by_role("heading", name=f"Order {sku}", exact=True))


def top_of(card):
    return card.evaluate("card => card.offsetTop")


def refused_links(page):
    links = set(page.eval_on_selector_all("main a[href]:visible", "links => links.map((each) => each.href)"))
    return [href for href in links if not page.request.get(href).ok]


def test_a_card_says_who_did_what_and_a_second_answer_is_refused_aloud(start_server, sign_in, upstream, order):
    pay = upstream.write("pay", HANG_UP, gate="none", permission=BY_FINANCE["permission"])
    server = start_server(order, pay)
    yes, no, withdrawn, raced = calls(server, "order", "ABCD")
    bot = server.client("bot", "mei")
    task = bot.post("/v1/tasks", json={"steps": [{"id": "only", "tool": "pay"}]}).json()["task_id"]
    step = bot.get(f"/v1/tasks/{task}?wait=60").json()["steps"][0]["action_id"]
    page = sign_in(server, "fin")
    card_of(page, "B").get_by_label("Note").fill("half a tho")
    place = top_of(card_of(page, "D"))
    own_page = page.context.new_page()
    own_page.goto(f"/console/call?id={raced}")

    held = []
    page.route("**/console?*", lambda route: held.append(route))  # so that the page learns all of it at once
    answer(server, "ada", yes, approve=True)
    answer(server, "ada", no, approve=False)
    answer(server, "mei", withdrawn, approve=False)
    answer(server, "ada", raced, approve=True, note="by air")
    answer(server, "ada", step, "resolution", applied=True)
    server.client("ada").post(f"/v1/tasks/{task}/resume").raise_for_status()
    card_of(page, "D").get_by_label("Note").fill("by sea")
    button(card_of(page, "D"), "Approve").click()
    expect(card_of(page, "D").get_by_role("alert")).to_contain_text("Your answer was not recorded")
    assert top_of(card_of(page, "D")) == place
    page.unroute_all()

    for sku, told in zip(
        "ABCD", ["Approved by ada", "Rejected by ada", "Withdrawn by mei", "Approved by ada"], strict=True
    ):
        expect(card_of(page, sku)).to_contain_text(told)
    expect(page.locator("article").nth(4)).to_contain_text("Confirmed as done by ada")
    expect(page.locator("article").nth(5)).to_contain_text("Resumed by ada")
    expect(card_of(page, "A").get_by_role("link", name="Details")).to_have_attribute("href", f"/console/call?id={yes}")
    expect(card_of(page, "B")).to_contain_text("What you typed was not sent")
    expect(card_of(page, "D").get_by_label("Note")).to_have_value("by sea")
    assert top_of(card_of(page, "D")) == place
    assert serious_faults(page) == [] and refused_links(page) == []

    own_page.get_by_label("Note").fill("by rail")
    button(own_page, "Approve").click()
    expect(own_page.get_by_role("alert")).to_contain_text("Your answer was not recorded")
    expect(own_page.locator("#typed")).to_contain_text("by rail")
    expect(own_page.locator(".marks li", has_text="by air")).to_contain_text("Approved by ada")
    assert serious_faults(own_page) == [] and len(upstream.got("order")) == 2


def test_a_call_that_expires_says_so(start_server, sign_in, order, tmp_path):
    server = start_server(order)
    [made] = calls(server, "order", "A")
    page = sign_in(server, "fin")
    with closing(sqlite3.connect(tmp_path / ".reach/reach.db")) as database, database:
        database.execute("update actions set holds_until = 1, body = json_set(body, '$.expires_at', 1)")
    expect(page.locator("article")).to_contain_text(re.compile("Expired.*Nobody answered in time"))
    page.get_by_role("link", name="Details").click()
    page.wait_for_url(f"**/console/call?id={made}")


def test_calls_are_filtered_and_decided_together(start_server, sign_in, upstream, order):
    wipe = upstream.write("wipe", args=schema(sku="string"), risk="dangerous", gate="approve")
    wipe["permission"] = {**BY_FINANCE["permission"], "required_roles": ["clerk"]}
    server = start_server(order, wipe)
    meis = calls(server, "order", map(str, range(51)))
    good, bad, late, left = calls(server, "order", ["good", "bad", "late", "left"], "tao")
    calls(server, "wipe", ["all"], "tao")
    page = sign_in(server, "fin", viewport={"width": 1280, "height": 800})
    cards = page.locator("article")
    expect(page.locator("#showing")).to_have_text("Showing 50 of 56")
    assert top_of(cards.nth(30)) - top_of(cards.first) < 3200

    def narrow(**chosen):
        for name, value in chosen.items():
            page.locator(f"select[name={name}]").select_option(value)
        with page.expect_navigation():
            button(page, "Filter").click()

    card_of(page, "0").get_by_label("Note").fill("come back to this")
    narrow(risk="dangerous")
    expect(cards).to_contain_text(["wipe"])
    narrow(risk="", user="tao", tool="order")
    expect(cards).to_have_count(4)
    page.get_by_label("Tick all shown").check()
    card_of(page, "left").get_by_role("checkbox").uncheck()
    card_of(page, "good").get_by_label("Note").fill("gate 3")
    calls(server, "order", ["meis"])
    [arrived] = calls(server, "order", ["new"], "tao")
    expect(cards).to_have_count(5)
    page.get_by_label("Message for each").fill("for the fair")
    assert serious_faults(page) == []

    def overtake(route):
        answer(server, "ada", late, approve=False)
        route.continue_()

    page.route(f"**/decide?id={late}", overtake)
    button(page, "Approve ticked").click()
    expect(page.locator("#tally")).to_have_text("Answers recorded: 2 of 3. Approved, but failed or in doubt: 1.")
    expect(card_of(page, "bad")).to_contain_text(re.compile("Failed.*Approved by fin"))
    expect(card_of(page, "late")).to_contain_text("Rejected by ada")
    assert [each.json["sku"] for each in upstream.got("order")] == ["good", "bad"]
    assert [stored(server, each)["decision"]["note"] for each in (good, bad)] == [
        "gate 3 — for the fair",
        "for the fair",
    ]
    assert {stored(server, each)["status"] for each in (left, arrived, meis[0])} == {"pending"}
    button(page, "Clear finished").click()
    expect(cards).to_have_count(2)
    page.get_by_role("link", name="Show everything").click()
    expect(card_of(page, "0").get_by_label("Note")).to_have_value("come back to this")

    plain = sign_in(server, "fin", java_script_enabled=False, viewport=PHONE)
    first, second, third = calls(server, "order", "XYZ", "tao")
    plain.goto("/console?user=tao&tool=order")
    button(card_of(plain, "X"), "Reject").click()
    expect(plain.locator("article")).to_have_count(4)
    plain.get_by_label("Tick all shown").check()
    answer(server, "ada", second, approve=True)
    [unseen] = calls(server, "order", ["unseen"], "tao")
    plain.get_by_label("Message for each").fill("too late")
    button(plain, "Reject ticked").click()
    told = ["Rejected by fin", "Rejected by fin", re.compile("Approved by ada.*not recorded", re.S), "Rejected by fin"]
    expect(plain.locator(".outcome")).to_contain_text(told)
    expect(plain.locator("article")).to_contain_text(["Order unseen"])
    assert [stored(server, each)["status"] for each in (first, third, unseen)] == ["rejected", "rejected", "pending"]
    assert plain.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_an_approver_sees_who_asked_first_and_no_link_that_is_refused(start_server, sign_in, order):
    server = start_server(order)
    code = "await call('order', {'sku': 'A'})"
    server.client("bot", "mei").post(
        "/v1/calls", json={"tool": "reach_run", "args": {"code": code}, "trace_id": "two\r\nlines"}
    )
    page = sign_in(server, "fin", viewport=PHONE)
    for way_on in ("Order A", "Open the trace", None):
        assert refused_links(page) == []
        if way_on:
            asker = page.get_by_text("bot for mei").bounding_box()
            assert asker["y"] < button(page, "Approve").bounding_box()["y"] and serious_faults(page) == []
            page.get_by_role("link", name=way_on).click()
    expect(sign_in(server, "ada").get_by_role("link", name="Its task")).to_be_visible()
