"""The editor, the form that tries a tool, downloads and replay. The tests share one server, and each has own tools."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.accessibility import serious_faults
from support.people import write_config
from support.process import Server
from support.upstream import Answer, Upstream, schema
from support.waiting import until

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

SECRET = "a-long-shop-token"
SHOP = {"bearer": SECRET, "hosts": ["127.0.0.1"]}
LATER = {"bearer": "${LATER_TOKEN:?}"}
UNCALLABLE = [
    {"name": "listed"},
    {"name": "unready", "execution": {"channel": "http", "endpoint": "http://127.0.0.1:1", "credential": "later"}},
]


@pytest.fixture(scope="module")
def upstream():
    server = Upstream()
    yield server
    server.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    config = write_config(tmp_path_factory.mktemp("editor"), UNCALLABLE, credentials={"shop": SHOP, "later": LATER})
    server = Server(config).start()
    yield server
    server.stop()


def register(server, tool):
    server.client("ada").put(f"/v1/tools/{tool['name']}", json=tool).raise_for_status()
    return tool


def declaration(server, name, version="1.0.0"):
    with closing(sqlite3.connect(server.config.parent / ".reach/reach.db")) as database:
        rows = database.execute("select body from tools where name=? and version=?", [name, version])
        return next((json.loads(body) for (body,) in rows), None)


def field(page, name):
    return page.locator(f'[name="{name}"]')


def send(page, **typed):
    """Fills in the fields, `name_0` being `name.0`, and presses the form's main button."""
    for name, text in typed.items():
        box = field(page, name.replace("_0", ".0").replace("arg_", "arg."))
        (box.select_option if box.evaluate("(box) => box.matches('select')") else box.fill)(text)
    with page.expect_navigation():
        page.locator("main button.primary").click()


def errors(page):
    """By the name of each field that is marked, the text that describes it."""
    return page.locator("[aria-invalid=true]").evaluate_all(
        "(all) => Object.fromEntries(all.map((each) => "
        "[each.name, document.getElementById(each.getAttribute('aria-describedby')).textContent]))"
    )


def test_mistakes_mark_their_fields_by_label_in_the_browser_s_language(server, sign_in, upstream):
    page = sign_in(server, "ada", locale="zh-CN")
    page.goto("/console/tool/edit")
    send(page, name="a@b", description="退款", endpoint="shop", timeout="0", preview="{{ args.订单 }}")
    assert errors(page).keys() == {"name", "timeout", "preview"}
    assert errors(page)["timeout"] == "超时：必须大于 0"
    send(page, name="refund", timeout="", preview="{{ args.order }}")
    assert errors(page) == {"endpoint": "地址：必须是以 http:// 或 https:// 开头的网址"}
    send(page, endpoint=f"{upstream.url}/{{orderid}}", name_0="order_id", type_0="integer", choices_0="1, two")
    assert errors(page) == {
        "endpoint": "地址：没有名为“orderid”的参数，是否指“order_id”？",
        "choices.0": 'order_id 的可选值："two" 不是整数，因此永远无法传入',
        "preview": "审批时显示的内容：没有名为“order”的参数，是否指“order_id”？",
    }
    assert serious_faults(page) == []
    send(page, endpoint=f"{upstream.url}/{{order_id}}", choices_0="1, 2", preview="", description=SECRET)
    assert "密钥" in errors(page)["description"]
    send(page, description="退款", method="DELETE", risk="read")
    send(page)
    assert "DELETE 请求通常会修改数据" in errors(page)["risk"] and declaration(server, "refund") is None
    page.get_by_label("我确认").check()
    send(page)
    assert declaration(server, "refund")["risk"] == "read"


def test_a_conflict_keeps_both_admins_changes_and_values_keep_their_commas(server, sign_in, upstream):
    size = {"type": "string", "enum": ["1,5 kg", "甲，乙"]}
    tool = register(server, upstream.write("ship", args=schema(size=size), permission={"approver_roles": ["a,b"]}))
    page = sign_in(server, "ada")
    page.goto("/console/tool/edit?id=ship@1.0.0")
    permission = {"approver_roles": ["a,b"], "required_roles": ["finance"]}
    theirs = {"gate": "approve", "permission": permission, "timeout": 5, "input_schema": schema(size=size, to="string")}
    register(server, tool | theirs)
    choices = field(page, "choices.0").input_value() + "，“丙、丁”"
    send(page, choices_0=choices, timeout="4", approver_roles=field(page, "approver_roles").input_value() + ", c")
    assert declaration(server, "ship") == tool | theirs
    changes = page.locator(".their-changes")
    expect(changes).to_contain_text('Who says yes: set to "An approver decides"')
    expect(changes).to_contain_text("The argument to: added")
    assert list(errors(page)) == ["timeout"] and 'ada: set to "5"' in errors(page)["timeout"]
    assert serious_faults(page) == []

    register(server, tool | theirs | {"description": "Ships."})
    send(page)
    assert errors(page) == {}
    send(page)
    assert declaration(server, "ship") == tool | {
        "description": "Ships.",
        "gate": "approve",
        "timeout": 4,
        "permission": {**permission, "approver_roles": ["a,b", "c"]},
        "input_schema": schema(size={**size, "enum": [*size["enum"], "丙、丁"]}, to="string"),
    }

    page.goto("/console/tool/edit?id=ship@1.0.0")
    server.client("ada").delete("/v1/tools/ship")
    send(page, timeout="3")
    expect(page.get_by_role("alert")).to_contain_text("Someone removed this tool")
    send(page)
    assert declaration(server, "ship")["timeout"] == 3

    page.goto("/console/tool/edit?id=ship@1.0.0")
    register(server, tool | {"version": "2", "permission": {"required_roles": ["admin"]}})
    send(page, version="2", timeout="2")
    send(page)
    assert (
        declaration(server, "ship", "2").items() >= {"timeout": 2, "permission": {"required_roles": ["admin"]}}.items()
    )


def test_a_broken_tool_is_listed_kept_from_being_overwritten_and_mended(server, sign_in, upstream):
    tool = register(server, upstream.tool("stock", execution={"credential": "shop", "headers": {"X-Site": "1"}}))
    feed = {"channel": "websocket", "endpoint": "ws://127.0.0.1:1/", "credential": "shop"}
    register(server, {"name": "feed", "execution": feed})
    register(server, upstream.tool("count", path="?code=a-secret-from-now-on", fallback="stock"))
    renamed = '"new": {"bearer": "a-secret-from-now-on"}, "shop2":'
    server.config.write_text(server.config.read_text("utf-8").replace('"shop":', renamed), "utf-8")
    until(lambda: "broken" in server.client("ada").get("/v1/tools").json())
    page = sign_in(server, "ada")
    page.goto("/console/tool/edit")
    send(page, name="stock", description="Another.", endpoint=upstream.url)
    assert "which is broken" in errors(page)["name"] and declaration(server, "stock") == tool

    page.goto("/console/tools")
    assert serious_faults(page) == []
    broken = page.get_by_role("region", name="Broken tools").get_by_role("link")
    expect(broken).to_have_count(3)
    broken.filter(has_text='Credential: there is none named "shop"').first.click()
    assert errors(page) == {"credential": 'Credential: there is none named "shop"; did you mean "shop2"?'}
    send(page, credential="shop2")
    assert declaration(server, "stock")["execution"] == {**tool["execution"], "credential": "shop2"}
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_text("cannot be removed while other tools refer to it: count")).to_be_visible()
    expect(page.get_by_text("Remove this tool")).to_have_count(0)

    page.goto("/console/tool/edit?id=feed@1.0.0")
    send(page, json=field(page, "json").input_value().replace('"shop"', '"shop2"'))
    assert "broken" not in server.client("ada").get("/v1/tools").json()

    page.goto("/console/tool/edit?id=count@1.0.0")
    assert "a-secret-from-now-on" not in page.content()
    send(page, description="Counts.")
    assert "cannot hold a secret" in errors(page)["endpoint"] and "a-secret-from-now-on" not in page.content()


@pytest.mark.parametrize("has_scripts", [True, False])
def test_enter_calls_the_tool_and_several_lines_stay_possible(server, sign_in, upstream, has_scripts):
    name = f"note_{has_scripts}"
    register(server, upstream.write(name, args=schema(text="string"), gate="none"))
    page = sign_in(server, "mei", java_script_enabled=has_scripts)
    page.goto(f"/console/tool?id={name}")
    field(page, "arg.text").fill("one")
    with page.expect_navigation():
        page.keyboard.press("Enter")

    page.goto(f"/console/tool?id={name}")
    field(page, "arg.text").fill("一")
    if has_scripts:
        input_method = page.context.new_cdp_session(page)
        input_method.send("Input.imeSetComposition", {"text": "er", "selectionStart": 2, "selectionEnd": 2})
        input_method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
        input_method.send("Input.insertText", {"text": "二"})
        page.keyboard.press("Shift+Enter")
    else:
        with page.expect_navigation():
            page.get_by_role("button", name="Write on several lines").click()
        field(page, "arg.text").fill("一二")
        page.keyboard.press("Enter")
    page.keyboard.type("3")
    send(page)
    assert [each.json["text"] for each in upstream.got(name)] == ["one", "一二\n3"]


def test_a_refused_call_marks_its_fields_and_one_that_cannot_be_made_has_no_form(server, sign_in, upstream):
    args = schema(
        sku={"type": "string", "title": "货号", "minLength": 3}, n={"type": "integer", "minimum": 1}, me="string"
    )
    register(server, upstream.tool("find", path="/{sku}", args=args, bind={"me": "{{ user.name }}"}))
    page = sign_in(server, "mei", locale="zh-CN")
    page.goto("/console/tool?id=find")
    send(page, arg_sku="A", arg_n="0")
    assert errors(page) == {"arg.sku": '货号 至少需要 3 个字符（收到 "A"）', "arg.n": "n 不能小于 1（收到 0）"}
    assert serious_faults(page) == []
    for name, why in [("listed", "没有执行方式"), ("unready", "LATER_TOKEN")]:
        page.goto(f"/console/tool?id={name}")
        expect(page.get_by_role("status")).to_contain_text(why)
        expect(page.locator("main form")).to_have_count(0)


def test_a_raw_result_downloads_as_what_it_was_and_masked(server, sign_in, upstream):
    rows = Answer(f"sku,note\n螺丝,{SECRET}\n".encode("utf-8-sig"), headers={"Content-Type": "text/csv"})
    register(server, upstream.tool("export", rows))
    page = sign_in(server, "mei")
    page.goto("/console/tool?id=export")
    send(page)
    with page.expect_download() as saved:
        page.get_by_role("link", name="Download").click()
    text = saved.value.path().read_text("utf-8")
    assert saved.value.suggested_filename.endswith(".csv") and text == "\ufeffsku,note\n螺丝,***\n"

    unnamed = "货号,名称".encode("gbk")
    register(server, upstream.tool("legacy", Answer(unnamed, headers={"Content-Type": "text/csv"})))
    call = server.client("mei").post("/v1/calls", json={"tool": "legacy"}).json()
    assert page.request.get(f"/console/call/raw?id={call['action_id']}").body() == unnamed


def test_replay_tells_changes_in_words_and_what_it_could_not_judge(server, sign_in, upstream):
    def tool(name, default=1, **keys):
        return register(server, upstream.tool(name, args=schema("", n={"type": "integer", "default": default}), **keys))

    for name, args in [("kept", {"n": 7}), ("kept", "{nope"), ("guarded", {}), ("edited", {})]:
        tool(name)
        server.client("mei").post("/v1/calls", json={"tool": name, "args": args, "trace_id": "t"})
    tool("guarded", after="edited")
    tool("edited", 2, gate="approve")
    page = sign_in(server, "mei")
    page.goto("/console/trace/replay?id=t")
    cards = page.locator("article")
    expect(page.locator(".verdict")).to_have_text(["Same as before", *["Only partly judged"] * 2, "Would differ"])
    expect(cards.nth(0).get_by_role("group", name="Arguments")).to_contain_text("7")
    expect(cards.nth(2)).to_contain_text("Not judged: whether it is let through, since it depends on what the session")
    expect(cards.nth(3).locator(".change")).to_have_text(
        ["n was 1, and would now be 2.", 'Who says yes was "Nobody is asked", and would now be "An approver decides".']
    )
    assert serious_faults(page) == []
