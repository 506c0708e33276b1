"""What each kind of broker provides."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from agent_reach.channels.shared.message_pool import MessageConnection
from agent_reach.channels.shared.message_server import MessageServer, ServerKeys
from agent_reach.core.model import Name
from agent_reach.core.reply import Refused


class QueueKeys(ServerKeys):
    """The `execution` keys of a queue tool: its broker, and where on it to publish."""

    target: Name
    exchange: Name | None = None


@dataclass(frozen=True, slots=True)
class QueueMessage:
    """A message to publish. Its id is the action's, by which a consumer can recognise a duplicate."""

    id: str
    body: bytes
    headers: dict[str, str]


@dataclass(frozen=True, slots=True)
class Receipt:
    """What a broker's acknowledgement says about a published message."""

    #: What the acknowledgement says of the message's place.
    position: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


class Broker(MessageConnection):
    """A connection that can publish. Each kind of broker has a subclass."""

    #: What the library raises when the connection breaks.
    connection_errors: ClassVar[tuple[type[Exception], ...]]

    @staticmethod
    @abstractmethod
    def validate(keys: QueueKeys, server: MessageServer) -> None:
        """Raises ConfigError for what this broker could never take."""

    @abstractmethod
    async def publish(self, keys: QueueKeys, message: QueueMessage) -> Receipt:
        """Waits for the acknowledgement."""

    def unroutable(self, keys: QueueKeys) -> Refused:
        return Refused("unroutable", self.say("queue_unroutable", target=keys.target))

    def refused(self, why: object) -> Refused:
        return Refused("refused", self.say("queue_refused"), data=str(why))
