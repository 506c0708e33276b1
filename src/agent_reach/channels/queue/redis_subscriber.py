"""Redis streams: a consumer group with one consumer, whose pending entries pass to whichever node subscribes next."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from redis import exceptions

from agent_reach.channels.queue.redis import RedisBroker
from agent_reach.channels.queue.subscriber import QueueSourceKeys, QueueSubscriber
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.channels.shared.subscribing import MAX_MESSAGE, Delivery, SourceDown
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

    @staticmethod
    def validate(keys: QueueSourceKeys, server: MessageServer) -> None:
        RedisBroker.validate(keys, server)

    @staticmethod
    def namespace(server: MessageServer) -> str:
        return str(int(server.url.path.strip("/") or 0))

    def _new_broker(self, server: MessageServer, say: Translator) -> RedisBroker:
        return RedisBroker(server, say)

    async def _subscribe(self) -> None:
        start = "0" if self.keys.start == "oldest" else "$"
        try:
            await self._command("XGROUP", "CREATE", self.keys.target, self.consumer, start, "MKSTREAM")
        except SourceDown as refusal:
            if not refusal.detail.startswith("BUSYGROUP"):  # which says that the group is there already
                raise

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
