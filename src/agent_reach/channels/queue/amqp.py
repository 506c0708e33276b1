"""RabbitMQ: a persistent, mandatory message, and the publisher's confirm."""

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractConnection
from aiormq import exceptions, spec

from agent_reach.channels.queue.broker import Broker, QueueKeys, QueueMessage, Receipt
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.core.errors import ConfigError
from agent_reach.core.library_logs import filter_loggers
from agent_reach.core.reply import NotSent, Unanswered

filter_loggers("aiormq", "aio_pika")  # they log frames, and messages that come back late
REFUSALS = (exceptions.ChannelAccessRefused, exceptions.ChannelNotFoundEntity, exceptions.ChannelPreconditionFailed)


class AmqpBroker(Broker):
    """A connection to an AMQP broker, with publisher confirms."""

    connection_errors = (OSError, EOFError, exceptions.AMQPError, exceptions.ChannelInvalidStateError)
    channel: AbstractChannel
    _connection: AbstractConnection | None = None

    @staticmethod
    def validate(keys: QueueKeys, server: MessageServer) -> None:
        if len(keys.target.encode()) > 255:
            raise ConfigError("target: must be at most 255 bytes")
        try:
            spec.Basic.Publish(exchange=keys.exchange or "")
        except ValueError:
            raise ConfigError("exchange: is not a name that AMQP allows") from None

    async def open(self, timeout: float) -> None:
        self._connection = aio_pika.Connection(self.server.url, ssl_context=self.server.tls)
        try:
            await self._connection.connect()
        except (exceptions.AuthenticationError, exceptions.ProbableAuthenticationError):
            raise self.login_refused() from None
        except exceptions.InvalidFrameError as error:
            if "Connection.OpenOk" in str(error):  # the library drops the broker's reason for closing at this step
                raise NotSent("vhost", self.say("queue_no_vhost", host=self.server)) from None
            raise
        self.channel = await self._connection.channel(publisher_confirms=True, on_return_raises=True)

    async def ping(self) -> None:
        await self.channel.set_qos(prefetch_count=1)

    async def publish(self, keys: QueueKeys, message: QueueMessage) -> Receipt:
        exchange = await self.channel.get_exchange(keys.exchange or "", ensure=False)
        amqp_message = aio_pika.Message(
            message.body,
            message_id=message.id,
            headers={**message.headers},
            content_type="application/json",
            delivery_mode=aio_pika.DeliveryMode.PERSISTENT,
        )
        try:
            await exchange.publish(amqp_message, keys.target, mandatory=True)
        except exceptions.PublishError:
            raise self.unroutable(keys) from None
        except exceptions.DeliveryError:
            if keys.exchange:  # one full queue makes a nack, though the exchange's other queues keep their copies
                raise Unanswered("nack", self.say("queue_some_refused")) from None
            raise self.refused("nack") from None
        except REFUSALS as error:
            raise self.refused(error) from None
        return Receipt()

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()
