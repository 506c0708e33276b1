"""The protocol of a channel that a trigger can subscribe to."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from agent_reach.channels.base import Context, Keys
from agent_reach.core.caller import Caller

MAX_MESSAGE = 8 << 20
MAX_BUFFERED = 64 << 20
#: About what a buffered message takes beside its body.
_OVERHEAD = 512


class SourceKeys(Keys):
    """The keys that every trigger's `source` takes. A channel adds its own in a subclass."""

    #: How many of the subscription's tasks may be open at once.
    max_open: int = Field(default=100, ge=1, le=10_000)

    @model_validator(mode="after")
    def _judges_no_reply(self) -> Self:
        for key in ("retry_policy", "errors", "success"):
            if key in self.model_fields_set:
                raise ValueError(f"{key}: is a key of a tool, and does nothing in a source; remove it")
        return self


class SourceDown(Exception):
    """A subscription has no connection. `reason` names a sentence in `core/messages/subscriptions.py`."""

    def __init__(self, reason: str, detail: object = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = str(detail)


@dataclass(slots=True)
class Delivery:
    """One message as it arrived, with all that its source gives to recognise it by."""

    body: bytes
    #: The id that its publisher gave it.
    message_id: str | None = None
    #: Its place in a stream, which no other message has.
    position: str | None = None
    #: The source says that it may have delivered this before.
    is_redelivered: bool = False
    #: What the source repeats in a redelivery, but may also give to a later message.
    packet_id: int | None = None
    #: What the subscriber needs to acknowledge it. None if the source will never deliver it again.
    handle: Any = None
    #: Why it cannot start a task, whatever its body.
    fault: Literal["too_large", "trimmed", "overflow", "published", "retained"] | None = None
    #: Set before it is acknowledged, if it was refused and started nothing.
    is_refused: bool = False
    received_at: float = field(default_factory=time.time)


class DeliveryBuffer:
    """The messages that have arrived and are not yet in the store. Whoever adds them keeps to `is_full`."""

    def __init__(self) -> None:
        self._deliveries: deque[Delivery] = deque()
        self._size = 0
        self._arrived = asyncio.Event()
        self._taken = asyncio.Event()

    def __len__(self) -> int:
        return len(self._deliveries)

    @property
    def is_full(self) -> bool:
        return self._size >= MAX_BUFFERED

    def add(self, delivery: Delivery) -> None:
        if len(delivery.body) > MAX_MESSAGE:
            delivery.body = b""
            delivery.fault = "too_large"
        self._deliveries.append(delivery)
        self._size += len(delivery.body) + _OVERHEAD
        self._arrived.set()

    def add_or_drop(self, delivery: Delivery) -> None:
        """For a source that cannot be slowed. One `overflow` stands for each run of messages that did not fit."""
        if not self.is_full:
            self.add(delivery)
        elif self._deliveries[-1].fault != "overflow":
            self.add(Delivery(b"", fault="overflow"))

    def take(self, limit: int) -> list[Delivery]:
        """The oldest, up to `limit` of them and about `MAX_MESSAGE` bytes."""
        taken: list[Delivery] = []
        size = 0
        while self._deliveries and len(taken) < limit and size < MAX_MESSAGE:
            taken.append(self._deliveries.popleft())
            size += len(taken[-1].body) + _OVERHEAD
        self._size -= size
        self._taken.set()
        return taken

    async def wait_for_message(self, seconds: float) -> None:
        if not self._deliveries:
            self._arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._arrived.wait()

    async def wait_for_room(self) -> None:
        while self.is_full:
            self._taken.clear()
            await self._taken.wait()


class Subscriber(ABC):
    """One connection to a source. It never reconnects, and its caller enforces every timeout.

    Its methods raise SourceDown where they know the reason. Any other exception counts as a lost connection.
    """

    #: The source keeps messages while nobody is subscribed.
    is_durable = True
    #: It keeps any number of them, so a burst can be left there.
    holds_bursts = True

    def __init__(self, lost: asyncio.Event) -> None:
        self.buffer = DeliveryBuffer()
        #: Set when the connection has ended.
        self.lost = lost
        self.why_lost: Exception = SourceDown("lost")

    @abstractmethod
    async def open(self, timeout: float) -> None:
        """Connects and subscribes. `timeout` is for what cannot be cancelled."""

    async def fetch(self, limit: int, seconds: float) -> None:
        """Returns once the buffer holds a message, or after `seconds`. `limit` is how many are wanted."""
        await self.buffer.wait_for_message(seconds)

    async def acknowledge(self, deliveries: Sequence[Delivery]) -> None:  # noqa: B027
        """Returns once the source has taken the acknowledgements. Each of these has a `handle`."""

    @abstractmethod
    async def ping(self) -> None:
        """A round trip, which shows that the subscription still stands."""

    @abstractmethod
    async def close(self) -> None:
        """Also after an `open` that failed or was cancelled."""


@dataclass(frozen=True, slots=True)
class TriggerSource:
    """A trigger's `source`, checked and ready to connect to."""

    keys: SourceKeys = field(repr=False)
    #: Its address for pages and logs, without any part that could be a secret.
    label: str
    #: Equal for the sources that give the same messages, which share one connection.
    identity: tuple[Any, ...] = field(repr=False)
    #: All else that a connection depends on. An edit that changes it makes the gateway reconnect.
    options: tuple[Any, ...] = field(repr=False)
    #: Takes the store's id, which names this gateway at the source, and the caller that its trigger runs as.
    subscriber: Callable[[str, Callable[[], Caller]], Subscriber]
    #: What it receives depends on that caller.
    is_personal: bool = False
    #: The name that it was given at its broker, with that broker. Two subscriptions under one would mix their messages.
    consumer: tuple[Any, ...] | None = field(default=None, repr=False)


class Subscribable(ABC):
    """A channel that can be a trigger's `source`."""

    @abstractmethod
    def bind_source(self, declared: dict[str, Any], context: Context) -> TriggerSource:
        """Checks and compiles, raising ConfigError. It connects to nothing."""
