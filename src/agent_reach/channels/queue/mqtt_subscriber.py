"""MQTT: quality of service 1 in a session that never expires, with each PUBACK sent by hand."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from aiomqtt import Client, ProtocolVersion, Topic
from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from agent_reach.channels.queue.mqtt import MqttBroker
from agent_reach.channels.queue.subscriber import QueueSourceKeys, QueueSubscriber
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.channels.shared.subscribing import Delivery, SourceDown
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator

#: Many, since a broker drops what exceeds its own queue for a client, which in Mosquitto is 1,000 messages.
MAX_UNACKNOWLEDGED = 20_000
_NEVER = 0xFFFFFFFF
#: In a SUBACK, a lower code is the quality of service that was granted.
_REFUSED = 0x80


class _SessionBroker(MqttBroker):
    """A connection that resumes a named session, and leaves acknowledging to its subscriber."""

    def __init__(
        self, server: MessageServer, say: Translator, client_id: str, on_message: Callable[[MQTTMessage], None]
    ) -> None:
        super().__init__(server, say)
        self._client_id = client_id
        self._on_message = on_message

    def _session_options(self) -> dict[str, Any]:
        if self.version != ProtocolVersion.V5:
            return {"identifier": self._client_id, "clean_session": False}
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = _NEVER
        properties.ReceiveMaximum = MAX_UNACKNOWLEDGED
        return {"identifier": self._client_id, "clean_start": False, "properties": properties}

    def _new_client(self, timeout: float) -> Client:
        client = super()._new_client(timeout)
        # aiomqtt acknowledges each message as it arrives, and hides its DUP flag.
        client._client.manual_ack_set(True)
        client._client.on_message = lambda _client, _userdata, message: self._on_message(message)
        return client

    def acknowledge(self, packet_id: int) -> None:
        self.client._client.ack(packet_id, 1)


class MqttSubscriber(QueueSubscriber[_SessionBroker]):
    """Subscribes to the topic filter `target`."""

    takes = frozenset({"consumer"})
    holds_bursts = False
    #: A message did not fit in the buffer. The broker sends it, and all after it, again on the next connection.
    _has_skipped = False
    _has_refused_retained = False

    @staticmethod
    def validate(keys: QueueSourceKeys, server: MessageServer) -> None:
        if not re.fullmatch(r"(([^/+#]*|\+)/)*([^/+#]*|\+|#)", keys.target):
            raise ConfigError("target: must be a topic such as devices/7/stock or devices/+/stock, with any # last")

    def _new_broker(self, server: MessageServer, say: Translator) -> _SessionBroker:
        return _SessionBroker(server, say, self.consumer, self._on_message)

    async def _subscribe(self) -> None:
        client = self.broker.client
        if self.broker.version == ProtocolVersion.V5:
            options = SubscribeOptions(qos=1, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
            (answer,) = await client.subscribe(self.keys.target, options=options)
        else:
            (answer,) = await client.subscribe(self.keys.target, qos=1)
        code = answer if isinstance(answer, int) else answer.value
        if code >= _REFUSED:
            raise SourceDown("refused", answer)
        self.is_durable = code > 0

    def _on_message(self, message: MQTTMessage) -> None:
        if message.retain:
            self._refuse_retained()
        if message.retain or not Topic(message.topic).matches(self.keys.target):  # a session keeps earlier filters
            if message.qos:
                self.broker.acknowledge(message.mid)
            return
        properties = dict(getattr(message.properties, "UserProperty", ()))
        delivery = Delivery(bytes(message.payload), message_id=properties.get("message_id"))
        if not message.qos:
            self.buffer.add_or_drop(delivery)
        elif self._has_skipped or self.buffer.is_full:
            self._has_skipped = True
        else:
            delivery.is_redelivered = bool(message.dup)
            delivery.packet_id = message.mid
            delivery.handle = message.mid
            self.buffer.add(delivery)

    def _refuse_retained(self) -> None:
        """Once, however many topics have one. Not in 3.1.1, which repeats even those that were read."""
        if self.broker.version == ProtocolVersion.V5 and not self._has_refused_retained:
            self._has_refused_retained = True
            self.buffer.add(Delivery(b"", fault="retained"))

    async def fetch(self, limit: int, seconds: float) -> None:
        if self._has_skipped and not self.buffer:
            raise SourceDown("catching_up")
        await super().fetch(limit, seconds)

    async def acknowledge(self, deliveries: Sequence[Delivery]) -> None:
        for each in deliveries:
            self.broker.acknowledge(each.handle)
        await self.ping()
