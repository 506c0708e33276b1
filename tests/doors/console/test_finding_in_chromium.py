"""Finding calls from the Calls page and from the dashboard."""

import pytest

from support.accessibility import serious_faults
from support.people import USERS, listed
from support.upstream import HANG_UP, Answer, schema

expect = pytest.importorskip("playwright.sync_api").expect
PHONE = {"width": 390, "height": 800}


def link(page, name):
    return page.get_by_role("main").get_by_role("link", name=name, exact=True)


def test_a_search_is_paged_both_ways_and_kept_on_the_way_back(start_server, sign_in, upstream):
    secret = upstream.tool("salaries", permission={"required_roles": ["admin"]})
    server = start_server(upstream.tool("stock", args=schema(sku="string")), secret)
    with server.client("bot", "mei") as bot:
        for sku in [*(f"螺丝-{number:03}" for number in range(105)), "<b>other"]:
            bot.post("/v1/calls", json={"tool": "stock", "args": {"sku": sku}})
    page = sign_in(server, "mei")
    page.goto("/console/calls")
    rows = page.locator("tbody tr")
    expect(rows.first).to_contain_text("sku <b>other")
    suggested = page.locator("[name=tool]").evaluate("(field) => [...field.list.options].map((each) => each.value)")
    assert "stock" in suggested and "salaries" not in suggested
    expect(page.get_by_label("User")).to_have_count(0)
    page.get_by_label("Search").fill("螺丝")
    page.keyboard.press("Enter")
    expect(rows.first).to_contain_text("螺丝-104")
    for name, first in (("Older", "054"), ("Older", "004"), ("Newer", "054")):
        link(page, name).click()
        expect(rows.first).to_contain_text(f"螺丝-{first}")
    for go_back in (page.go_back, page.locator(".crumb").click):
        link(page, "stock").first.click()
        page.wait_for_url("**/console/call?*")
        go_back()
        expect(rows.first).to_contain_text("螺丝-054")
        expect(page.get_by_label("Search")).to_have_value("螺丝")
    link(page, "Newer").click()
    expect(rows.first).to_contain_text("螺丝-104")
    expect(link(page, "Newer")).to_have_count(0)
    assert serious_faults(page) == []

    for label, wrong in (("Since", "last week"), ("Trace or call ID", "act_none")):
        page.get_by_label(label).fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_label(label)).to_have_attribute("aria-invalid", "true")
        expect(page.get_by_label(label)).to_have_value(wrong)
        expect(page.get_by_label("Search")).to_have_value("螺丝")


def test_the_dashboard_leads_to_as_many_failed_calls_as_it_counts(start_server, sign_in, upstream):
    refusal = Answer(status=400)
    pay = upstream.write("pay", refusal, HANG_UP, {"paid": True}, HANG_UP, gate="none", args=schema(n="integer"))
    server = start_server(
        upstream.tool("stock"),
        upstream.tool("quote", refusal),
        pay,
        users=listed({**USERS, "mo": {"roles": ["monitor"]}}),
        workflows={"buy": {"steps": [{"id": "pay", "tool": "pay", "args": {"n": 9}}]}},
    )
    with server.client("bot", "mei") as bot, server.client("bot", "mo") as for_mo, server.client("mei") as mei:
        for tool in ["stock"] * 5 + ["quote"]:
            bot.post("/v1/calls", json={"tool": tool})
        for number, client in enumerate((for_mo, bot, bot)):
            client.post("/v1/calls", json={"tool": "pay", "args": {"n": number}})
        task = mei.post("/v1/tasks", json={"workflow": "buy"}).json()
        (step,) = mei.get(f"/v1/tasks/{task['task_id']}?wait=60").json()["steps"]
        for applied in (False, True):  # corrected, it is no failure
            mei.post(f"/v1/calls/{step['action_id']}/resolution", json={"applied": applied}).raise_for_status()
    page = sign_in(server, "ada", viewport=PHONE)
    page.goto("/console/dashboard")
    expect(page.locator("table").last.locator("tbody th")).to_have_text(["pay", "quote", "stock"])
    expect(link(page, "pay: 2 failed calls")).to_be_in_viewport(ratio=1)
    assert serious_faults(page) == []
    link(page, "pay: 2 failed calls").click()
    expect(page.locator("tbody .pill")).to_have_text(["Unknown", "Failed"])
    page = sign_in(server, "mo")
    page.goto("/console/dashboard")
    expect(page.locator(".failing li")).to_contain_text(["2 failed calls", "1 failed call"])
    expect(page.locator("main a[href^='/console/calls']")).to_have_count(1)
    link(page, "pay: 1 that you may see").click()
    expect(page.locator("tbody .pill")).to_have_text(["Failed"])
