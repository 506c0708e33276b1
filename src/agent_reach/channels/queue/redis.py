"""Redis streams: one XADD."""

import re
from typing import Any

from redis import exceptions
from redis.asyncio.connection import Connection

from agent_reach.channels.queue.broker import Broker, QueueKeys, QueueMessage, Receipt
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Refused


class _BareConnection(Connection):
    """A single Redis connection with a ready TLS context. The library's client is avoided, since it retries."""

    def __init__(self, server: MessageServer) -> None:
        self._server = server
        super().__init__(
            host=server.host,
            port=server.port,
            db=int(server.url.path.strip("/") or 0),
            username=server.url.user,
            password=server.url.password,
            protocol=2,
            socket_timeout=None,
            socket_connect_timeout=None,
        )

    def _connection_arguments(self) -> dict[str, Any]:
        return {**super()._connection_arguments(), "ssl": self._server.tls}


class RedisBroker(Broker):
    """A connection to Redis, which appends to a stream."""

    connection_errors = (OSError, exceptions.RedisError)

    def __init__(self, server: MessageServer, say: Translator) -> None:
        super().__init__(server, say)
        self._connection = _BareConnection(server)

    @staticmethod
    def validate(keys: QueueKeys, server: MessageServer) -> None:
        if not re.fullmatch(r"[0-9]{0,9}", server.url.path.strip("/")):
            raise ConfigError("url: its path must be the number of a database, as in redis://host/0")

    async def open(self, timeout: float) -> None:
        try:
            await self.ping()
        except exceptions.AuthenticationError:
            raise self.login_refused() from None
        except exceptions.ResponseError as error:
            raise self.refused(error) from None

    async def ping(self) -> None:
        try:
            await self.command("PING")
        except exceptions.NoPermissionError:  # a user who may only XADD has been answered all the same
            return

    async def publish(self, keys: QueueKeys, message: QueueMessage) -> Receipt:
        headers = [part for pair in message.headers.items() for part in pair]
        try:
            entry = await self.command(
                "XADD", keys.target, "*", "message_id", message.id, "body", message.body, *headers
            )
        except (exceptions.ReadOnlyError, exceptions.MasterDownError) as error:
            self.is_on_replica = True
            raise Refused("refused", self.say("queue_refused"), transient=True, data=str(error)) from None
        except exceptions.ResponseError as error:
            raise self.refused(error) from None
        return Receipt({"entry_id": entry.decode()})

    async def command(self, *words: str | bytes) -> Any:
        await self._connection.send_command(*words)
        return await self.read()

    async def read(self) -> Any:
        return await self._connection.read_response()

    async def close(self) -> None:
        await self._connection.disconnect(nowait=True)
