import json
import sqlite3
from contextlib import closing

import pytest

from support.upstream import HANG_UP, schema
from support.waiting import until

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

SCRIPT = '"></textarea><script>document.title = "ran"</script><img src=x onerror="document.title = \'ran\'">'
COUNT = {"name": "count", "description": "Count a shelf.", "execution": {"channel": "manual"}}


@pytest.fixture
def order(upstream):
    return upstream.write("order", args=schema(sku="string"), preview="Order {{ args.sku }}")


def call(server, tool, **args):
    return server.client("bot", "mei").post("/v1/calls", json={"tool": tool, "args": args}).json()["action_id"]


def stored(server, action_id):
    return server.client("mei").get(f"/v1/calls/{action_id}").json()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_calls_are_approved_rejected_and_resolved(start_server, sign_in, upstream, order):
    server = start_server(order, upstream.write("pay", HANG_UP, gate="none"), COUNT)
    yes = call(server, "order", sku="A")
    no = call(server, "order", sku="B")
    lost = call(server, "pay")
    by_hand = call(server, "count")
    cards = sign_in(server, "mei").locator("article")
    expect(cards).to_have_count(3)
    cards.nth(1).get_by_label("Note").fill("too dear")
    place = button(cards.nth(1), "Reject").bounding_box()
    button(cards.nth(0), "Approve").dblclick()
    expect(cards.nth(0)).to_contain_text("Approved by mei")
    assert button(cards.nth(1), "Reject").bounding_box() == place
    button(cards.nth(1), "Reject").click()
    expect(cards.nth(1)).to_contain_text("Rejected by mei")
    cards.nth(2).get_by_label("Result").fill('{"receipt": 7')
    button(cards.nth(2), "It happened").click()
    expect(cards.nth(2)).to_contain_text("not valid JSON")
    cards.nth(2).get_by_label("Result").fill('{"receipt": 7}')
    button(cards.nth(2), "It happened").click()
    expect(cards.nth(2)).to_contain_text("Confirmed as done by mei")

    work = sign_in(server, "ada").locator("article")
    work.get_by_label("Result").fill("41")
    button(work, "Mark as done").click()
    expect(work).to_contain_text("Confirmed as done by ada")
    assert [each.json for each in upstream.got("order")] == [{"sku": "A"}] and stored(server, yes)["status"] == "ok"
    assert stored(server, no)["decision"]["note"] == "too dear"
    assert (stored(server, lost)["output"], stored(server, by_hand)["output"]) == ({"receipt": 7}, "41")


def test_the_inbox_updates_without_disturbing_anything(start_server, sign_in, order):
    server = start_server(order)
    first = call(server, "order", sku="A")
    second = call(server, "order", sku="B")
    page = sign_in(server, "mei")
    cards = page.locator("article")
    note = cards.nth(1).get_by_label("Note")
    note.fill("half a tho")
    place = button(cards.nth(1), "Approve").bounding_box()
    server.client("mei").post(f"/v1/calls/{first}/decision", json={"approve": False})
    call(server, "order", sku="C")
    expect(cards.nth(2)).to_contain_text("Order C")
    expect(cards.nth(0)).to_contain_text("Rejected by mei")
    expect(note).to_be_focused()
    assert button(cards.nth(1), "Approve").bounding_box() == place
    server.client("mei").post(f"/v1/calls/{second}/decision", json={"approve": False})
    expect(button(cards.nth(1), "Approve")).to_be_disabled()
    expect(note).to_be_focused()
    expect(note).to_have_value("half a tho")
    button(cards.nth(2), "Approve").click()
    expect(cards.nth(2)).to_contain_text("Approved by mei")


def test_it_works_on_a_phone_in_chinese_by_keyboard_without_javascript(start_server, sign_in, order):
    server = start_server(order)
    made = call(server, "order", sku="W" * 300)
    page = sign_in(server, "mei", locale="zh-CN", java_script_enabled=False, viewport={"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_label("备注").fill("同意")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status").filter(has_text="mei 已批准")).to_be_visible()
    assert stored(server, made)["decision"]["note"] == "同意"
    for path in ("calls", f"call?id={made}", f"trace?id={stored(server, made)['trace_id']}", "tools", "tool?id=order"):
        page.goto(f"/console/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path


def test_a_script_in_an_argument_or_a_result_stays_text(start_server, sign_in, upstream, order):
    server = start_server(order)
    upstream.answer("order", {SCRIPT: SCRIPT})
    page = sign_in(server, "mei")
    body = {"tool": "order", "args": {"sku": SCRIPT}, "reason": SCRIPT, "trace_id": SCRIPT}
    server.client("bot", "mei").post("/v1/calls", json=body)

    def stays_text(selector):
        expect(page.locator(selector)).to_contain_text(SCRIPT)
        assert page.locator("main script, main img").count() == 0 and page.title() != "ran"

    stays_text(".args")
    page.get_by_label("Note").fill(SCRIPT)
    button(page, "Approve").click()
    stays_text(".outcome")
    page.get_by_role("link", name="Trace").click()
    for selector in ("pre.prose", ".args", ".marks"):
        stays_text(selector)
    expect(page.locator("pre:not(.prose)")).to_contain_text("<script>document.title")


def test_a_tool_is_registered_from_the_form_and_called(start_server, sign_in, upstream):
    upstream.answer("parcels", {"state": "shipped"})
    page = sign_in(start_server(), "ada")
    page.get_by_role("link", name="Tools").click()
    page.get_by_role("link", name="Register a tool").click()
    page.locator("[name=name]").fill("find_parcel")
    page.get_by_label("Description").fill("Find a parcel.")
    page.get_by_label("Address").fill("nowhere")
    page.get_by_role("group", name="Argument 1").get_by_label("Name").fill("number")
    page.get_by_role("group", name="Argument 1").get_by_label("Required").check()
    button(page, "Add an argument").click()
    second = page.get_by_role("group", name="Argument 2")
    second.get_by_label("Name").fill("size")
    second.get_by_label("Kind").select_option("Whole number")
    second.get_by_label("Allowed values").fill("1, 2")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Address")
    page.get_by_label("Address").fill(f"{upstream.url}/parcels/{{number}}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    page.get_by_label("number").fill("SF1")
    page.get_by_label("size").select_option("2")
    button(page, "Call the tool").click()
    expect(page.locator("pre.prose")).to_contain_text("shipped")
    assert [each.target for each in upstream.got("parcels")] == ["/parcels/SF1?size=2"]


def test_the_call_form_gives_each_value_its_type(start_server, sign_in, upstream):
    args = schema(
        "n",
        n="integer",
        code="string",
        rush="boolean",
        sex={"enum": ["M", "F"], "x-labels": {"M": ["male"]}},
        day={"type": "string", "format": "date"},
        at={"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]},
        lines="array",
        unused="string",
        owner="string",
    )
    book = upstream.write("book", args=args, gate="none", bind={"owner": "{{ user.name }}"})
    page = sign_in(start_server(book, timezone="Asia/Shanghai"), "mei")
    page.goto("/console/tool?id=book")
    typed = {"n": "3", "code": "007", "day": "2030-01-05", "at": "2030-01-05T09:30", "lines": '[{"a": 1'}
    for name, text in typed.items():
        page.locator(f'[name="arg.{name}"]').fill(text)
    page.get_by_label("rush").select_option("No")
    page.get_by_label("sex").select_option("male (M)")
    assert page.get_by_label("owner").count() == 0
    button(page, "Call the tool").click()
    expect(page.get_by_role("alert")).to_contain_text("lines is not valid JSON")
    page.get_by_label("lines").fill('[{"a": 1}]')
    button(page, "Call the tool").click()
    page.wait_for_url("**/console/call?*")
    values = {"n": 3, "at": "2030-01-05T09:30:00+08:00", "lines": [{"a": 1}], "rush": False, "sex": "M", "owner": "mei"}
    assert [each.json for each in upstream.got("book")] == [typed | values]


def test_editing_changes_only_what_was_touched(start_server, sign_in, upstream):
    args = schema(
        sku={"type": "string", "pattern": "^A", "description": "two\nlines", "enum": ["A,1", "A2"]},
        odd={"anyOf": [{"type": "integer"}, {"type": "null"}]},
        free=True,
    )
    declared = upstream.tool(
        "stock",
        args={**args, "additionalProperties": False},
        execution={"headers": {"X-Shop": "1"}},
        description="First line.\r\nSecond \u200b line. ",
        examples="one, only",
        permission={"audit_level": "high", "required_roles": "finance"},
        rate={"qps": 5},
        timeout=2.5,
    )
    server = start_server()
    server.client("ada").put("/v1/tools/stock", json=declared).raise_for_status()
    page = sign_in(server, "ada")
    page.goto("/console/tools")
    page.get_by_role("link", name="stock").click()
    page.get_by_role("group", name="Argument 1").get_by_label("Name").fill("item")
    page.get_by_label("Time limit").fill("4")
    server.client("ada").put("/v1/tools/stock", json={**declared, "aliases": ["left"]}).raise_for_status()
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Someone changed this tool")
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")

    properties = {name.replace("sku", "item"): each for name, each in args["properties"].items()}
    renamed = {**declared["input_schema"], "properties": properties, "required": [*properties]}
    with closing(sqlite3.connect(server.config.parent / ".reach/reach.db")) as database:
        [(body,)] = database.execute("select body from tools")
    assert json.loads(body) == {**declared, "aliases": ["left"], "timeout": 4, "input_schema": renamed}

    page.goto("/console/tool/edit")
    for name, text in {"name": "stock", "description": "Another.", "endpoint": upstream.url}.items():
        page.locator(f"[name={name}]").fill(text)
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("There is already a tool")
    page.goto("/console/tool/edit?id=stock@1.0.0")
    page.get_by_text("Remove this tool").click()
    button(page, "Remove it").click()
    page.wait_for_url("**/console/tools")
    assert server.client("ada").delete("/v1/tools/stock").status_code == 404


def test_a_refused_edit_comes_and_goes_in_an_open_inbox_and_moves_no_button(start_server, sign_in, order):
    server = start_server(order)
    call(server, "order", sku="A")
    good = server.config.read_text("utf-8")
    mei = sign_in(server, "mei", locale="zh-CN")
    ada = sign_in(server, "ada")
    place = mei.locator("article button").first.bounding_box()
    server.config.write_text(good.replace('"preview"', '"preveiw"'), "utf-8")
    expect(ada.locator("#refused")).to_contain_text('unknown key "preveiw"')
    expect(mei.locator("#refused")).to_contain_text("管理员可以查看原因")
    expect(mei.locator("#refused")).to_be_in_viewport()
    assert "preveiw" not in mei.content() and mei.locator("article button").first.bounding_box() == place
    server.config.write_text(good, "utf-8")
    expect(ada.locator("#refused")).to_be_hidden()


def test_removing_a_tool_removes_every_version_and_says_so_first(start_server, sign_in, upstream):
    server = start_server()
    ada = server.client("ada")
    for name, version in [("refund", "1.0.0"), ("refund", "2.0.0"), ("refund_all", "3.0.0")]:
        assert ada.put(f"/v1/tools/{name}", json=upstream.write(name, version=version)).is_success
    page = sign_in(server, "ada")
    page.goto("/console/tool/edit?id=refund@2.0.0")
    page.get_by_text("Remove this tool").click()
    expect(page.get_by_text("every version of refund (1.0.0, 2.0.0)")).to_be_visible()
    button(page, "Remove it").click()
    page.wait_for_url("**/console/tools")
    found = [ada.post("/v1/calls", json={"tool": name}).json()["status"] for name in ("refund@1.0.0", "refund_all")]
    assert found == ["unknown_tool", "pending"]


def test_a_decimal_keeps_every_digit_from_the_form_to_the_result(start_server, sign_in, upstream):
    amount = "1234567890.123456789012"
    balance = "98765432109876543.21"
    reply = f'{{"balance": {balance}}}'.encode()
    page = sign_in(start_server(upstream.write("pay", reply, args=schema(amount="number"), gate="none")), "mei")
    page.goto("/console/tool?id=pay")
    page.locator("[name='arg.amount']").fill(amount)
    page.locator("main button.primary").click()
    expect(page.locator(".args").first).to_contain_text(amount)
    expect(page.locator("main")).to_contain_text(balance)
    assert upstream.received[0].body.decode() == f'{{"amount":{amount}}}'


def test_whoever_decides_sees_the_script_and_its_task_lists_its_calls(start_server, sign_in, upstream, order):
    server = start_server(order, upstream.tool("stock"))
    code = f"await call('stock')  # {SCRIPT}\nawait call('order', {{'sku': 'A'}})\n1 / 0"
    script = call(server, "reach_run", code=code)
    page = sign_in(server, "mei")
    card = page.locator("article")
    expect(card.get_by_role("group", name="Script")).to_have_text(code)
    button(card, "Approve").click()
    until(lambda: stored(server, script)["status"] == "error")
    page.goto(f"/console/call?id={script}")
    page.get_by_role("link", name="Its task").click()
    expect(page.locator(".steps b")).to_have_text(["stock", "order"])
    expect(page.locator("header .pill")).to_have_text("Stopped, writes kept")
    assert page.title() != "ran"
