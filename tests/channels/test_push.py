"""The `push` channel, against a local webhook."""

import asyncio
import logging
import re
import socket
import subprocess
import sys
import threading
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import apprise
import pytest
import requests

from agent_reach.channels.push.interception import SENDING_FUNCTIONS
from agent_reach.core.errors import ConfigError
from support.mail import certify
from support.people import write_config
from support.upstream import HANG_UP, Answer, Upstream
from support.waiting import soon

NOTE = {"title": "库存", "body": "不足"}


def tool(url, name="push", **keys):
    return {"name": name, "gate": "none", "execution": {"channel": "push", "url": url, **keys}}


def hook(upstream, *answers, rest="", **keys):
    upstream.answer("hook", *answers)
    return tool(f"json://127.0.0.1:{upstream.server_port}/hook{rest}", **keys)


async def test_text_arrives_as_it_is(open_reach, upstream):
    reach = await open_reach(hook(upstream, {"id": 7}))
    body = '<b>不足</b> *a* \\n :smile: "{{ user.name }}"\n下一行'
    action = await reach.call("push", {"title": "库存", "body": body})
    assert (action.status, action.output) == ("ok", {"id": 7})
    assert [(each.json["title"], each.json["message"]) for each in upstream.received] == [("库存", body)]


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        (Answer({"why": "密钥无效"}, 403), "error", "密钥无效"),
        (Answer({"errcode": 93000, "errmsg": "invalid webhook url"}), "error", "93000"),
        (Answer({"errcode": 0}), "ok", "accepted"),
        (Answer(b"x" * (2 << 20)), "ok", "could not be read"),
        (Answer({}, 429, {"Retry-After": "7"}), "busy", "7 s"),
        (Answer({}, 429, {"Retry-After": "Mon, 05 Jan 2099 10:02:00 GMT"}), "busy", "Try again in"),
        (Answer({"success": False, "message": "no such room"}), "error", "no such room"),
        (Answer({"code": 19021, "msg": "sign match fail"}), "error", "sign match fail"),
        (Answer(b"<!doctype html><title>Sign in</title>"), "unknown", "web page"),
        (Answer(b"OK", headers={"Content-Type": "text/html"}), "ok", "accepted"),
        (Answer({"errcode": 7}, headers={"Content-Security-Policy": "x" * 200_000}), "error", "code 7"),
        (Answer({}, headers={"Content-Security-Policy": "x" * 200_000}), "ok", "accepted"),
        (Answer({}, 502), "unknown", "502"),
        (Answer({}, 307, {"Location": "/hook/again"}), "unknown", "307"),
        (HANG_UP, "unknown", "lost"),
    ],
)
async def test_the_answer_decides_and_nothing_is_sent_twice(open_reach, upstream, answer, status, words):
    action = await (await open_reach(hook(upstream, answer, rest="?retry=3&wait=0"))).call("push", NOTE)
    assert (action.status, len(upstream.received)) == (status, 1) and words in action.summary


async def test_success_reads_the_reply(open_reach, upstream):
    reach = await open_reach(hook(upstream, {"errcode": 1}, {"errcode": 0}, success={"code": "errcode", "ok": [1]}))
    assert [(await reach.call("push", {"body": body})).status for body in "ab"] == ["ok", "error"]


async def test_a_refusal_after_a_delivery_is_unknown(open_reach, upstream):
    upstream.answer("", {}, Answer({}, 403))
    reach = await open_reach(tool(f"ntfy://127.0.0.1:{upstream.server_port}/one/two?mode=private"))
    action = await reach.call("push", NOTE)
    assert (action.status, len(upstream.received)) == ("unknown", 2) and "some recipients" in action.summary


async def test_a_request_that_only_fetched_a_token_is_no_delivery(open_reach, upstream):
    upstream.answer("", {"errcode": 0, "access_token": "t"}, {"errcode": 45009, "errmsg": "api freq out of limit"})
    reach = await open_reach(tool(f"ntfy://127.0.0.1:{upstream.server_port}/one/two?mode=private"))
    assert (await reach.call("push", NOTE)).status == "busy"


async def test_a_rate_limit_after_a_doubtful_delivery_is_not_busy(open_reach, upstream):
    upstream.answer("", {"errcode": -1, "errmsg": "system busy"}, Answer({}, 429))
    reach = await open_reach(tool(f"ntfy://127.0.0.1:{upstream.server_port}/one/two?mode=private"))
    assert (await reach.call("push", NOTE)).status == "error"


async def test_a_refusal_before_a_delivery_is_not_ok(open_reach, upstream):
    upstream.answer("", {"errcode": 93000}, {})
    reach = await open_reach(tool(f"ntfy://127.0.0.1:{upstream.server_port}/one/two?mode=private"))
    assert (await reach.call("push", NOTE)).status == "unknown"


async def test_a_decimal_arrives_whole_and_is_not_logged(open_reach, upstream, caplog):
    caplog.set_level(logging.DEBUG)
    amount = Decimal("1234567890.123456789012")
    upstream.answer("hook", Answer(f'{{"left": {amount}}}'.encode()))
    reach = await open_reach(tool(f"form://127.0.0.1:{upstream.server_port}/hook?method=get"))
    assert (await reach.call("push", {"body": amount})).output == {"left": amount}
    assert upstream.received[0].query["message"] == [str(amount)] and str(amount) not in caplog.text


async def test_a_handshake_that_hangs_sent_nothing(open_reach):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        reach = await open_reach({**tool(f"jsons://127.0.0.1:{silent.getsockname()[1]}/hook"), "timeout": 2})
        assert (await reach.call("push", NOTE)).status == "error"


async def test_tls_is_checked_against_the_systems_authorities(open_reach, tmp_path, monkeypatch):
    context = certify(tmp_path)

    class Secure(Upstream):
        def get_request(self):
            plain, address = super().get_request()
            return context.wrap_socket(plain, server_side=True), address

    with closing(Secure()) as server:
        server.answer("hook", {})
        reach = await open_reach(tool(f"jsons://127.0.0.1:{server.server_port}/hook"))
        action = await reach.call("push", NOTE)
        assert action.status == "error" and "TLS" in action.summary
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert (await reach.call("push", {"body": "again"})).status == "ok"


async def test_a_slow_service_holds_up_nothing_else(open_reach, upstream):
    release = threading.Event()
    reach = await open_reach(hook(upstream, Answer({}, after=release)), upstream.tool("look"))
    slow = asyncio.create_task(reach.call("push", NOTE))
    await soon(lambda: upstream.got("hook"))
    assert (await reach.call("look", {})).status == "ok" and not slow.done()
    assert requests.get(f"{upstream.url}/look", timeout=30).json() == {"ok": True}  # the host program's own use
    release.set()
    assert (await slow).status == "ok"


#: A program that embeds the gateway. It runs as a process, so that it sees the libraries before the gateway does.
HOST_PROGRAM = """
import asyncio, http.client, sys
import requests, urllib3

def attributes():
    found = {}
    for name, module in list(sys.modules.items()):
        if name == "http.client" or name.partition(".")[0] in ("requests", "urllib3"):
            for key, value in vars(module).items():
                found[name, key] = value
                if isinstance(value, type):
                    found |= {(name, key, member): each for member, each in vars(value).items()}
    return found

before = attributes()

def assert_untouched():
    now = attributes()
    changed = [key for key in before if now[key] is not before[key] and "__warningregistry__" not in key]
    assert not changed, changed

async def main(config):
    from agent_reach import Reach

    async with Reach.from_config(config) as reach:
        call = asyncio.create_task(reach.call("push", {"body": "hello"}))
        await asyncio.to_thread(input)  # the test writes a line once the webhook has the request
        assert not call.done()
        assert_untouched()
        print("checked", flush=True)
        assert (await call).status == "ok"
    assert_untouched()

asyncio.run(main(*sys.argv[1:]))
"""


async def test_a_host_program_finds_requests_untouched(upstream, tmp_path):
    release = threading.Event()
    config = write_config(tmp_path, [hook(upstream, Answer({}, after=release))])
    command = [sys.executable, "-c", HOST_PROGRAM, str(config)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        try:
            await soon(lambda: upstream.got("hook") or host.poll() is not None)
            print(file=host.stdin, flush=True)
            assert host.stdout.readline() == "checked\n"
            release.set()
            assert host.wait(60) == 0
        finally:
            release.set()
            host.kill()


async def test_a_host_programs_own_apprise_works_as_without_the_gateway(open_reach, upstream, monkeypatch, caplog):
    release = threading.Event()
    reach = await open_reach(hook(upstream, Answer({}, after=release)))
    call = asyncio.create_task(reach.call("push", NOTE))
    await soon(lambda: upstream.got("hook"))
    # The gateway would ignore the proxy, stop at the 502 and keep Apprise's warning out of the log.
    with closing(Upstream()) as proxy:
        proxy.answer("own", Answer({}, 502), {})
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        own = apprise.Apprise.instantiate(f"json://127.0.0.1:{upstream.server_port}/own")
        assert [bool(own.notify(body="mine")) for _ in range(2)] == [False, True]
        assert len(proxy.received) == 2
    assert any(record.name == "apprise" for record in caplog.records)
    release.set()
    assert (await call).status == "ok" and len(upstream.received) == 1


async def test_concurrent_calls_are_each_judged_by_their_own_request(open_reach, upstream):
    release = threading.Event()
    codes = {"taken": 200, "refused": 403, "broken": 502}
    for name, code in codes.items():
        upstream.answer(name, Answer({}, code, after=release))
    reach = await open_reach(*(tool(f"json://127.0.0.1:{upstream.server_port}/{name}", name) for name in codes))
    calls = asyncio.gather(*(reach.call(name, NOTE) for name in codes))
    await soon(lambda: len(upstream.received) == 3)
    release.set()
    assert [action.status for action in await calls] == ["ok", "error", "unknown"]
    assert len(upstream.received) == 3


def test_apprise_sends_only_in_ways_that_are_recorded():
    """A request that the recorder missed would be reported as not sent, so a new way must not come in unnoticed."""
    folder = Path(apprise.__file__).parent
    code = "\n".join(path.read_text("utf-8") for path in folder.rglob("*.py"))
    harmless = {"codes", "exceptions", "auth", "adapters"}
    harmless |= {"Response", "RequestException", "Timeout", "TooManyRedirects"}
    assert set(re.findall(r"\brequests\.(\w+)", code)) <= {*SENDING_FUNCTIONS, "Session", *harmless}
    assert set(re.findall(r"^ *(?:from|import) requests\b.*", code, re.M)) <= {
        "import requests",
        "from requests.adapters import HTTPAdapter",
        "from requests.auth import HTTPBasicAuth",
    }


async def test_tokens_are_masked(open_reach, upstream, caplog):
    tokens = ["a1b2c3d4e5f6a7b8c9", "header-value", "wecom-bot-key", "slackpartone", "dingtoken"]
    reach = await open_reach(
        hook(upstream, Answer({"echo": " ".join(tokens)}, 400), rest=f"/{tokens[0]}?+X-Api-Key={tokens[1]}"),
        tool(f"wecombot://{tokens[2]}", "wecom"),
        tool(f"slack://T1JJ3T3L2/A1BRTD4JD/{tokens[3]}", "slack"),
        tool(f"dingtalk://{tokens[4]}", "ding"),
    )
    action = await reach.call("push", NOTE)
    assert "echo" in action.summary and not [token for token in tokens if token in action.summary + caplog.text]


async def test_bad_arguments_are_refused_before_anyone_is_asked(open_reach, upstream):
    reach = await open_reach({**hook(upstream, {}), "gate": "confirm"})
    for args in [{}, {"body": " "}, {"body": "x" * 40_000}, {**NOTE, "title": "x" * 300}, {**NOTE, "attach": "a.txt"}]:
        assert (await reach.call("push", args)).status == "param_error", args


@pytest.mark.parametrize("url", ["nothing://hidden-token", "hidden-token", "tgram://hidden-token"])
async def test_a_bad_url_stops_start_up_and_is_not_quoted(open_reach, url, caplog):
    with pytest.raises(ConfigError, match="url: ") as raised:
        await open_reach(tool(url))
    assert "hidden-token" not in str(raised.value) + caplog.text


async def test_a_tool_registered_over_http_names_nothing_local(open_api, upstream, tmp_path):
    admin = (await open_api()).client("ada")
    template = tmp_path / "card.json"
    template.write_text("{}")
    for url in ["syslog://", f"slack://T1JJ3T3L2/A1BRTD4JD/abcdef?Template={template}"]:
        refused = await admin.put("/v1/tools/push", json=tool(url))
        assert refused.is_client_error and "only a webhook service" in refused.text
    assert (await admin.put("/v1/tools/push", json=hook(upstream, {}))).is_success
