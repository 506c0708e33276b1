"""MQTT: quality of service 1 in a clean session, and the reason in the broker's PUBACK."""

import asyncio
import math
import secrets
import socket
from contextlib import suppress
from typing import Any

from aiomqtt import Client, MqttCodeError, MqttError, ProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from agent_reach.channels.queue.broker import Broker, QueueKeys, QueueMessage, Receipt
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.core.errors import ConfigError

_NO_SUBSCRIBERS = 16
_OLD_BROKER = 132
_BAD_LOGIN = (134, 135)


class MqttBroker(Broker):
    """A connection to an MQTT broker, in version 5 or else 3.1.1."""

    connection_errors = (OSError, MqttError)
    _session: asyncio.Task[Exception | None] | None = None
    _reason: ReasonCode

    @staticmethod
    def validate(keys: QueueKeys, server: MessageServer) -> None:
        if "+" in keys.target or "#" in keys.target:
            raise ConfigError("target: must be a topic such as devices/7/commands, with no + and no #")

    async def open(self, timeout: float) -> None:
        try:
            await self._start(ProtocolVersion.V5, timeout)
        except MqttCodeError as error:
            if _code(error) != _OLD_BROKER:
                raise
            await self._start(ProtocolVersion.V311, timeout)

    async def _start(self, version: ProtocolVersion, timeout: float) -> None:
        self.version = version
        self.client = self._new_client(timeout)
        ready = asyncio.Event()
        self._session = asyncio.create_task(self._hold(self.client, ready))
        await ready.wait()
        if self._session.done() and (error := self._session.result()):
            raise self.login_refused() if _code(error) in _BAD_LOGIN else error

    def _new_client(self, timeout: float) -> Client:
        client = Client(
            self.server.host,
            self.server.port,
            username=self.server.url.user,
            password=self.server.url.password,
            protocol=self.version,
            tls_context=self.server.tls,
            timeout=timeout,
            max_queued_incoming_messages=1,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            **self._session_options(),
        )
        # aiomqtt counts every PUBACK as success, and has no public way to its reason.
        paho = client._client
        wake = client._on_publish

        def on_publish(*args: Any) -> None:
            self._reason = args[3]
            wake(*args)

        paho.on_publish = on_publish
        paho.connect_timeout = timeout
        return client

    def _session_options(self) -> dict[str, Any]:
        return {"identifier": f"reach{secrets.token_hex(9)}"}

    async def _hold(self, client: Client, ready: asyncio.Event) -> Exception | None:
        """Keeps the client open. It is a task of its own: connecting runs in a thread, whose socket must be closed."""
        try:
            async with client:
                ready.set()
                ended = asyncio.create_task(self._watch(client))
                await self.lost.wait()
                ended.cancel()
        except Exception as error:
            return error
        finally:
            ready.set()
            sock = client._client.socket()
            if isinstance(sock, socket.socket):
                with suppress(OSError):
                    sock.shutdown(socket.SHUT_RDWR)
        return None

    async def _watch(self, client: Client) -> None:
        with suppress(MqttError):
            async for _ in client.messages:
                pass
        self.lost.set()

    async def ping(self) -> None:
        await self.client.unsubscribe("agent-reach/ping")  # the library offers no PINGREQ

    async def publish(self, keys: QueueKeys, message: QueueMessage) -> Receipt:
        properties = None
        if self.version == ProtocolVersion.V5:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.ContentType = "application/json"
            properties.UserProperty = [("message_id", message.id), *message.headers.items()]
        await self.client.publish(keys.target, message.body, qos=1, properties=properties, timeout=math.inf)
        if self._reason.is_failure:
            raise self.refused(self._reason)
        if self._reason.value == _NO_SUBSCRIBERS:  # accepted all the same, and the broker's own rules may act on it
            return Receipt(warnings=(self.say("queue_unheard", target=keys.target),))
        return Receipt()

    async def close(self) -> None:
        self.lost.set()
        if self._session:
            await asyncio.wait((self._session,))


def _code(error: Exception) -> int | None:
    return error.rc.value if isinstance(error, MqttCodeError) and isinstance(error.rc, ReasonCode) else None
