"""Triggers whose source is a real broker."""

import json
import threading
from contextlib import closing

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


@pytest.mark.parametrize("kind", BROKERS)
async def test_each_message_starts_one_task_and_waits_for_a_gateway_that_is_down(node, open_reach, tmp_path, kind):
    with place(kind) as there:
        low = trigger(there.execution())
        async with node(low) as first:
            await first.connected()
            there.publish(*about("twice", "twice"), b"not json", b'{"sku": []}')
            there.publish(*about("retried", "retried"), message_id="m1")
            there.publish(*about("z1"))
            assert await first.seen_through("z1") == ["retried", "twice", "twice", "z1"]
            refused = (await first.standing()).record.refused
            assert [each.reason for each in refused] == ["refused", "not_json"]
        there.publish(*about("while down"))
        tool = {"name": "tell", "description": "tell", "gate": "none", "input_schema": BY_SKU}
        reach = await open_reach({**tool, "execution": there.execution()}, store=f"sqlite:///{tmp_path}/other.db")
        assert (await reach.call("tell", {"sku": "z2"})).status == "ok"
        async with node(low) as second:
            assert (await second.seen_through("z2"))[3:] == ["while down", "z1", "z2"]
            assert (await second.standing()).record.refused_count == 2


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
        keys = await _impatient_consumer(there) if kind == "nats" else {}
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
            first = (await gateway.connected()).record.connection
            there.publish(*about("A"))
            await gateway.standing(lambda standing: standing.record.connection != first)
            there.publish(*about("A", "z"))
            assert await gateway.seen_through("z") == ["A", "A", "z"]
            await gateway.standing(lambda standing: not standing.record.unacknowledged)


async def _impatient_consumer(there):
    import nats

    async with await nats.connect(str(there.url)) as connection:
        await connection.jetstream().add_consumer(there.target, durable_name="mine", ack_wait=0.5)
    return {"consumer": "mine"}


@pytest.mark.parametrize("kind", BROKERS)
async def test_a_burst_opens_only_so_many_tasks_and_loses_none(node, upstream, kind):
    go_on = threading.Event()
    burst = [f"B{n}" for n in range(6)]
    with place(kind) as there:
        async with node(trigger(there.execution(max_open=2)), answers=[Answer({}, after=go_on)]) as gateway:
            await gateway.connected()
            there.publish(*about(*burst))
            await soon(lambda: len(seen(upstream)) == 2)
            left_at_the_broker = kind != "mqtt"
            await gateway.standing(lambda standing: standing.waiting == (0 if left_at_the_broker else 4))
            assert len(await gateway.tasks()) == 2
            go_on.set()
            assert await gateway.seen_through("B5") == burst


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


@pytest.mark.parametrize(
    ("kind", "keys", "reason"),
    [
        ("amqp", lambda _: {"target": "reach-test-absent"}, "missing"),
        ("amqp", lambda there: {"url": str(there.url.with_password("wrong"))}, "login"),
        ("nats", lambda _: {"target": "reach-test-absent", "jetstream": True}, "no_stream"),
    ],
)
async def test_it_says_why_it_is_not_connected(node, kind, keys, reason):
    with place(kind) as there:
        async with node(trigger(there.execution(**keys(there)))) as gateway:
            assert await gateway.down() == reason


async def test_a_redis_entry_is_read_however_its_publisher_laid_it_out(node):
    import redis

    with place("redis") as there, redis.Redis.from_url(str(there.url)) as client:
        there.publish(*about("before"))
        async with node(trigger(there.execution(start="newest"), when="event.left < `50`")) as gateway:
            await gateway.connected()
            client.xadd(there.target, {"sku": "007", "left": 3})
            client.xadd(there.target, {"sku": "plenty", "left": 90})
            client.xadd(there.target, {"body": b"x" * (9 << 20)})
            client.xadd(there.target, {"data": json.dumps({"sku": "z", "left": 1})})
            assert await gateway.seen_through("z") == ["007", "z"]
            assert [each.reason for each in (await gateway.standing()).record.refused] == ["too_large"]
        assert client.xinfo_groups(there.target)[0]["pending"] == 0


async def test_plain_nats_is_read_live_and_again_after_the_server_restarts(node):
    server = OwnBroker("nats-server", lambda port: ["-a", "127.0.0.1", "-p", port])
    url = f"nats://127.0.0.1:{server.port}"
    async with node(trigger({"channel": "message_queue", "url": url, "target": "stock.*"})) as gateway:
        for sku in ("A", "B"):
            assert await gateway.down() in ("unreachable", "lost")
            with server:
                assert not (await gateway.connected()).record.connection.is_durable
                publish_to_nats(url, f"stock.{sku}", *about(sku))
                await gateway.seen_through(sku)
        assert len(await gateway.tasks()) == 2


async def test_mqtt_reads_a_message_at_any_quality_but_no_retained_one(node):
    with place("mqtt") as there:
        there.publish(*about("retained"), retain=True)
        async with node(trigger(there.execution(target=f"{there.target}/#"))) as gateway:
            await gateway.connected()
            there.publish(*about("A"), qos=0)
            there.publish(*about("z"), qos=2)
            assert await gateway.seen_through("z") == ["A", "z"]
        there.publish(b"", retain=True)
