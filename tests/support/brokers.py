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

    def on_queue(work):
        async def declared(connection):
            return await work(await (await connection.channel()).declare_queue(name, durable=True, arguments=arguments))

        return _apart(lambda: aio_pika.connect(url), declared)

    async def drain(held):
        found = []
        while message := await held.get(no_ack=True, fail=False):
            found.append((message.message_id, _loads(message.body)))
        return found

    on_queue(lambda held: held.bind("amq.direct", f"{name}.key"))
    try:
        yield Place(url, name, lambda _=0: on_queue(drain))
    finally:
        on_queue(lambda held: held.delete(if_unused=False, if_empty=False))


@contextmanager
def _nats(url, name, **limits):
    import nats

    def on_streams(work):
        return _apart(lambda: nats.connect(str(url)), lambda connection: work(connection.jetstream()))

    async def drain(streams):
        count = (await streams.stream_info(name)).state.messages
        stored = [await streams.get_msg(name, n + 1) for n in range(count)]
        return [(each.headers["Nats-Msg-Id"], _loads(each.data)) for each in stored]

    on_streams(lambda streams: streams.add_stream(name=name, subjects=[name], **limits))
    try:
        yield Place(url, name, lambda _=0: on_streams(drain))
    finally:
        on_streams(lambda streams: streams.delete_stream(name))


@contextmanager
def _redis(url, name):
    import redis

    with redis.Redis.from_url(str(url), decode_responses=True) as client:
        try:
            yield Place(url, name, lambda _=0: [(e["message_id"], _loads(e["body"])) for _, e in client.xrange(name)])
        finally:
            client.delete(name)


@contextmanager
def _mqtt(url, name):
    from paho.mqtt import client as paho

    client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
    subscribed = queue.Queue()
    got = []
    client.on_subscribe = lambda *_: subscribed.put(True)
    client.on_message = lambda _, __, m: got.append((dict(m.properties.UserProperty)["message_id"], _loads(m.payload)))
    client.username_pw_set(url.user, url.password)
    client.connect(url.host, url.port)
    client.subscribe(name, 1)
    client.loop_start()

    def read(count=0):
        until(lambda: len(got) >= count)
        return got

    try:
        subscribed.get(timeout=30)
        yield Place(url, name, read)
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
