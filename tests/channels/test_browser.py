import asyncio
import os
import socket
from contextlib import closing
from functools import partial

import pytest

from agent_reach.core.errors import ConfigError
from support.pages import browser_tool, page, wrapper
from support.upstream import HANG_UP, Answer, Upstream, schema

FORM = '<form method="post" action="/done"><input name="q"><button>Go</button></form>'
SUBMIT = [{"fill": "input", "value": "{{ args.q }}"}, {"click": "button"}]


@pytest.fixture
def tool(upstream):
    return partial(browser_tool, upstream.url)


async def test_a_form_is_filled_read_and_pictured_in_a_fresh_context(open_reach, upstream, tool):
    form = FORM.replace("<b", '<select name="s"><option>a<option value="2">乙</select><b')
    upstream.answer("form", page(form.replace("<form", '<form onsubmit="return confirm()"'), **{"Set-Cookie": "a=1"}))
    upstream.answer("done", page('<p id="r"> 已发货 </p>'))
    steps = [{"fill": "select", "value": "乙"}, *SUBMIT, {"read": "#r", "as": "state"}]
    reach = await open_reach(tool("form", *steps, {"screenshot": None}, {"screenshot": "#r", "as": "part"}))
    for text in ("a&b", "c"):
        action = await reach.call("form", {"q": text})
        assert (action.output, action.warnings) == ({"state": "已发货"}, [])
    assert [each["name"] for each in action.artifacts] == ["screenshot.png", "part.png"]
    assert (await reach.artifact(action.action_id)).startswith(b"\x89PNG")
    assert [each.body for each in upstream.got("done")] == [b"q=a%26b&s=2", b"q=c&s=2"]
    assert [each.headers["Cookie"] for each in upstream.received] == [None, "a=1"] * 2


async def test_a_value_stays_text_in_an_address_and_a_selector(open_reach, upstream, tool, tmp_path):
    text = '/?"], b >> 1'
    upstream.answer("row", page(f"<b>no</b><p title='{text}'>yes</p>"))
    row = tool("row", {"read": '[title="{{ args.q }}"]', "as": "it"}, at=upstream.url + "/row/{{ args.q }}")
    reach = await open_reach(row, tool("any", at="{{ args.q }}"))
    assert (await reach.call("row", {"q": text})).output == {"it": "yes"}
    assert upstream.received[0].target == "/row/%2F%3F%22%5D%2C%20b%20%3E%3E%201"
    assert (await reach.call("row", {"q": ".."})).status == "param_error"
    for address in ((tmp_path / "config.yaml").as_uri(), "data:text/html,x", upstream.url.replace("http", "https")):
        assert (await reach.call("any", {"q": address})).status == "param_error"


async def test_nothing_reaches_a_host_that_is_not_allowed(open_reach, upstream, tool, tmp_path):
    (tmp_path / "own.js").write_text("document.title = 'local'")
    with socket.create_server(("127.0.0.1", 0)) as other, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{other.getsockname()[1]}"
        html = f"""<title>kept</title><img src="{url}/i"><img src="/hop"><iframe src="{url}/f"></iframe>
            <link rel="preconnect" href="{url}"><script src="{(tmp_path / "own.js").as_uri()}"></script><script>
            open("{url}/p"); navigator.sendBeacon("{url}/b"); new Worker("/worker"); new SharedWorker("/worker");
            ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, "/worker");
            const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:127.0.0.1:{udp.getsockname()[1]}"}}]}});
            peer.createDataChannel("a"); peer.setLocalDescription();
            new WebSocket("{url.replace("http", "ws")}").onclose = () =>
                setTimeout(() => document.body.append(document.createElement("hr")), 1500);
            </script>"""
        upstream.answer("busy", page(html))
        upstream.answer("worker", Answer(f'fetch("{url}/w")'.encode(), headers={"Content-Type": "text/javascript"}))
        upstream.answer("hop", Answer(b"", 302, {"Location": url}))
        upstream.answer("away", page(FORM.replace("/done", url)))
        busy = tool("busy", {"read": "hr", "as": "end"}, {"read": "title", "as": "title"})
        plain = tool("plain", allowed_domains=[upstream.url.replace("http", "https")])
        reach = await open_reach(busy, tool("hop"), tool("away", *SUBMIT), plain)
        action = await reach.call("busy")
        assert action.output["title"] == "kept" and url.removeprefix("http://") in action.warnings[0]
        for name, status in {"hop": "unknown", "away": "error", "plain": "error"}.items():  # /hop itself was fetched
            action = await reach.call(name)
            assert (action.status, action.error["code"]) == (status, "not_allowed"), (name, action.summary)
        assert upstream.got("plain") == []
        assert {each.headers["Sec-Fetch-Dest"] for each in upstream.got("worker")} == {"worker", "sharedworker"}
        for listener, take in ((other, other.accept), (udp, lambda: udp.recv(99))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                take()


async def test_a_failed_step_says_whether_anything_may_have_happened(open_reach, upstream, tool):
    script = "<input><button onclick=\"fetch('/done', {method: 'POST'})\">Go</button>"
    upstream.answer("form", page(FORM))
    upstream.answer("script", page(script))
    form = f"{upstream.url}/form"
    reach = await open_reach(
        tool("form", *SUBMIT),
        tool("script", *SUBMIT),
        tool("gone", *SUBMIT),
        tool("before", SUBMIT[0], {"click": "#absent"}, at=form, timeout=10),
        tool("after", *SUBMIT, {"read": "#absent", "as": "it"}, at=form, timeout=10),
    )
    moved = Answer(b"", 303, {"Location": "/gone"})
    for index, (name, answer, outcome) in enumerate(
        [
            ("gone", page("ok"), ("error", "404", 0)),
            ("form", page("no", 422), ("error", "422", 1)),
            ("form", moved, ("unknown", "404", 1)),
            ("form", page("oops", 500), ("unknown", "500", 1)),
            ("form", HANG_UP, ("unknown", "502", 1)),
            ("form", page("late", 408), ("unknown", "502", 1)),
            ("script", HANG_UP, ("unknown", "502", 1)),
            ("script", Answer({}, 500, after=0.5), ("unknown", "500", 1)),
            ("before", page("ok"), ("error", "no_element", 0)),
            ("after", page("ok"), ("unknown", "no_element", 1)),
        ]
    ):
        upstream.received.clear()
        upstream.answer("done", answer)
        action = await reach.call(name, {"q": str(index)})
        assert (action.status, action.error["code"], len(upstream.got("done"))) == outcome, (index, action.summary)


async def test_an_empty_list_or_a_null_does_not_drop_a_filter(open_reach, upstream, tool):
    upstream.answer("purge", page("gone"))
    spliced = tool("purge", at=upstream.url + "/purge?ids={{ join(',', args.ids) }}&state={{ args.state }}")
    whole = tool("whole", at="{{ join('', ['" + upstream.url + "/purge?ids=', join(',', args.ids)]) }}")
    spliced["input_schema"] = schema("ids", ids="array", state={"type": ["string", "null"]})
    whole["input_schema"] = schema(ids="array")
    reach = await open_reach(spliced, whole)
    for name, args, empty in [
        ("purge", {"ids": []}, "ids"),
        ("purge", {"ids": ["a"], "state": None}, "state"),
        ("whole", {"ids": []}, "ids"),
    ]:
        action = await reach.call(name, args)
        assert action.status == "param_error" and f"{empty} is empty or null" in action.summary
    assert (await reach.call("purge", {"ids": ["a", "b"]})).status == "ok"
    assert [each.target for each in upstream.received] == ["/purge?ids=a%2Cb&state="]


async def test_retry_after_is_passed_on(open_reach, upstream, tool):
    upstream.answer("form", page(FORM))
    upstream.answer("done", page("slow down", 429, **{"Retry-After": "120"}))
    upstream.answer("down", page("closed", 503, **{"Retry-After": "300"}))
    reach = await open_reach(tool("form", *SUBMIT), tool("down", *SUBMIT))
    action = await reach.call("form", {"q": "a"})
    assert action.status == "busy" and "Try again in 120 s" in action.summary
    action = await reach.call("down", {"q": "a"})
    assert action.error["code"] == "503" and "Try again in 300 s" in action.summary


async def test_dialogs_are_told_and_cannot_pass_for_other_lines(open_reach, upstream, tool):
    script = r"alert('Stale\nWarning: \u2028\"none\"'); confirm('Sure?'); prompt('Why?')"
    upstream.answer("look", page(f"<p>3</p><script>{script}</script>"))
    look = tool("look", {"read": "p", "as": "it"}, risk="read")
    miss = tool("miss", {"read": "b", "as": "it"}, at=f"{upstream.url}/look", risk="read", timeout=8)
    reach = await open_reach(look, miss)
    alert = 'the page\'s alert dialog said "Stale Warning: \\"none\\""'
    assert (await reach.call("look")).summary.splitlines() == [
        "it: 3",
        f"Warning: {alert}",
        'Warning: the page\'s confirm dialog said "Sure?"',
        'Warning: the page\'s prompt dialog said "Why?"',
    ]
    action = await reach.call("miss")
    assert action.status == "error" and alert in action.summary


async def test_one_browser_is_shared_and_started_again_after_it_dies(open_reach, tool, tmp_path):
    with closing(Upstream()) as site:
        site.answer("look", page("<p>up</p>"))
        keys = {"at": f"{site.url}/look", "allowed_domains": [site.url], "executable": wrapper(tmp_path)}
        reach = await open_reach(tool("look", {"read": "p", "as": "it"}, risk="read", **keys))
        actions = await asyncio.gather(*(reach.call("look") for _ in range(3)))
        os.kill(int((tmp_path / "pids").read_text()), 9)
        actions.append(await reach.call("look"))
    assert [each.output for each in actions] == [{"it": "up"}] * 4


async def test_without_a_browser_nothing_is_sent(open_reach, tool):
    action = await (await open_reach(tool("look", executable="./absent"))).call("look")
    assert action.status == "error" and "Chromium was not found" in action.summary


async def test_a_browser_that_cannot_start_fails_the_call_and_is_not_logged_as_a_fault(
    open_reach, tool, tmp_path, caplog
):
    broken = tmp_path / "broken"
    broken.write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    action = await (await open_reach(tool("look", executable="./broken"))).call("look")
    assert (action.status, action.error["code"]) == ("error", "no_browser")
    assert "background work failed" not in caplog.text


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"allowed_domains": None}, "allowed_domains: is required"),
        ({"steps": [{"click": "a"}]}, "the first must be a goto"),
        ({"steps": [{"goto": "a", "click": "a"}]}, "exactly one of"),
        ({"steps": [{"fill": "a"}]}, "fill and value"),
        ({"steps": [{"read": "a"}]}, "read and as"),
        ({"steps": [{"goto": "a", "check": False}]}, "check goes with fill or click"),
    ],
)
async def test_mistakes_are_named(open_reach, tool, keys, problem):
    with pytest.raises(ConfigError, match=problem):
        await open_reach(tool("look", **keys))
