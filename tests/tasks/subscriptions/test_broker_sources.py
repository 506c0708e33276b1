"""Triggers whose source is a real broker."""

import json
import socket
import struct
import threading
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from support.brokers import OwnBroker, place, publish_to_nats
from support.faults import Networked, Relay
from support.subscribing import BY_SKU, about, seen, trigger
from support.upstream import Answer
from support.waiting import soon

BROKERS = ["amqp", "redis", "nats", "mqtt"]
IS_ACK = {
    "amqp": lambda data: b"\x00\x3c\x00\x50" in data,
    "redis": lambda data: b"XACK" in data,
    "nats": lambda data: b"PUB $JS.ACK" in data,
    "mqtt": lambda data: data[0] == 0x40,
}


@pytest.fixture
def places():
    """One on each broker, by its kind. A test reads them all through one gateway, since opening one is slow."""
    with ExitStack() as stack:
        yield {kind: stack.enter_context(place(kind)) for kind in BROKERS}


async def test_each_message_starts_one_task_and_waits_for_a_gateway_that_is_down(node, open_reach, tmp_path, places):
    triggers = [trigger(there.execution()) for there in places.values()]
    async with node(*triggers) as first:
        await first.connected()
        for kind, there in places.items():
            there.publish(*about(f"{kind} twice") * 2, b"not json", b'{"sku": []}')
            there.publish(*about(f"{kind} retried") * 2, message_id="m1")
            there.publish(*about("z1"))
        once_each = sorted(f"{kind} {sku}" for kind in places for sku in ("retried", "twice", "twice"))
        assert await first.seen_through("z1", 4) == [*once_each, *["z1"] * 4]
    tool = {"description": "tell", "gate": "none", "input_schema": BY_SKU}
    tools = [{**tool, "name": kind, "execution": there.execution()} for kind, there in places.items()]
    reach = await open_reach(*tools, store=f"sqlite:///{tmp_path}/other.db")
    for kind, there in places.items():
        there.publish(*about(f"while down {kind}"))
        assert (await reach.call(kind, {"sku": "z2"})).status == "ok"
    async with node(*triggers) as second:
        kept = sorted(f"while down {kind}" for kind in places)
        assert await second.seen_through("z2", 4) == [*once_each, *kept, *["z1"] * 4, *["z2"] * 4]
        assert await second.refusals() == [["not_json", "bad_input"]] * 4


@pytest.mark.parametrize("kind", BROKERS)
async def test_a_message_whose_acknowledgement_is_lost_starts_nothing_new(node, kind):
    acknowledgements = []

    def lose_the_first(data):
        if IS_ACK[kind](data):
            acknowledgements.append(data)
            if len(acknowledgements) == 1:
                raise OSError
        return False

    with place(kind) as there, closing(Relay(Networked(there.url.port, None, lose_the_first), None)) as relay:
        keys = await _add_consumer(there, ack_wait=0.5, filter_subject=there.target) if kind == "nats" else {}
        async with node(trigger(there.execution(relay.port, **keys))) as gateway:
            await gateway.connected()
            there.publish(*about("A"))
            await soon(lambda: len(acknowledgements) == 2)
            there.publish(*about("A", "z"))
            assert await gateway.seen_through("z") == ["A", "A", "z"]
            await gateway.standing(lambda standing: not standing.record.unacknowledged)


async def test_a_message_with_no_id_is_forgotten_once_rabbitmq_has_not_delivered_it_again(node):
    """Or after any later crash, an equal message would be taken for it."""

    def dies_after_the_first_ack(data):
        return not relay.requests and IS_ACK["amqp"](data)

    with (
        place("amqp") as there,
        closing(Relay(Networked(there.url.port, None, dies_after_the_first_ack), "dies")) as relay,
    ):
        async with node(trigger(there.execution(relay.port))) as gateway:
            first = (await gateway.connected())[0].record.connection
            there.publish(*about("A"))
            await gateway.standing(lambda standing: standing.record.connection != first)
            there.publish(*about("A", "z"))
            assert await gateway.seen_through("z") == ["A", "A", "z"]
            await gateway.standing(lambda standing: not standing.record.unacknowledged)


async def _add_consumer(there, **config):
    import nats

    async with await nats.connect(str(there.url)) as connection:
        await connection.jetstream().add_consumer(there.target, durable_name="mine", **config)
    return {"consumer": "mine"}


async def test_a_burst_opens_only_so_many_tasks_and_loses_none(node, upstream, places, caplog):
    go_on = threading.Event()
    triggers = [trigger(there.execution(max_open=2)) for there in places.values()]
    async with node(*triggers, answers=[Answer({}, after=go_on)]) as gateway:
        await gateway.connected()
        for kind, there in places.items():
            there.publish(*about(*(f"{kind} {n}" for n in range(3)), "z"))
        await soon(lambda: len(seen(upstream)) == 8 and caplog.text.count("as max_open allows") == 4)
        standings = await gateway.standings()
        assert [each.open for each in standings] == [2] * 4
        assert [kind for kind, each in zip(places, standings, strict=True) if each.waiting] == ["mqtt"]
        go_on.set()
        burst = sorted(f"{kind} {n}" for kind in places for n in range(3))
        assert await gateway.seen_through("z", 4) == [*burst, *["z"] * 4]


async def test_every_trigger_on_a_queue_sees_every_message_and_a_refused_one_is_dead_lettered(node):
    with (
        place("amqp") as dead,
        place("amqp", **{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead.target}) as there,
    ):
        other = trigger(there.execution(), event="other", input={"sku": "{{ event.other }}"})
        there.publish(b'{"sku": "A", "other": "a"}', b"{}", b'{"other": "b"}')
        async with node(trigger(there.execution()), other) as gateway:
            assert await gateway.seen_through("b") == ["A", "a", "b"]
        assert dead.read() == [(None, {})]


async def test_with_an_exchange_it_binds_a_queue_of_its_own(node):
    with place("amqp") as there, place("amqp") as own:
        key = f"{there.target}.key"
        async with node(trigger(there.execution(exchange="amq.direct", target=key, consumer=own.target))) as gateway:
            await gateway.connected()
            there.publish(*about("A"), exchange="amq.direct", key=key)
            assert await gateway.seen_through("A") == ["A"]
        assert there.read() == [(None, {"sku": "A"})]


@contextmanager
def _resetting_port():
    """Resets each connection at its first bytes, as a TLS port does to a client without TLS."""

    def reset_each():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(1)
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=reset_each, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


async def test_it_says_why_it_is_not_connected(node):
    import redis

    with (
        place("amqp") as amqp,
        place("nats") as nats,
        place("redis") as a_list,
        redis.Redis.from_url(str(a_list.url)) as client,
        _resetting_port() as port,
    ):
        client.lpush(a_list.target, "{}")
        await _add_consumer(nats, filter_subject=f"{nats.target}.other")
        sources = {
            "missing": amqp.execution(target="reach-test-absent"),
            "login": amqp.execution(url=str(amqp.url.with_password("wrong"))),
            "vhost": amqp.execution(url=str(amqp.url.with_path("/absent"))),
            "unreachable": amqp.execution(port),
            "tls": amqp.execution(url=str(amqp.url.with_scheme("amqps")), target="secure"),
            "no_stream": nats.execution(target="reach-test-absent", jetstream=True),
            "other_subject": nats.execution(consumer="mine"),
            "not_a_stream": a_list.execution(),
        }
        async with node(*map(trigger, sources.values())) as gateway:
            assert await gateway.down() == list(sources)


async def test_a_stream_with_a_history_is_not_read_until_start_says_from_where(node):
    import redis

    with (
        place("redis") as old,
        place("redis") as read_by_another,
        place("nats") as jetstream,
        place("redis") as new,
        place("nats") as new_jetstream,
        redis.Redis.from_url(str(old.url)) as client,
    ):
        client.xadd(old.target, {"sku": "old"}, id="1700000000000-0")
        for there in (read_by_another, jetstream):
            there.publish(*about("handled"))
        client.xgroup_create(read_by_another.target, "another", "$")
        await _add_consumer(jetstream)
        with_history = (old, read_by_another, jetstream)
        async with node(*(trigger(there.execution()) for there in with_history)) as gateway:
            assert await gateway.down() == ["history"] * 3
        starts = {"oldest": [old], "newest": [read_by_another, jetstream], None: [new, new_jetstream]}
        for there in starts[None]:
            there.publish(*about("just before"))
        triggers = [trigger(there.execution(start=start)) for start in starts for there in starts[start]]
        async with node(*triggers) as gateway:
            await gateway.connected()
            for there in (*with_history, *starts[None]):
                there.publish(*about("z"))
            assert await gateway.seen_through("z", 5) == ["just before", "just before", "old", *["z"] * 5]


async def test_a_redis_entry_is_read_however_its_publisher_laid_it_out(node):
    import redis

    with place("redis") as there, redis.Redis.from_url(str(there.url)) as client:
        async with node(trigger(there.execution(), when="event.left < `50`")) as gateway:
            await gateway.connected()
            client.publish(there.target, *about("published"))
            client.publish(there.target, *about("published"))
            client.xadd(there.target, {"sku": "007", "left": 3})
            client.xadd(there.target, {"sku": "plenty", "left": 90})
            client.xadd(there.target, {"body": b"x" * (9 << 20)})
            client.xadd(there.target, {"data": json.dumps({"sku": "z", "left": 1})})
            assert await gateway.seen_through("z") == ["007", "z"]
            assert sorted(*await gateway.refusals()) == ["published", "too_large"]
        assert client.xinfo_groups(there.target)[0]["pending"] == 0


async def test_plain_nats_is_read_live_and_again_after_the_server_restarts(node):
    server = OwnBroker("nats-server", lambda port: ["-a", "127.0.0.1", "-p", port])
    url = f"nats://127.0.0.1:{server.port}"
    async with node(trigger({"channel": "message_queue", "url": url, "target": "stock.*"})) as gateway:
        for sku in ("A", "B"):
            assert await gateway.down() in (["unreachable"], ["lost"])
            with server:
                assert not (await gateway.connected())[0].record.connection.is_durable
                publish_to_nats(url, f"stock.{sku}", *about(sku))
                await gateway.seen_through(sku)
        assert len(await gateway.tasks()) == 2


async def test_a_tool_says_when_only_a_plain_nats_subscriber_has_its_message(node, open_reach, tmp_path):
    with place("nats") as there:
        plain = there.execution(target=f"{there.target}-plain")
        tool = {"name": "tell", "description": "tell", "gate": "none", "input_schema": BY_SKU, "execution": plain}
        reach = await open_reach(tool, store=f"sqlite:///{tmp_path}/other.db")
        async with node(trigger(plain)) as gateway:
            await gateway.connected()
            action = await reach.call("tell", {"sku": "A"})
            assert action.status == "unknown" and "no JetStream stream" in action.summary
            assert await gateway.seen_through("A") == ["A"]


async def test_mqtt_reads_a_message_at_any_quality_but_no_retained_one(node):
    with place("mqtt") as there:
        there.publish(*about("retained"), retain=True)
        async with node(trigger(there.execution(target=f"{there.target}/#"))) as gateway:
            await gateway.connected()
            there.publish(*about("A"), qos=0)
            there.publish(*about("z"), qos=2)
            assert await gateway.seen_through("z") == ["A", "z"]
            assert await gateway.refusals() == [["retained"]]
        there.publish(b"", retain=True)
