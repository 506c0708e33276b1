"""The page of schedules and subscriptions."""

import re
from contextlib import closing

from support.accessibility import serious_faults
from support.subscribing import Feed, about, see, settings, trigger
from support.waiting import until, unused_port

PASSWORD = "broker-pass-5512"


def test_an_admin_sees_what_fired_what_is_next_and_why_a_source_is_down(start_server, upstream, sign_in):
    absent = {"channel": "message_queue", "url": f"redis://:{PASSWORD}@127.0.0.1:{unused_port()}", "target": "prices"}
    starts = {"workflow": "note", "input": {"sku": "S"}}
    schedules = [{"name": "often", "cron": "*/2 * * * * *", **starts}, {"name": "yearly", "cron": "@yearly", **starts}]
    with closing(Feed()) as feed:
        triggers = [trigger(feed.source()), trigger(absent, event="price.changed")]
        triggers.append(trigger(feed.source("/orders", max_open=1), event="ordered", workflow="ask", input=None))
        declared = settings(*triggers, schedules=schedules)
        declared["workflows"]["ask"] = {"steps": [{"id": "order", "tool": "order"}]}
        server = start_server(see(upstream), upstream.tool("order", gate="approve"), **declared)
        for connection in until(lambda: len(feed.connected) == 2 and feed.connected):
            for body in (b"<b>hello</b>", *about("A")):
                connection.send(body)
        page = sign_in(server, "ada")
        until(lambda: page.goto("/console/starters") and page.locator(".starter dd a").count() == 3)
        live, down, full, often, yearly = page.locator(".starter").all()

        assert "Connected" in live.inner_text() and "On the next message" in live.inner_text()
        live.get_by_text("Refusals: 1").click()
        assert "It is not JSON. <b>hello</b>" in live.inner_text()
        assert re.search(r"cannot be reached.*Next attempt to connect\s+\d{4}-", down.inner_text(), re.S)
        assert re.search(r"Last firing\s+\d{4}-.*Next firing\s+\d{4}-", often.inner_text(), re.S)
        assert re.search(r"Never\s+Next firing\s+\d{4}-01-01 00:00:00", yearly.inner_text())
        assert "further messages wait" in full.inner_text() and "messages wait" not in live.inner_text()
        assert full.get_by_role("link", name="See the paused tasks").get_attribute("href").endswith("state=paused")
        assert PASSWORD not in page.content() + server.log.read_text()
        assert serious_faults(page) == []
        live.get_by_role("link").click()
        page.wait_for_url("**/console/task?id=*")

        phone = sign_in(server, "ada", locale="zh-CN", viewport={"width": 390, "height": 800})
        phone.goto("/console/starters")
        assert "无法连接到消息源" in phone.inner_text("main")
        assert phone.evaluate("document.documentElement.scrollWidth") == 390
        assert sign_in(server, "mei").goto("/console/starters").status == 403
