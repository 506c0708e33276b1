"""The `message_queue` channel."""

from importlib import import_module
from typing import Any

from agent_reach.channels.base import Channel, Context, Request, Sender
from agent_reach.channels.queue.broker import Broker, QueueKeys, QueueMessage
from agent_reach.channels.queue.subscriber import QueueSourceKeys, QueueSubscriber
from agent_reach.channels.shared.message_pool import MessagePool, MessagePools
from agent_reach.channels.shared.message_server import MessageServer, find_server
from agent_reach.channels.shared.subscribing import MAX_MESSAGE, Subscribable, TriggerSource
from agent_reach.core.errors import ConfigError, needing
from agent_reach.core.jsontext import encode
from agent_reach.core.library_logs import values_unlogged
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument, Reply, Unanswered
from agent_reach.core.tool import Tool

_PLAIN = {"amqp": 5672, "mqtt": 1883, "nats": 4222, "redis": 6379}
_SECURE = {"amqps": 5671, "mqtts": 8883, "tls": 4222, "rediss": 6379}
_PLAIN_FORM = dict(zip(_SECURE, _PLAIN, strict=True))


class QueueSender(Sender):
    """Publishes a call's arguments as one JSON message, and waits for the broker's acknowledgement."""

    def __init__(
        self, keys: QueueKeys, kind: type[Broker], server: MessageServer, pool: MessagePool[Broker], say: Translator
    ) -> None:
        self._keys = keys
        self._kind = kind
        self._server = server
        self._pool = pool
        self._say = say

    def check(self, request: Request) -> None:
        self._message(request)

    async def send(self, request: Request) -> Reply:
        message = self._message(request)
        say = self._say
        with values_unlogged():
            async with self._pool.lease(self._kind, self._server, say, request.connect_timeout) as broker:
                try:
                    receipt = await broker.unless_lost(broker.publish(self._keys, message))
                except broker.connection_errors:
                    raise Unanswered("connection_lost", say("connection_lost"), transient=True) from None
        data = {"target": self._keys.target, "message_id": message.id, **receipt.position}
        summary = say("queue_published", target=self._keys.target, id=message.id)
        return Reply(data, summary=summary, warnings=receipt.warnings)

    def _message(self, request: Request) -> QueueMessage:
        body = encode(request.args)
        if len(body) > MAX_MESSAGE:
            raise BadArgument(self._say("queue_too_large", limit=MAX_MESSAGE))
        return QueueMessage(
            request.action_id, body, {"traceparent": request.traceparent} if request.traceparent else {}
        )


class QueueChannel(Channel[QueueKeys], Subscribable):
    """The channel for message brokers. The URL's scheme chooses the kind of broker."""

    keys = QueueKeys
    remote_safe = True

    def __init__(self) -> None:
        self._pools = MessagePools[Broker]()

    def bind(self, tool: Tool, keys: QueueKeys, context: Context) -> Sender:
        name, server = _find_broker(keys, context)
        kind: type[Broker] = _load(name, f"{name.title()}Broker")
        kind.validate(keys, server)
        return QueueSender(keys, kind, server, self._pools.of(keys), context.say)

    def bind_source(self, declared: dict[str, Any], context: Context) -> TriggerSource:
        keys = QueueSourceKeys.parse(declared)
        name, server = _find_broker(keys, context)
        kind: type[QueueSubscriber[Broker]] = _load(f"{name}_subscriber", f"{name.title()}Subscriber")
        for key in sorted(keys.model_fields_set & {"consumer", "start", "jetstream"} - kind.takes):
            raise ConfigError(f"{key}: does nothing with {server.url.scheme}://; remove it")
        kind.validate(keys, server)
        host = "127.0.0.1" if server.host == "localhost" else server.host
        target = f"{keys.exchange} → {keys.target}" if keys.exchange else keys.target
        broker = (name, host, server.port, kind.namespace(server))
        return TriggerSource(
            keys,
            label=f"{server.url.scheme}://{server} {target}",
            identity=(*broker, keys.exchange, keys.target, keys.consumer),
            options=(server.url.scheme, server.url.user, server.url.password, keys.tls, keys.start, keys.jetstream),
            subscriber=lambda store_id, _: kind(keys, server, context.say, store_id),
            consumer=(*broker, keys.consumer) if keys.consumer and not kind.has_place_per_target else None,
        )

    async def close(self) -> None:
        await self._pools.close()


def _find_broker(keys: QueueKeys, context: Context) -> tuple[str, MessageServer]:
    """The kind of broker, as its plain scheme, and its address."""
    server = find_server(keys, context, plain=_PLAIN, secure=_SECURE)
    name = _PLAIN_FORM.get(server.url.scheme, server.url.scheme)
    if keys.exchange and name != "amqp":
        raise ConfigError("exchange: only an amqp:// url has exchanges; remove it")
    return name, server


def _load(module: str, name: str) -> Any:
    with needing("queues", 'channel: "message_queue"'):
        return getattr(import_module(f"{__name__}.{module}"), name)
