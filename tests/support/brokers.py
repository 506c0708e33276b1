"""A place on each broker to publish to and read back from, and brokers of a test's own."""

import json
import os
import queue
import shutil
import socket
import subprocess
from asyncio import run
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from yarl import URL

from support.waiting import missing, need_service, until, unused_port

_loads = partial(json.loads, parse_float=Decimal)
DEFAULTS = {
    "amqp": "amqp://guest:guest@127.0.0.1:5672/",
    "nats": "nats://127.0.0.1:4222",
    "redis": "redis://127.0.0.1:6379/0",
    "mqtt": "mqtt://127.0.0.1:1883",
}


@dataclass
class Place:
    url: URL
    target: str
    #: Gives `(message id, message)` for all that has arrived; it may wait for as many as it is told to expect.
    read: Any
    #: Takes messages' bodies, and sends them with the broker's own client. They have no id, unless one is named.
    publish: Any

    def execution(self, port=None, **keys):
        url = self.url.with_port(port or self.url.port)
        return {"channel": "message_queue", "url": str(url), "target": self.target, **keys}


def place(kind, url=None, **options):
    url = URL(url or os.environ.get(f"REACH_TEST_{kind.upper()}", DEFAULTS[kind]))
    need_service(kind, url.port)
    opener = {"amqp": _amqp, "nats": _nats, "redis": _redis, "mqtt": _mqtt}[kind]
    return opener(url, f"reach-test-{os.urandom(5).hex()}", **options)


def _apart(connect, work):
    """On a loop of its own, so that a place can be used from any test."""

    async def whole():
        connection = await connect()
        try:
            return await work(connection)
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run, whole()).result()


@contextmanager
def _amqp(url, name, **arguments):
    import aio_pika
    from aiormq import spec
    from aiormq.abc import ChannelFrame
    from pamqp.body import ContentBody
    from pamqp.header import ContentHeader

    def on_queue(work):
        async def declared(connection):
            channel = await connection.channel(publisher_confirms=False)
            return await work(await channel.declare_queue(name, durable=True, arguments=arguments))

        return _apart(lambda: aio_pika.connect(url), declared)

    async def drain(held):
        found = []
        while message := await held.get(no_ack=True, fail=False):
            found.append((message.message_id, _loads(message.body)))
        return found

    def publish(*bodies, message_id=None, exchange="", key=name):
        async def work(held):
            channel = await held.channel.get_underlay_channel()
            for body in bodies:  # as frames, since the library would give each an id
                properties = spec.Basic.Properties(message_id=message_id, delivery_mode=2)
                frames = [
                    spec.Basic.Publish(exchange=exchange, routing_key=key),
                    ContentHeader(body_size=len(body), properties=properties),
                    *(ContentBody(body[at : at + 100_000]) for at in range(0, len(body), 100_000)),
                ]
                await channel.write_queue.put(ChannelFrame.marshall(channel.number, frames))
            await channel.queue_declare(name, passive=True)

        on_queue(work)

    on_queue(lambda held: held.bind("amq.direct", f"{name}.key"))
    try:
        yield Place(url, name, lambda _=0: on_queue(drain), publish)
    finally:
        on_queue(lambda held: held.delete(if_unused=False, if_empty=False))


def publish_to_nats(url, subject, *bodies, message_id=None):
    import nats

    async def work(connection):
        for body in bodies:
            await connection.publish(subject, body, headers=message_id and {"Nats-Msg-Id": message_id})
        await connection.flush()

    _apart(lambda: nats.connect(str(url)), work)


@contextmanager
def _nats(url, name, **limits):
    import nats

    def on_streams(work):
        return _apart(lambda: nats.connect(str(url)), lambda connection: work(connection.jetstream()))

    async def drain(streams):
        count = (await streams.stream_info(name)).state.messages
        stored = [await streams.get_msg(name, n + 1) for n in range(count)]
        return [(each.headers["Nats-Msg-Id"], _loads(each.data)) for each in stored]

    def publish(*bodies, message_id=None):
        publish_to_nats(url, name, *bodies, message_id=message_id)

    on_streams(lambda streams: streams.add_stream(name=name, subjects=[name, f"{name}.other"], **limits))
    try:
        yield Place(url, name, lambda _=0: on_streams(drain), publish)
    finally:
        on_streams(lambda streams: streams.delete_stream(name))


@contextmanager
def _redis(url, name):
    import redis

    with redis.Redis.from_url(str(url), decode_responses=True) as client:

        def read(_=0):
            return [(entry["message_id"], _loads(entry["body"])) for _, entry in client.xrange(name)]

        def publish(*bodies, message_id=None):
            for body in bodies:
                client.xadd(name, {"body": body, **({"message_id": message_id} if message_id else {})})

        try:
            yield Place(url, name, read, publish)
        finally:
            client.delete(name)


@contextmanager
def _mqtt(url, name):
    from paho.mqtt import client as paho
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties

    client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
    subscribed = queue.Queue()
    got = []
    client.on_subscribe = lambda *_: subscribed.put(True)
    client.on_message = lambda _, __, message: got.append(message)
    client.username_pw_set(url.user, url.password)
    client.connect(url.host, url.port)
    client.subscribe(name, 1)
    client.loop_start()

    def read(count=0):
        until(lambda: len(got) >= count)
        return [(dict(each.properties.UserProperty)["message_id"], _loads(each.payload)) for each in got]

    def publish(*bodies, message_id=None, **options):
        properties = Properties(PacketTypes.PUBLISH)
        if message_id:
            properties.UserProperty = [("message_id", message_id)]
        for sent in [client.publish(name, body, **{"qos": 1, **options}, properties=properties) for body in bodies]:
            sent.wait_for_publish(30)

    try:
        subscribed.get(timeout=30)
        yield Place(url, name, read, publish)
    finally:
        client.disconnect()
        client.loop_stop()


class OwnBroker:
    """`command(port)` gives its arguments. It can be stopped, and started again on the same port."""

    def __init__(self, program, command):
        self._program = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin") or missing(program)
        self.port = unused_port()
        self._arguments = [str(word) for word in command(self.port)]

    def __enter__(self):
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen([self._program, *self._arguments], stdout=quiet, stderr=quiet)
        until(self._listens)
        return self

    def _listens(self):
        assert self._process.poll() is None, f"{self._program} stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
