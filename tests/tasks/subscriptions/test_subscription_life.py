"""A subscription across nodes, edits, outages and mistakes, on a websocket where the source does not matter."""

import asyncio
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from agent_reach import ConfigError
from agent_reach.core.caller import Caller
from support.brokers import place
from support.line import Line
from support.people import write_config
from support.process import cli
from support.subscribing import Node, about, see, seen, settings, trigger
from support.upstream import Answer
from support.waiting import soon

KEY = "feed-key-4471-abcd"


async def test_a_websocket_is_opened_with_its_credential_and_first_message_each_time(node, secure_feed):
    feed = secure_feed
    source = feed.source(credential="feed", send={"watch": "{{ user.department }}"})
    async with node(trigger(source), credentials={"feed": {"bearer": KEY, "tls": {"ca": "ca.pem"}}}) as gateway:
        await feed.send(*about("A", "A"))
        await soon(lambda: feed.heard)
        await asyncio.to_thread(feed.connected[0].close, 1011)
        await soon(lambda: len(feed.heard) == 2 and len(feed.connected) == 1)
        await feed.send(*about("z"))
        assert await gateway.seen_through("z") == ["A", "A", "z"]
        assert await gateway.gateway.scheduler.event(Caller(None), "low", "e1", {"sku": "posted"}) == []
    assert feed.heard == ['{"watch":"east"}'] * 2
    assert [each.headers["Authorization"] for each in feed.requests] == [f"Bearer {KEY}"] * 2


async def test_a_burst_waits_in_the_store_and_outlasts_its_gateway_and_its_trigger(node, feed, upstream, store):
    go_on = threading.Event()
    burst = [f"B{n}" for n in range(5)]
    async with node(trigger(feed.source(max_open=2)), answers=[Answer({}, after=go_on)], store=store) as first:
        await feed.send(*about(*burst))
        assert (await first.standing(lambda standing: standing.waiting == 3)).open == 2
        go_on.set()
    async with node(store=store) as second:
        await soon(lambda: set(seen(upstream)) == set(burst))
        assert len(await second.tasks()) == 5


async def test_an_edit_adds_changes_and_removes_a_subscription(node, feed, upstream, tmp_path):
    def edit(*triggers):
        write_config(tmp_path, [see(upstream)], **settings(*triggers))

    async with node() as gateway:
        edit(trigger(feed.source()))
        await gateway_has(gateway, 1)
        await feed.send(*about("A"))
        await gateway.seen_through("A")
        edit(trigger(feed.source()), trigger(feed.source(), input={"sku": "also {{ event.sku }}"}))
        await gateway_has(gateway, 2)
        await feed.send(*about("B"))
        assert await gateway.seen_through("also B") == ["A", "B", "also B"]
        assert len(feed.requests) == 1
        edit(trigger(feed.source("/prices")))
        await soon(lambda: [each.request.path for each in feed.connected] == ["/prices"])
        edit()
        await soon(lambda: not feed.connected)


async def gateway_has(node, triggers):
    await soon(lambda: len(node.gateway.snapshot.settings.triggers) == triggers)


async def test_another_node_takes_over_from_one_that_is_killed(node, start_server, feed, upstream):
    low = trigger(feed.source())
    server = start_server(see(upstream), **settings(low))
    async with node(low) as standby:
        await standby.connected()
        assert len(feed.requests) == 1
        server.stop()
        await soon(lambda: len(feed.requests) == 2 and len(feed.connected) == 1)
        await feed.send(*about("A"))
        assert await standby.seen_through("A") == ["A"]


async def test_a_node_that_wakes_from_a_stall_starts_nothing_and_lets_go(node, start_server, feed, upstream, tmp_path):
    low = trigger(feed.source())
    server = start_server(see(upstream), **settings(low))
    await soon(lambda: feed.connected)
    with closing(sqlite3.connect(tmp_path / ".reach/reach.db", timeout=30)) as store, store:
        store.execute("UPDATE leases SET expires_at = 0")  # which also keeps it from stalling within a commit
        server.process.send_signal(signal.SIGSTOP)
    async with node(low) as standby:
        await soon(lambda: len(feed.connected) == 2)
        await feed.send(*about("A"))
        await standby.seen_through("A")
        server.process.send_signal(signal.SIGCONT)
        await soon(lambda: len(feed.connected) == 1)
        assert await asyncio.to_thread(server.stop, signal.SIGTERM) == 0
        assert (len(await standby.tasks()), len(feed.requests)) == (1, 2)


async def test_a_store_outage_loses_nothing(tmp_path, feed, upstream, postgres_url, caplog):
    with place("redis") as there, closing(Line(postgres_url)) as line:
        async with Node(tmp_path, upstream, trigger(feed.source()), trigger(there.execution()), store=line.url):
            await soon(lambda: feed.connected)
            line.cut()
            await feed.send(*about("A", "A"))
            there.publish(*about("B"))
            await soon(lambda: "the store is unavailable" in caplog.text)
            line.restore()
            await soon(lambda: seen(upstream) == ["A", "A", "B"], 60)


async def test_a_refused_message_is_in_the_audit_chain_and_no_secret_is_kept(node, feed, tmp_path, caplog):
    source = feed.source(f"/{KEY}?token={KEY}")
    async with node(trigger(source)) as gateway:
        await feed.send(f"bad {KEY} password=hunter2hunter2".encode(), b'{"pin": "9912', b"[" * 5000, *about("z"))
        await gateway.seen_through("z")
        (view,) = await gateway.gateway.starters.subscriptions(Caller(None))
    exported = cli("audit", "export", "--config", tmp_path / "config.yaml").stdout
    assert view.standing.record.refused_count == exported.count("message_refused") == 3
    assert "refused a message" in caplog.text
    for secret in (KEY, "hunter2", '"9912'):
        assert secret not in f"{view.label} {view.standing} {caplog.text} {exported}"
    assert len(feed.requests) == 1, "a short command has subscribed"


async def test_a_refusal_names_its_cause_in_the_log(node, feed, caplog):
    triggers = [
        trigger(feed.source("/input"), input={"sku": ["{{ event.sku }}"]}),
        trigger(feed.source("/when"), when="abs(event.sku) > `1`"),
        trigger(feed.source("/whole"), user="tao"),
        trigger(feed.source("/whole"), input="{{ event }}"),
    ]
    async with node(*triggers) as gateway:
        await gateway.gateway.people_admin.disable(Caller(None), "tao")
        await gateway.connected()
        await soon(lambda: len(feed.connected) == 3)
        await feed.send(*about("A"))
        await gateway.standings(lambda standing: standing.record.refused)
        assert await gateway.refusals() == [["bad_input"], ["bad_expression"], ["no_access"]]
        assert await gateway.seen_through("A") == ["A"]
    assert "disabled" in caplog.text


async def test_messages_stay_at_the_broker_while_the_only_user_is_disabled(node):
    with place("amqp") as there:
        async with node(trigger(there.execution())) as gateway:
            await gateway.connected()
            await gateway.gateway.people_admin.disable(Caller(None), "mei")
            there.publish(*about("A", "A", "z"))
            assert await gateway.down() == ["no_access"]
            await gateway.gateway.people_admin.enable(Caller(None), "mei")
            assert await gateway.seen_through("z") == ["A", "A", "z"]


def queue(url, **keys):
    return {"channel": "message_queue", "url": f"{url}://127.0.0.1:1", "target": "stock", **keys}


SOCKET = {"channel": "websocket", "endpoint": "ws://127.0.0.1:1/stock"}


@pytest.mark.parametrize(
    ("triggers", "said"),
    [
        ([trigger({"channel": "http"})], r"triggers\[0\]: source: channel: must be message_queue or websocket"),
        ([trigger({})], "channel: must be"),
        ([trigger(queue("kafka"))], "url: must name a host"),
        ([trigger(queue("amqp", traget="x"))], 'did you mean "target"'),
        ([trigger(queue("amqp", jetstream=True))], "jetstream: does nothing with amqp"),
        ([trigger(queue("amqp", consumer="mine"))], "add exchange"),
        ([trigger(queue("nats", target="a.>.b"))], "must be a subject"),
        ([trigger(queue("mqtt", target="a/#/b"))], "must be a topic"),
        ([trigger(queue("redis", max_open=0))], "max_open"),
        ([trigger(queue("redis")), trigger(queue("redis", start="newest"))], r"its connection with triggers\[0\]"),
        *(
            ([trigger(queue(kind, consumer="mine", target=each)) for each in "ab"], r"triggers\[0\] has that name")
            for kind in ("mqtt", "nats")
        ),
        ([trigger({**SOCKET, "endpoint": "http://127.0.0.1:1"})], "endpoint: must be a URL"),
        ([trigger({**SOCKET, "endpoint": "ws://127.0.0.1:1/{sku}"})], "no arguments"),
        ([trigger({**SOCKET, "send": "{{ args.sku }}"})], '"args" is not known'),
        ([trigger({**SOCKET, "credential": "absent"})], "none named"),
        ([trigger({**SOCKET, "retry_policy": {}})], "is a key of a tool"),
        ([trigger(SOCKET, **{"from": "bot"})], "takes no posted events"),
    ],
)
def test_a_bad_source_stops_start_up(node, triggers, said):
    with pytest.raises(ConfigError, match=said):
        node(*triggers)
