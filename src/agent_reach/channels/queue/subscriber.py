"""What each kind of broker provides to a trigger."""

import time
from abc import abstractmethod
from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from agent_reach.channels.queue.broker import Broker, QueueKeys
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.channels.shared.subscribing import SourceDown, SourceKeys, Subscriber
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.messages import Translator

B = TypeVar("B", bound=Broker)
#: Messages up to this age count as sent for a subscription that is just being set up.
FRESH_S = 600


class QueueSourceKeys(QueueKeys, SourceKeys):
    """The keys of a `message_queue` source: its broker, what to read there, and under which name."""

    consumer: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,200}$")] | None = None
    #: Where a new consumer begins in a stream. Unset, at the oldest, and only if the stream has no history.
    start: Literal["oldest", "newest"] | None = None
    #: Unset, JetStream is used if a stream has the subject.
    jetstream: bool | None = None


class QueueSubscriber(Subscriber, Generic[B]):
    """A subscription on a broker's connection. Each kind of broker has a subclass."""

    #: Which of `consumer`, `start` and `jetstream` mean something to this broker.
    takes: ClassVar[frozenset[str]]
    #: One `consumer` keeps a separate place in each `target`.
    has_place_per_target: ClassVar[bool] = False

    def __init__(self, keys: QueueSourceKeys, server: MessageServer, say: Translator, store_id: str) -> None:
        self.keys = keys
        #: The name under which the broker keeps this gateway's place. It outlasts a change of host or login, and has
        #: the 23 letters and digits that every MQTT broker must allow.
        self.consumer = keys.consumer or f"reach{fingerprint(store_id, keys.exchange, keys.target)[:18]}"
        self.broker = self._new_broker(server, say)
        super().__init__(self.broker.lost)

    @staticmethod
    @abstractmethod
    def validate(keys: QueueSourceKeys, server: MessageServer) -> None:
        """Raises ConfigError for what this broker could never give."""

    @staticmethod
    def namespace(server: MessageServer) -> str:
        """The virtual host or the database that the URL names."""
        return ""

    @abstractmethod
    def _new_broker(self, server: MessageServer, say: Translator) -> B: ...

    @abstractmethod
    async def _subscribe(self) -> None: ...

    async def open(self, timeout: float) -> None:
        await self.broker.open(timeout)
        await self._subscribe()

    async def ping(self) -> None:
        await self.broker.ping()

    async def close(self) -> None:
        await self.broker.close()


def require_no_history(oldest_at: float, other_consumers: int) -> None:
    """Raises SourceDown if a stream's messages may have been handled, so that only `start` can say what to do.

    To read them could place old orders again, and to skip them could lose new ones.
    """
    if other_consumers or oldest_at < time.time() - FRESH_S:
        raise SourceDown("history")
