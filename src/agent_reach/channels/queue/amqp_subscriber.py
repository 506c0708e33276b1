"""RabbitMQ: a consumer that holds one unacknowledged message at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from aiormq import exceptions
from aiormq.abc import DeliveredMessage

from agent_reach.channels.queue.amqp import REFUSALS, AmqpBroker
from agent_reach.channels.queue.subscriber import QueueSourceKeys, QueueSubscriber
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.channels.shared.subscribing import Delivery, SourceDown
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator

#: After two of these in silence, the broker takes back the message that a stalled node holds.
HEARTBEAT_S = 10


class AmqpSubscriber(QueueSubscriber[AmqpBroker]):
    """Consumes the queue `target`, or with an `exchange`, a durable queue of its own that is bound to that key."""

    takes = frozenset({"consumer"})
    _consumer_tag: str | None = None

    @staticmethod
    def validate(keys: QueueSourceKeys, server: MessageServer) -> None:
        AmqpBroker.validate(keys, server)
        if keys.consumer and not keys.exchange:
            raise ConfigError("consumer: names the queue that is bound to an exchange; add exchange, or remove it")

    @staticmethod
    def namespace(server: MessageServer) -> str:
        return server.url.path[1:] or "/"

    def _new_broker(self, server: MessageServer, say: Translator) -> AmqpBroker:
        return AmqpBroker(replace(server, url=server.url.with_query(heartbeat=HEARTBEAT_S)), say)

    async def _subscribe(self) -> None:
        exchange = self.keys.exchange
        self._queue = self.consumer if exchange else self.keys.target
        self._channel = await self.broker.channel.get_underlay_channel()
        self.broker.channel.close_callbacks.add(lambda *_: self.lost.set())
        self._channel.on_consumer_cancel_callbacks.add(lambda _: self.lost.set())  # the queue was deleted
        with _refusals():
            await self._channel.basic_qos(prefetch_count=1)
            await self._channel.queue_declare(self._queue, passive=not exchange, durable=True)
            if exchange:
                await self._channel.queue_bind(self._queue, exchange, self.keys.target)

    async def fetch(self, limit: int, seconds: float) -> None:
        if self._consumer_tag is None:
            with _refusals():
                self._consumer_tag = (await self._channel.basic_consume(self._queue, self._on_message)).consumer_tag
        await super().fetch(limit, seconds)

    async def _on_message(self, message: DeliveredMessage) -> None:
        self.buffer.add(
            Delivery(
                message.body,
                message_id=message.header.properties.message_id or None,
                is_redelivered=bool(message.redelivered),
                handle=message.delivery_tag,
            )
        )

    async def acknowledge(self, deliveries: Sequence[Delivery]) -> None:
        # Without an id, an equal message that came straight after the acknowledgement would, after a crash, look like
        # this one again. So none may come until the store knows that this one is acknowledged.
        if self._consumer_tag and any(each.message_id is None for each in deliveries):
            await self._channel.basic_cancel(self._consumer_tag)
            self._consumer_tag = None
        for each in deliveries:
            if each.is_refused:  # it goes to the queue's dead-letter exchange, if there is one
                await self._channel.basic_reject(each.handle, requeue=False)
            else:
                await self._channel.basic_ack(each.handle)
        await self.ping()

    async def ping(self) -> None:
        with _refusals():
            await self._channel.queue_declare(self._queue, passive=True)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except REFUSALS as error:
        raise SourceDown(
            "missing" if isinstance(error, exceptions.ChannelNotFoundEntity) else "refused", error
        ) from None
