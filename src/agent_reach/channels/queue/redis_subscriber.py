"""Redis streams: a consumer group with one consumer, whose pending entries pass to whichever node subscribes next."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from redis import exceptions

from agent_reach.channels.queue.redis import RedisBroker
from agent_reach.channels.queue.subscriber import QueueSourceKeys, QueueSubscriber, require_no_history
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.channels.shared.subscribing import MAX_MESSAGE, Delivery, SourceDown
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.jsontext import decode, encode
from agent_reach.core.messages import Translator

#: Redis cannot limit a read by its bytes.
MAX_READ = 8
_MEMBER = "gateway"
_PENDING = "0"
_UNREAD = ">"


class RedisSubscriber(QueueSubscriber[RedisBroker]):
    """Reads the stream `target` in a consumer group of its own. It makes both if they are missing."""

    takes = frozenset({"consumer", "start"})
    has_place_per_target = True

    def __init__(self, keys: QueueSourceKeys, server: MessageServer, say: Translator, store_id: str) -> None:
        super().__init__(keys, server, say, store_id)
        #: A second connection, since one that subscribes to a Pub/Sub channel can do nothing else.
        self._pubsub = RedisBroker(server, say)
        self._watching = BackgroundTasks()

    @staticmethod
    def validate(keys: QueueSourceKeys, server: MessageServer) -> None:
        RedisBroker.validate(keys, server)

    @staticmethod
    def namespace(server: MessageServer) -> str:
        return str(int(server.url.path.strip("/") or 0))

    def _new_broker(self, server: MessageServer, say: Translator) -> RedisBroker:
        return RedisBroker(server, say)

    async def _subscribe(self) -> None:
        target = self.keys.target
        kind = (await self._command("TYPE", target)).decode()
        if kind not in ("stream", "none"):
            raise SourceDown("not_a_stream", kind)
        groups = await self._groups() if kind == "stream" else []
        if self.consumer.encode() not in groups:
            if self.keys.start is None and (oldest := await self._command("XRANGE", target, "-", "+", "COUNT", "1")):
                require_no_history(int(oldest[0][0].partition(b"-")[0]) / 1000, len(groups))
            start = "$" if self.keys.start == "newest" else "0"
            await self._command("XGROUP", "CREATE", target, self.consumer, start, "MKSTREAM")
        with suppress(*RedisBroker.connection_errors):  # a login need not have the right to Pub/Sub
            await self._pubsub.command("SUBSCRIBE", target)
            self._watching.spawn(self._notice_publish())

    async def _groups(self) -> list[bytes]:
        described = await self._command("XINFO", "GROUPS", self.keys.target)
        return [words[words.index(b"name") + 1] for words in described]

    async def _notice_publish(self) -> None:
        """Refuses the first message that is sent with PUBLISH, whose sender would otherwise never learn of the mistake.

        Such messages start nothing: Pub/Sub spans all databases, and some send one beside each XADD.
        """
        with suppress(*RedisBroker.connection_errors):
            await self._pubsub.read()
            self.buffer.add(Delivery(b"", fault="published"))
        await self._pubsub.close()

    async def fetch(self, limit: int, seconds: float) -> None:
        """Pending entries are looked for each time, since a node that wakes from a stall may read a few more."""
        options = ("COUNT", str(min(limit, MAX_READ)), "BLOCK", str(max(int(seconds * 1000), 1)))
        for after in (_PENDING, _UNREAD):
            if self.buffer:
                return
            streams = await self._command(
                "XREADGROUP", "GROUP", self.consumer, _MEMBER, *options, "STREAMS", self.keys.target, after
            )
            for entry_id, words in streams[0][1] if streams else ():
                self.buffer.add(_delivery(entry_id.decode(), words))

    async def acknowledge(self, deliveries: Sequence[Delivery]) -> None:
        await self._command("XACK", self.keys.target, self.consumer, *(each.handle for each in deliveries))

    async def close(self) -> None:
        await self._watching.cancel()
        await self._pubsub.close()
        await super().close()

    async def _command(self, *words: str) -> Any:
        try:
            return await self.broker.command(*words)
        except exceptions.ResponseError as error:
            raise SourceDown("refused", error) from None


def _delivery(entry_id: str, words: list[bytes] | None) -> Delivery:
    if words is None:
        return Delivery(b"", position=entry_id, handle=entry_id, fault="trimmed")
    if sum(map(len, words)) > 2 * MAX_MESSAGE:  # not worth parsing
        return Delivery(b"", position=entry_id, handle=entry_id, fault="too_large")
    fields = dict(zip(words[::2], words[1::2], strict=True))
    message_id = fields.get(b"message_id", b"").decode(errors="replace")
    return Delivery(_body(fields), message_id=message_id or None, position=entry_id, handle=entry_id)


def _body(fields: dict[bytes, bytes]) -> bytes:
    """The JSON in `body` or in an entry's only field. Any other entry is an object of its fields."""
    content = {name: value for name, value in fields.items() if name not in (b"message_id", b"traceparent")}
    body = content.get(b"body")
    if body is not None and (len(content) == 1 or _holds_json(body)):
        return body
    if len(content) == 1 and _holds_json(only := next(iter(content.values()))):
        return only
    try:
        return encode({name.decode(): _value(value) for name, value in fields.items()})
    except UnicodeDecodeError:
        return b" ".join(content.values())


def _holds_json(value: bytes) -> bool:
    return isinstance(_parsed(value), dict | list)


def _value(value: bytes) -> Any:
    """Redis has only text. A number is one again, unless that would change how it is written, as with 007 or 1.10."""
    parsed = _parsed(value)
    if isinstance(parsed, dict | list) or (type(parsed) in (int, float, bool) and encode(parsed) == value):
        return parsed
    return value.decode()


def _parsed(value: bytes) -> Any:
    with suppress(ValueError):
        return decode(value)
    return None
