"""NATS: a durable JetStream consumer, or a plain subscription for a subject that no stream stores."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from nats import errors
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy
from nats.js.errors import APIError, NotFoundError

from agent_reach.channels.queue.nats import NatsBroker
from agent_reach.channels.queue.subscriber import QueueSourceKeys, QueueSubscriber, require_no_history
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.channels.shared.subscribing import MAX_BUFFERED, Delivery, SourceDown
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator

#: The server delivers a message again after this long, as when the node that had it was killed.
ACK_WAIT_S = 10
MAX_FETCH = 16
_API_WAIT_S = 15


class NatsSubscriber(QueueSubscriber[NatsBroker]):
    """Reads the subject `target` from the stream that stores it, or else as it is published."""

    takes = frozenset({"consumer", "start", "jetstream"})
    _pull: JetStreamContext.PullSubscription | None = None

    @staticmethod
    def validate(keys: QueueSourceKeys, server: MessageServer) -> None:
        if not re.fullmatch(r"(([^\s.*>]+|\*)\.)*([^\s.*>]+|\*|>)", keys.target):
            raise ConfigError("target: must be a subject such as orders.new or orders.*, with no space")

    def _new_broker(self, server: MessageServer, say: Translator) -> NatsBroker:
        return _SubscribingBroker(server, say, self)

    async def _subscribe(self) -> None:
        client = self.broker.client
        if stream := await self._find_stream():
            with _refusals():
                if not await self._has_consumer(stream):
                    await self._add_consumer(stream, await self._start_in(stream))
            self._pull = await self._streams.pull_subscribe_bind(self.consumer, stream)
        elif self.keys.jetstream:
            raise SourceDown("no_stream")
        else:
            self.is_durable = False
            self.holds_bursts = False
            await client.subscribe(self.keys.target, cb=self._on_message, pending_bytes_limit=2 * MAX_BUFFERED)
        await client.flush()

    async def _find_stream(self) -> str | None:
        if self.keys.jetstream is False:
            return None
        streams = await self.broker.streams_storing(self.keys.target)
        if len(streams) > 1:
            raise SourceDown("several_streams", ", ".join(streams))
        return streams[0] if streams else None

    @property
    def _streams(self) -> JetStreamContext:
        return self.broker.client.jetstream(timeout=_API_WAIT_S)

    async def _has_consumer(self, stream: str) -> bool:
        """Raises SourceDown if the one of this name would give the trigger another subject's messages."""
        try:
            only = (await self._streams.consumer_info(stream, self.consumer)).config.filter_subject
        except NotFoundError:
            return False
        subjects = [only] if only else (await self._streams.stream_info(stream)).config.subjects or []
        if subjects != [self.keys.target]:
            raise SourceDown("other_subject", ", ".join(subjects))
        return True

    async def _start_in(self, stream: str) -> DeliverPolicy:
        if self.keys.start:
            return DeliverPolicy.ALL if self.keys.start == "oldest" else DeliverPolicy.NEW
        with suppress(NotFoundError):
            oldest = await self._streams.get_msg(stream, 1, self.keys.target, next=True)
            readers = (await self._streams.stream_info(stream)).state.consumer_count
            require_no_history(oldest.time.timestamp() if oldest.time else 0, readers)
        return DeliverPolicy.ALL

    async def _add_consumer(self, stream: str, start: DeliverPolicy) -> None:
        config = ConsumerConfig(
            durable_name=self.consumer,
            filter_subject=self.keys.target,
            deliver_policy=start,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=ACK_WAIT_S,
        )
        await self._streams.add_consumer(stream, config)

    async def _on_message(self, message: Msg) -> None:
        self.buffer.add_or_drop(Delivery(message.data, message_id=_id_of(message)))

    async def fetch(self, limit: int, seconds: float) -> None:
        if self._pull is None or self.buffer:
            await super().fetch(limit, seconds)
            return
        with suppress(TimeoutError):
            # Asked for several, the library would hold the first back while it waits for the rest.
            messages = await self._pull.fetch(1, seconds)
            self._keep(messages)
            if more := min(messages[0].metadata.num_pending, limit - 1, MAX_FETCH):
                self._keep(await self._pull.fetch(more, seconds))

    def _keep(self, messages: list[Msg]) -> None:
        for message in messages:
            stored = message.metadata
            # With its time, since a stream that is made anew counts from 1 again.
            position = f"{stored.stream}-{stored.sequence.stream}-{stored.timestamp.timestamp():.6f}"
            self.buffer.add(Delivery(message.data, message_id=_id_of(message), position=position, handle=message))

    async def acknowledge(self, deliveries: Sequence[Delivery]) -> None:
        for each in deliveries:
            await (each.handle.term() if each.is_refused else each.handle.ack())
        await self.broker.client.flush()

    async def ping(self) -> None:
        if self._pull:
            await self._pull.consumer_info()  # a fetch from a consumer that was deleted only times out
        elif stream := await self._find_stream():
            with _refusals():
                if not await self._has_consumer(stream):
                    await self._add_consumer(stream, DeliverPolicy.NEW)  # what it holds has come by the plain way
            await self.broker.ping()
            raise SourceDown("stream_appeared")
        else:
            await self.broker.ping()


class _SubscribingBroker(NatsBroker):
    """A connection that tells its subscriber what the server has forbidden, and what the library has dropped."""

    def __init__(self, server: MessageServer, say: Translator, subscriber: NatsSubscriber) -> None:
        super().__init__(server, say)
        self._subscriber = subscriber

    async def _on_error(self, error: Exception) -> None:
        if isinstance(error, errors.SlowConsumerError):
            self._subscriber.buffer.add_or_drop(Delivery(b"", fault="overflow"))
        elif "permissions violation" in str(error).lower():
            self._subscriber.why_lost = SourceDown("refused", error)
            self.lost.set()


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise SourceDown("refused", error.description or "") from None


def _id_of(message: Msg) -> str | None:
    return (message.headers or {}).get("Nats-Msg-Id") or None
