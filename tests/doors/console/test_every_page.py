"""Every page of a busy console: each link on it opens, it fits a phone, and axe-core finds nothing serious."""

import re
from html import unescape
from urllib.parse import urlsplit

import pytest

from support.accessibility import serious_faults
from support.changing_server import ChangingServer, reads
from support.errands import reaches
from support.orders import BUY, NO, order_tools
from support.upstream import HANG_UP, schema
from support.waiting import until

PHONE = {"locale": "zh-CN", "viewport": {"width": 390, "height": 844}, "color_scheme": "dark"}
ACCOUNT = {"grant": "authorization_code", "client_id": "gateway", "client_secret": "secret-of-the-gateway"}
PAGES = (
    "calls call trace trace/replay tasks task starters tools tool tool/edit examples pins connections people dashboard"
)


@pytest.fixture
def busy(start_server, upstream, tmp_path):
    """A server at which calls and tasks wait in each way, and others have ended."""
    depot = ChangingServer(tmp_path, reads("find"))
    urls = {"authorize_url": f"{upstream.url}/authorize", "token_url": f"{upstream.url}/token"}
    wire = {"gate": "approve", "permission": {"approver_roles": ["finance", "admin"]}}
    server = start_server(
        *order_tools(upstream, pay={"permission": wire["permission"]}),
        upstream.write("wire", args=schema(to="string", amount="number"), preview="付款给 {{ args.to }}", **wire),
        upstream.tool("stock", {"sku": "87234", "available": 12}, args=schema(sku="string")),
        {"name": "count", "description": "Count a shelf.", "execution": {"channel": "manual"}},
        depot.entry(),
        workflows={"buy": BUY},
        schedules=[{"name": "new year", "cron": "@yearly", "workflow": "buy", "input": {"sku": "1"}, "user": "mei"}],
        credentials={"git": {"oauth2": ACCOUNT | urls}},
        server={"public_url": "http://127.0.0.1:1"},
    )
    bot = server.client("bot", "mei")

    def call(tool, **args):
        return bot.post("/v1/calls", json={"tool": tool, "args": args, "reason": "客户催促 SO-7781"}).json()

    def buy(sku, state, **answers):
        for name in ("order", "pay", "ship", "refund"):
            upstream.answer(name, answers.get(name, {"order_id": "SO-7781"}))
        return reaches(bot, call("buy", sku=sku) and bot.get("/v1/tasks").json()["tasks"][0]["task_id"], state)

    until(lambda: call("find", id="1")["status"] == "ok")
    depot.lists(reads("find", "Finds an order, and more."))
    call("stock", sku="87234")
    call("wire", to="华东五金", amount=1200.5)
    call("count")
    buy("A", "completed")
    buy("B", "paused", ship=NO, refund=NO)
    lost = buy("C", "paused", pay=HANG_UP)["steps"][1]["action_id"]
    server.client("mei").post(
        f"/v1/calls/{lost}/resolution", json={"applied": False, "note": "The bank has no record."}
    )
    buy("D", "paused", order=HANG_UP)
    declared = upstream.tool("price", args=schema(sku="string"))
    assert server.client("ada").put("/v1/tools/price", json=declared).is_success
    return server


def crawl(page):
    """Follows the links to each call and task, and a few to each other page. One that is refused fails the test."""
    found = ["/console"]
    for address in found:
        response = page.request.get(address, max_redirects=0)
        assert response.status in (200, 303), address
        for href in map(unescape, re.findall(r'<a [^>]*href="(/console[^"#]*)', response.text())):
            alike = [each for each in found if kind_of(each) == kind_of(href)]
            if href not in alike and (len(alike) < 3 or href.startswith("/console/call?")):
                found.append(href)
    return found


def kind_of(address):
    """Each task's page is a kind of its own, since each is in another state."""
    return address if address.startswith("/console/task?") else urlsplit(address).path


def one_of_each(addresses):
    first = {kind_of(address): address for address in reversed(addresses)}
    return [address for kind, address in first.items() if not kind.startswith(("/console/call/", "/console/connect/"))]


def test_every_link_opens_and_every_page_is_accessible(busy, sign_in):
    for name in ("mei", "fin", "gus"):
        crawl(sign_in(busy, name))
    desktop = sign_in(busy, "ada")
    phone = sign_in(busy, "ada", **PHONE)
    addresses = one_of_each(crawl(desktop))
    assert {urlsplit(each).path for each in addresses} >= {f"/console/{name}" for name in PAGES.split()}
    faults = []
    for page in (desktop, phone):
        for address in [*addresses, "/console/nothing", "/console/sign-in"]:
            if address == "/console/sign-in":
                page.context.clear_cookies()
            page.goto(address)
            faults += [(address, *fault) for fault in serious_faults(page)]
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append((address, "wider than the screen"))
    assert faults == []
