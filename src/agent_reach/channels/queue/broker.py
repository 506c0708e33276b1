"""What each kind of broker provides."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from agent_reach.channels.shared.message_pool import MessageConnection
from agent_reach.channels.shared.message_server import MessageServer, ServerKeys
from agent_reach.core.model import Name
from agent_reach.core.reply import Refused


class QueueKeys(ServerKeys):
    target: Name
    exchange: Name | None = None


@dataclass(frozen=True, slots=True)
class QueueMessage:
    id: str
    body: bytes
    headers: dict[str, str]


@dataclass(frozen=True, slots=True)
class Receipt:
    #: What the acknowledgement says of the message's place.
    place: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


class Broker(MessageConnection):
    #: What the library raises when the connection breaks.
    breaks: ClassVar[tuple[type[Exception], ...]]

    @staticmethod
    @abstractmethod
    def vet(keys: QueueKeys, server: MessageServer) -> None:
        """Raises ConfigError for what this broker could never take."""

    @abstractmethod
    async def publish(self, keys: QueueKeys, message: QueueMessage) -> Receipt:
        """Waits for the acknowledgement."""

    def unroutable(self, keys: QueueKeys) -> Refused:
        return Refused("unroutable", self.say("queue_unroutable", target=keys.target))

    def refused(self, why: object) -> Refused:
        return Refused("refused", self.say("queue_refused"), data=str(why))
