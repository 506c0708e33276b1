import sqlite3
from contextlib import closing

import pytest

from support.accessibility import serious_faults
from support.people import token_of
from support.upstream import HANG_UP, schema

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

TYPED = "请看 3 号货架 <b>&"


@pytest.fixture
def server(start_server, upstream):
    order = upstream.write("order", args=schema(sku="string"), gate="approve")
    order["permission"] = {"approver_roles": ["finance", "admin"]}
    return start_server(order, upstream.write("pay", HANG_UP, gate="none"))


def call(server, tool, **args):
    return server.client("bot", "mei").post("/v1/calls", json={"tool": tool, "args": args}).json()["action_id"]


def status_of(server, action_id):
    return server.client("mei").get(f"/v1/calls/{action_id}").json()["status"]


def run_sql(server, statement):
    with closing(sqlite3.connect(server.config.parent / ".reach/reach.db")) as database, database:
        return database.execute(statement).fetchall()


def expire(server):
    run_sql(server, "update sign_ins set expires_at = 0")


def enter(page, name):
    page.get_by_label("Your token").fill(token_of(name))
    page.keyboard.press("Enter")
    expect(page.locator(".who b")).to_have_text(name)


def enter_in_another_tab(page, name):
    other = page.context.new_page()
    other.goto("/console/sign-in")
    enter(other, name)
    other.close()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_a_page_never_acts_for_someone_whom_it_does_not_show(server, sign_in):
    made = call(server, "order", sku="A")
    inbox = sign_in(server, "fin")
    own_page = inbox.context.new_page()
    own_page.goto(f"/console/call?id={made}")
    for page in (inbox, own_page):
        page.get_by_label("Note").fill(TYPED)
    enter_in_another_tab(inbox, "ada")
    for page in (inbox, own_page):
        expect(page.locator(".who b")).to_have_text("ada")
        expect(page.get_by_label("Note")).to_have_value("")
        assert page.evaluate("sessionStorage.length") == 0

    plain = sign_in(server, "fin", java_script_enabled=False)
    plain.get_by_label("Note").fill(TYPED)
    enter_in_another_tab(plain, "ada")
    press(plain, "Approve")
    expect(plain.locator("main")).to_contain_text("ada has signed in on this browser since")
    plain.get_by_role("link", name="Reload the page").click()
    expect(plain.get_by_label("Note")).to_have_value("")
    assert status_of(server, made) == "pending"


def test_each_form_comes_back_filled_after_a_sign_in_expires_and_only_to_its_author(server, sign_in, upstream):
    made = call(server, "order", sku="A")
    lost = call(server, "pay")
    bot = server.client("bot", "tao")
    task = bot.post("/v1/tasks", json={"steps": [{"id": "only", "tool": "pay"}]}).json()["task_id"]
    step = bot.get(f"/v1/tasks/{task}?wait=60").json()["steps"][0]["action_id"]
    server.client("ada").post(f"/v1/calls/{step}/resolution", json={"applied": False}).raise_for_status()
    page = sign_in(server, "ada", java_script_enabled=False)
    forms = [
        (f"call?id={made}", "note", "Approve"),
        (f"task?id={task}", "note", "Try this step again"),
        (f"call?id={lost}", "output", "It happened"),
        ("tool?id=order", "arg.sku", "Call the tool"),
        ("tool/edit", "description", "Add an argument"),
    ]
    for path, name, label in forms:
        page.goto(f"/console/{path}")
        page.locator(f'[name="{name}"]').fill(TYPED)
        expire(server)
        press(page, label)
        expect(page.locator("main")).to_contain_text("nothing was saved")
        [(kept,)] = run_sql(server, "select content from blobs where action_id like 'draft%'")
        assert "货架" not in page.content() and "货架".encode() not in kept
        enter(page, "ada")
        expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
        expect(page.locator(f'[name="{name}"]')).to_have_value(TYPED)
    assert [status_of(server, each) for each in (made, lost)] == ["pending", "unknown"] and not upstream.got("order")

    page.goto(f"/console/call?id={made}")
    page.get_by_label("Note").fill(TYPED)
    page.context.clear_cookies()
    press(page, "Approve")
    enter(page, "fin")
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    assert "货架" not in page.content()

    page.get_by_label("Note").fill(TYPED)
    enter_in_another_tab(page, "fin")
    press(page, "Approve")
    expect(page.get_by_label("Note")).to_have_value(TYPED)
    press(page, "Approve")
    expect(page.locator("pre.prose")).to_contain_text(f"fin approved it, and wrote: {TYPED}")


def test_the_inbox_keeps_every_note_and_tick_across_a_sign_in(server, sign_in):
    first = call(server, "order", sku="A")
    call(server, "order", sku="B")
    page = sign_in(server, "fin")
    cards = page.locator("article")
    cards.nth(0).get_by_label("Note").fill(TYPED)
    cards.nth(1).get_by_label("Note").fill("the other")
    expire(server)
    press(cards.nth(0), "Approve")
    expect(page.locator("main")).to_contain_text("nothing was saved")
    assert serious_faults(page) == []
    enter(page, "fin")
    expect(page).to_have_url(f"{server.url}/console/call?id={first}")
    expect(page.get_by_label("Note")).to_have_value(TYPED)

    page.get_by_label("Note").press("!")
    typed = page.get_by_label("Note").input_value()
    expire(server)
    press(page, "Sign in again")
    enter(page, "fin")
    expect(page.get_by_label("Note")).to_have_value(typed)
    assert status_of(server, first) == "pending"
    press(page, "Approve")
    expect(page.locator(".outcome")).to_contain_text("Approved by fin")
    expect(cards.get_by_label("Note")).to_have_value("the other")

    cards.get_by_role("checkbox").check()
    page.get_by_label("Message for each").fill("all of them")
    expire(server)
    press(page, "Approve ticked")
    enter(page, "fin")
    expect(cards.get_by_role("checkbox")).to_be_checked()
    expect(page.get_by_label("Message for each")).to_have_value("all of them")
    expect(cards.get_by_label("Note")).to_have_value("the other")
