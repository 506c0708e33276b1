"""NATS: a message is acknowledged by the JetStream stream that stores its subject."""

import asyncio
import re
from contextlib import suppress

from nats import errors
from nats.aio.client import Client
from nats.js.errors import APIError, NoStreamResponseError

from agent_reach.channels.queue.broker import Broker, QueueKeys, QueueMessage, Receipt
from agent_reach.channels.shared.message_server import MessageServer
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import decode, encode
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument, Failure, Unanswered

#: The server counts headers against its limit, and hangs up on a message that is over it.
_HEADER_ROOM = 256
#: The library needs a number. The tool's timeout ends the wait first.
_WAIT_S = 86_400
#: After this long without an acknowledgement, the server is asked whether any stream could give one.
_SLOW_ACK_S = 2
_STREAM_NAMES = "$JS.API.STREAM.NAMES"
#: JetStream's codes for being off, on the server and for the account.
_NOT_ENABLED = (10076, 10039)


class NatsBroker(Broker):
    """A connection to a NATS server, which publishes through JetStream."""

    connection_errors = (OSError, errors.Error)

    def __init__(self, server: MessageServer, say: Translator) -> None:
        super().__init__(server, say)
        self.client = Client()

    @staticmethod
    def validate(keys: QueueKeys, server: MessageServer) -> None:
        if not re.fullmatch(r"[^\s.*>]+(\.[^\s.*>]+)*", keys.target):
            raise ConfigError("target: must be a subject such as orders.new, with no space and no wildcard")

    async def open(self, timeout: float) -> None:
        url = self.server.url
        try:
            await self.client.connect(
                str(url.origin().with_port(self.server.port)),
                name="agent-reach",
                user=url.user if url.password else None,
                password=url.password,
                token=None if url.password else url.user,
                tls=self.server.tls,
                connect_timeout=_WAIT_S,
                allow_reconnect=False,
                max_reconnect_attempts=1,  # these two also govern the first connection
                reconnect_time_wait=0,
                error_cb=self._on_error,
                closed_cb=self._on_closed,
            )
        except errors.Error as error:
            if "authorization violation" in str(error).lower():
                raise self.login_refused() from None
            raise

    async def ping(self) -> None:
        await self.client.flush()

    async def publish(self, keys: QueueKeys, message: QueueMessage) -> Receipt:
        if len(message.body) > (limit := self.client.max_payload - _HEADER_ROOM):
            raise BadArgument(self.say("queue_too_large", limit=limit))
        headers = {"Nats-Msg-Id": message.id, **message.headers}
        watch = asyncio.create_task(self._give_up_without_stream(keys.target))
        try:
            ack = await self.client.jetstream().publish(keys.target, message.body, _WAIT_S, headers=headers)
        except NoStreamResponseError:
            raise self.unroutable(keys) from None
        except APIError as error:
            raise self.refused(error.description) from None
        except (ValueError, TypeError, KeyError, AttributeError):  # a subscriber answered, not a stream
            raise Unanswered("unreadable", self.say("queue_no_ack")) from None
        finally:
            watch.cancel()
        return Receipt({"stream": ack.stream, "sequence": ack.seq})

    async def streams_storing(self, subject: str) -> list[str]:
        """Their names. Raises Refused if the server will not say."""
        try:
            answer = decode((await self.client.request(_STREAM_NAMES, encode({"subject": subject}), _WAIT_S)).data)
        except errors.NoRespondersError:
            return []
        if (error := answer.get("error")) and error.get("err_code") not in _NOT_ENABLED:
            raise self.refused(error.get("description", ""))
        return answer.get("streams") or []

    async def _give_up_without_stream(self, subject: str) -> None:
        """A plain subscriber keeps the server from saying that nothing takes the message, and never answers."""
        await asyncio.sleep(_SLOW_ACK_S)
        with suppress(Failure, ValueError, *self.connection_errors):
            if not await self.streams_storing(subject):
                self.why_lost = Unanswered("no_stream", self.say("queue_no_stream", target=subject))
                self.lost.set()

    async def _on_error(self, error: Exception) -> None:
        """NATS reports a permission error here, and never answers the request that caused it."""
        said = str(error).lower()
        if "permissions violation" in said and _STREAM_NAMES.lower() not in said:  # that one says nothing of a message
            if "for publish" in said:
                self.why_lost = self.refused(error)
            self.lost.set()

    async def _on_closed(self) -> None:
        self.lost.set()

    async def close(self) -> None:
        await self.client.close()
