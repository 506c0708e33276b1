import asyncio
import re
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

from support import model
from support.process import COMMAND
from support.upstream import HANG_UP, Answer, schema
from support.waiting import soon


async def call(api, tool, args=None, user="mei", **keys):
    return (await api.client("bot", user).post("/v1/calls", json={"tool": tool, "args": args, **keys})).json()


async def test_the_console_has_the_apis_rights_and_no_more(open_api, console, upstream):
    big = upstream.write("big", gate="approve", permission={"approver_roles": ["finance"]})
    api = await open_api(big, upstream.tool("books", permission={"required_roles": ["finance"]}))
    made = await call(api, "big")
    mei, tao, fin = [await console(api.url, name) for name in ("mei", "tao", "fin")]
    own = (await mei.open("/console")).text
    theirs = (await fin.open("/console")).text
    assert "Waits for an approver" in own and ">Approve<" not in own and ">Approve<" in theirs
    assert made["action_id"] not in (await tao.open("/console")).text + (await tao.open("/console/calls")).text
    hidden = {"call": made["action_id"], "trace": made["trace_id"], "trace/replay": made["trace_id"], "tool": "books"}
    for path, name in hidden.items():
        assert (await tao.open(f"/console/{path}", id=name)).status_code == 404
    for path in ("dashboard", "tool/edit", "examples"):
        assert (await mei.open(f"/console/{path}")).status_code == 403
    assert (await mei.submit("/console/tool/edit", name="x", endpoint=upstream.url)).status_code == 403
    assert (await mei.submit("/console/call/decide", made["action_id"], approve="yes")).status_code == 403
    assert (await tao.submit("/console/call/decide", made["action_id"], approve="no")).status_code == 404
    assert not upstream.received


async def test_a_double_click_sends_once_and_a_late_answer_is_told_so(open_api, console, upstream):
    api = await open_api(upstream.write("order"))
    made = (await call(api, "order"))["action_id"]
    mei = await console(api.url, "mei")
    clicks = [mei.submit("/console/call/decide", made, approve="yes", back="inbox") for _ in range(2)]
    for page in await asyncio.gather(*clicks):
        assert page.status_code == 200 and "Approved by mei" in page.text and "already" not in page.text
    late = await mei.submit("/console/call/decide", made, approve="no", back="inbox")
    assert late.status_code == 200 and "already been dealt with" in late.text and len(upstream.got("order")) == 1


async def test_a_result_that_cannot_be_read_is_given_back(open_api, console, upstream):
    api = await open_api(upstream.write("pay", HANG_UP, gate="none"))
    made = (await call(api, "pay"))["action_id"]
    mei = await console(api.url, "mei")
    page = await mei.submit("/console/call/resolve", made, applied="yes", output="{receipt: 7", note="by phone")
    assert page.status_code == 400 and "{receipt: 7</textarea>" in page.text and "by phone</textarea>" in page.text


async def test_every_argument_is_whole_and_hides_nothing(open_api, console, upstream):
    api = await open_api(upstream.write("pay", args=schema(to="string", memo="string", deep="array")))
    await call(
        api, "pay", {"to": "a\u202eb\u200b\U000e0041", "memo": "m" * 200_000 + "end", "deep": [[[[["\u2066"]]]]]}
    )
    page = (await (await console(api.url, "mei")).open("/console")).text
    assert "a<mark>U+202E</mark>b<mark>U+200B U+E0041</mark>" in page and "<mark>U+2066</mark>" in page
    assert "m" * 200_000 + "end" in page and not re.search("[\u202e\u200b\u2066]", page)


async def test_a_huge_result_is_cut_and_only_web_addresses_are_links(open_api, console, upstream):
    reply = {"urls": ["javascript:alert(1)", "https://files.invalid/a.pdf"], "rows": ["row"] * 50_000}
    page = Answer(b"\x00<script>", headers={"Content-Type": "application/pdf"})
    api = await open_api(
        upstream.tool("report", reply, result={"artifacts": "output.urls"}), upstream.tool("pdf", page)
    )
    made = (await call(api, "report"))["action_id"]
    mei = await console(api.url, "mei")
    shown = (await mei.open("/console/call", id=made)).text
    assert "only its start" in shown and len(shown) < 100_000
    assert 'href="https://files.invalid/a.pdf"' in shown and 'href="javascript' not in shown
    assert (await mei.open("/console/call/raw", id=made)).json() == reply
    made = (await call(api, "pdf"))["action_id"]
    assert f"/console/call/artifact?id={made}" in (await mei.open("/console/call", id=made)).text
    file = await mei.open("/console/call/artifact", id=made)
    assert file.content == page.body and file.headers["content-disposition"].startswith("attachment")


async def test_a_trace_tells_a_chat_in_order_and_can_be_replayed(open_api, console, upstream):
    stock = upstream.tool("query_stock", Answer({}, 503), {"left": 4}, args=schema(sku="string"))
    scripted = model.Model(upstream, model.call("query_stock", sku=7), "Four are left.")
    api = await open_api(stock, model=scripted.settings())
    await api.client("bot", "mei").post("/v1/chat", json={"message": "query stock", "trace_id": "../a b"})
    mei = await console(api.url, "mei")
    page = (await mei.open("/console/trace", id="../a b")).text
    told = ["Search for tools", "Offered", "Repaired", "Try 1 failed", "Try 2 was answered", "Raw result", "Reply"]
    assert sorted(told, key=page.index) == told
    assert "Same as before" in (await mei.open("/console/trace/replay", id="../a b")).text
    assert len(upstream.got("query_stock")) == 2


async def test_calls_are_filtered_and_paged(open_api, console, upstream):
    api = await open_api(upstream.tool("one"), upstream.tool("two"))
    for name in ["one"] * 52 + ["two"]:
        await call(api, name)
    mei = await console(api.url, "mei")
    first = (await mei.open("/console/calls", tool="one", status="ok")).text
    second = (await mei.open(re.search(r'rel="next" href="(.*?)"', first)[1].replace("&amp;", "&"))).text
    assert (first.count(">one</a>"), second.count(">one</a>"), first.count(">two</a>")) == (50, 2, 0)


async def test_a_paused_task_is_resumed_and_another_cancelled(open_api, console, upstream):
    api = await open_api(upstream.write("pay", HANG_UP, gate="none"), upstream.write("order"))
    bot = api.client("bot", "mei")
    mei = await console(api.url, "mei")

    async def start(tool):
        return (await bot.post("/v1/tasks", json={"steps": [{"id": "only", "tool": tool}]})).json()["task_id"]

    async def at_rest(task):
        return (await bot.get(f"/v1/tasks/{task}?wait=60")).json()

    step = (await at_rest(task := await start("pay")))["steps"][0]["action_id"]
    assert "Task paused" in (await mei.open("/console")).text and task in (await mei.open("/console/tasks")).text
    assert "has just changed" in (await mei.submit("/console/task", task, how="resume")).text
    await mei.submit("/console/call/resolve", step, applied="yes")
    seen = re.search('name="seen" value="(.*?)"', (await mei.open("/console/task", id=task)).text)[1]
    await mei.submit("/console/task", task, how="resume", seen=seen)
    assert (await at_rest(task))["state"] == "completed"
    await mei.submit("/console/task", task := await start("order"), how="cancel")
    assert (await at_rest(task))["state"] == "compensated" and not upstream.got("order")


async def test_a_search_says_why_and_an_example_is_accepted(open_api, console, upstream):
    api = await open_api(upstream.tool("query_stock"), semantic_router={"enabled": False, "learn": True})
    ada = await console(api.url, "ada")
    assert "shares the words" in (await ada.open("/console/tools", q="query the stock")).text
    await api.client("bot", "mei").post("/v1/tools/search", json={"query": "any stock left?", "trace_id": "t"})
    await call(api, "query_stock", trace_id="t")

    async def proposed():
        return re.search(r"id=(ex_\w+)", (await ada.open("/console/examples")).text)

    await ada.submit("/console/examples", (await soon(proposed))[1], accept="yes")
    assert "any stock left?" in (await ada.open("/console/examples", status="accepted")).text


async def test_the_dashboard_draws_every_range(open_api, console, upstream):
    api = await open_api(upstream.tool("stock", {}, {}, {}, Answer({}, 404)), upstream.tool("other"))
    for name in ["stock"] * 4 + ["other"]:
        await call(api, name)
    ada = await console(api.url, "ada")
    for span in ("1h", "24h", "7d", "30d"):
        page = (await ada.open("/console/dashboard", range=span)).text
        assert 'aria-label="Calls: 5"' in page and 'aria-label="Success: 80%"' in page and "<rect" in page
    assert 'aria-label="Success: 75%"' in (await ada.open("/console/dashboard", tool="stock")).text
    assert "No calls in this time" in (await ada.open("/console/dashboard", tool="none")).text


async def test_the_browser_picks_the_language_and_the_configuration_the_zone(open_api, console, upstream):
    api = await open_api(upstream.tool("stock"), timezone="Asia/Kathmandu")
    made = (await call(api, "stock"))["action_id"]
    mei = await console(api.url, "mei")
    for accepted, word in [("zh-TW,en;q=0.8", "待办"), ("zh;q=0.5, en", "Inbox"), ("fr,zh;q=.", "Inbox")]:
        assert f"<h1>{word}</h1>" in (await mei.get("/console", headers={"Accept-Language": accepted})).text
    at = datetime.fromisoformat((await api.client("mei").get(f"/v1/calls/{made}")).json()["created_at"])
    assert f"{at.astimezone(ZoneInfo('Asia/Kathmandu')):%F %T}" in (await mei.open("/console/call", id=made)).text


async def test_the_demo_stays_up_with_work_in_the_inbox(console):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*COMMAND, "demo", "--serve"], **pipes) as demo:
        try:
            url = next(line.split()[1] for line in demo.stdout if line.split()[:1] == ["Open"])
            token = next(demo.stdout).split()[-1]
            li = await console(url.removesuffix("/console"))
            await li.open("/console")
            inbox = (await li.submit("/console/sign-in", token=token)).text
            assert all(each in inbox for each in ("Needs your yes", "Did it happen?", "To do by hand"))
        finally:
            demo.terminate()
            demo.communicate()
    assert demo.returncode == 0
