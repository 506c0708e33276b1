"""A task can always be ended from the console, and its page is true."""

import threading

import pytest

from support.accessibility import serious_faults
from support.orders import BUY, NO, order_tools, writes
from support.upstream import HANG_UP
from support.waiting import until

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture
def server(start_server, upstream):
    tools = order_tools(upstream, pay={"permission": {"approver_roles": ["finance"]}})
    return start_server(*tools, workflows={"buy": BUY})


def start(server, sku="A"):
    """Gives the address of the task's page."""
    started = server.client("bot", "mei").post("/v1/tasks", json={"workflow": "buy", "input": {"sku": sku}})
    return f"/console/task?id={started.json()['task_id']}"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_a_lost_order_is_resolved_by_field_and_corrected(server, sign_in, upstream):
    upstream.answer("order", HANG_UP)
    address = start(server, "螺丝")
    page = sign_in(server, "mei")
    colleague = sign_in(server, "ada", java_script_enabled=False)
    expect(page.locator("article", has_text="Task paused")).to_contain_text("螺丝")
    card = page.locator("article", has_text="Did it happen?")
    expect(card).to_contain_text("For pay, ship · To undo it")
    colleague.goto(address)
    colleague.get_by_role("link", name="Say what happened").click()

    button(card, "It happened").click()
    expect(card).to_contain_text("Give order_id")
    card.get_by_label("I cannot find").check()
    button(card, "It happened").click()
    expect(card).to_contain_text("Confirmed as done by mei")

    colleague.get_by_label("order_id").fill("O6")
    button(colleague, "It happened").click()
    expect(colleague.get_by_role("alert")).to_contain_text("mei has resolved this call in the meantime")
    expect(colleague.get_by_label("order_id")).to_have_value("O6")

    page.goto(address)
    expect(page.locator("main")).to_contain_text("later steps need order_id")
    expect(button(page, "Resume")).to_have_count(0)
    page.get_by_role("link", name="Correct the result").click()
    button(page, "It happened").click()
    expect(page.get_by_label("order_id")).to_have_attribute("aria-invalid", "true")
    assert serious_faults(page) == []
    page.get_by_label("order_id").fill("007")
    button(page, "It happened").click()
    expect(page.get_by_label("order_id")).to_have_value("007")
    page.get_by_role("link", name="Go to the task").click()
    button(page, "Resume").click()
    expect(page.locator("header.top")).to_contain_text("Completed")
    assert writes(upstream) == ["order 螺丝", "pay 007", "ship 007"]


def test_each_way_to_resume_says_what_it_does_and_fits_only_the_pause_that_was_shown(server, sign_in, upstream):
    upstream.answer("pay", HANG_UP, {})
    upstream.answer("ship", NO)
    upstream.answer("refund", NO)
    upstream.answer("cancel", NO)
    address = start(server)
    page = sign_in(server, "fin")
    button(page, "It did not happen").click()
    expect(page.locator("main")).to_contain_text("Confirmed as not done by fin")
    page.goto(address)
    expect(button(page, "Resume and undo")).to_have_accessible_description("Gives the task up, and undoes: order.")
    expect(page.get_by_role("link", name="See the call")).to_have_count(1)  # the order is not fin's to see
    assert serious_faults(page) == []
    page.get_by_label("Note").fill("the bank is back")
    button(page, "Try this step again").click()
    expect(page.locator("main")).to_contain_text("step pay could not be undone")
    expect(page.get_by_text("Cancel the task")).to_have_count(0)

    stale = sign_in(server, "mei", java_script_enabled=False)
    stale.goto(address)
    button(page, "I undid it by hand").click()
    expect(page.locator("main")).to_contain_text("step order could not be undone")
    stale.get_by_label("Note").fill("paid back in cash")
    button(stale, "I undid it by hand").click()
    expect(stale.get_by_role("alert")).to_contain_text("has just changed")
    expect(stale.get_by_label("Note")).to_have_value("paid back in cash")

    upstream.answer("cancel", {})
    button(page, "Try undoing it again").click()
    expect(page.locator(".steps .pill")).to_have_text(["Undone", "Undone by hand", "Failed"])
    expect(page.locator("main")).to_contain_text("the bank is back")


def test_the_page_follows_the_task_by_itself(server, sign_in, upstream):
    release = threading.Event()
    upstream.answer("pay", lambda _: {"paid": release.wait(60)})
    page = sign_in(server, "mei")
    page.goto(start(server))
    heading = page.locator("header.top")
    until(lambda: upstream.got("pay"))
    expect(page.locator(".steps .pill")).to_have_text(["Done", "Running", "Not started"])
    boss = sign_in(server, "ada", locale="zh-CN")
    boss.goto(page.url)
    boss.get_by_text("取消任务…").click()
    button(boss, "取消并撤销").click()
    expect(boss.locator("header.top")).to_contain_text("取消中")
    expect(heading).to_contain_text("Cancelled by ada")
    release.set()
    expect(heading.locator(".pill")).to_have_text("Undone")

    upstream.answer("order", NO)
    page.goto("/console/tasks")
    start(server, "B")
    expect(page.locator("tbody .pill")).to_have_text(["Stopped, nothing changed", "Undone"])
