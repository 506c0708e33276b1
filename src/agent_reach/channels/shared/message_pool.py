"""Connections that carry one message at a time, so that a failure belongs to exactly one call."""

import asyncio
import ssl
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from agent_reach.channels.shared.message_server import MessageServer, ServerKeys
from agent_reach.channels.shared.pooling import IdleConnections
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure, NotSent, Refused

MAX_CONNECTIONS = 8
PING_S = 2
CLOSE_S = 2

T = TypeVar("T")


class MessageConnection(ABC):
    """A connection to a broker or a mail server.

    It never reconnects: the libraries that do so also send again what was unanswered.
    """

    def __init__(self, server: MessageServer, say: Translator) -> None:
        self.server = server
        self.say = say
        self.lost = asyncio.Event()
        self.why_lost: Exception = ConnectionError()
        #: Set once its server has refused a write for being a replica. The address may lead to another by now.
        self.is_on_replica = False

    @abstractmethod
    async def open(self, timeout: float) -> None:
        """Connects and logs in. The pool enforces `timeout`; it is for what cannot be cancelled."""

    @abstractmethod
    async def ping(self) -> None:
        """One round trip that changes nothing."""

    @abstractmethod
    async def close(self) -> None:
        """Also after an `open` that failed or was cancelled."""

    def login_refused(self) -> NotSent:
        return NotSent("login", self.say("outbound_login", host=self.server))

    async def unless_lost(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work`, but raises `why_lost` if the connection dies. A library might hang, or cancel its caller."""
        task = asyncio.create_task(work)
        lost = asyncio.create_task(self.lost.wait())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            await asyncio.wait((task, lost), return_when=asyncio.FIRST_COMPLETED)
            if not task.done():  # an answer that came just before the close may still be on its way up
                await asyncio.wait((task,), timeout=0.05)
            if not task.done() or task.cancelled():
                raise self.why_lost
            return task.result()
        finally:
            task.cancel()
            lost.cancel()


C = TypeVar("C", bound=MessageConnection)


class MessagePool(Generic[C]):
    """A bounded pool of connections to one server, each lent to one call at a time."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(MAX_CONNECTIONS)
        self._idle = IdleConnections[C](self._drop)
        self._closing = BackgroundTasks()

    @asynccontextmanager
    async def lease(self, kind: type[C], server: MessageServer, say: Translator, timeout: float) -> AsyncIterator[C]:
        """Lends a new or freshly pinged connection. Raises NotSent if there is none within `timeout`."""
        try:
            async with asyncio.timeout(timeout):
                connection = await self._take(kind, server, say, timeout)
        except Failure:
            raise
        except Exception as error:
            if is_about_tls(error):
                raise NotSent("tls", say("untrusted", host=server)) from None
            raise NotSent("unreachable", say("unreachable", host=server), transient=True) from None
        try:
            yield connection
        except Refused:
            self._keep(connection)
            raise
        except BaseException:
            self._drop(connection)
            raise
        else:
            self._keep(connection)
        finally:
            self._slots.release()

    async def _take(self, kind: type[C], server: MessageServer, say: Translator, timeout: float) -> C:
        await self._slots.acquire()
        connection = None
        try:
            if connection := self._idle.take():
                with suppress(Exception):
                    async with asyncio.timeout(min(PING_S, timeout / 3)):
                        await connection.unless_lost(connection.ping())
                    if not connection.lost.is_set():
                        return connection
                self._drop(connection)
            connection = kind(server, say)
            await connection.unless_lost(connection.open(timeout))
            return connection
        except BaseException:
            self._slots.release()
            if connection:
                self._drop(connection)
            raise

    def _keep(self, connection: C) -> None:
        if connection.is_on_replica:
            self._idle.clear()
        if connection.lost.is_set() or connection.is_on_replica:
            self._drop(connection)
        else:
            self._idle.keep(connection)

    def _drop(self, connection: C) -> None:
        self._closing.spawn(_close(connection))

    async def close(self) -> None:
        self._idle.close()
        await self._closing.finish()


class MessagePools(Generic[C]):
    """A channel's pools, one for each server and login. A pool goes once no tool or idle connection holds it."""

    def __init__(self) -> None:
        self._pools = WeakValueDictionary[object, MessagePool[C]]()

    def of(self, keys: ServerKeys) -> MessagePool[C]:
        return self._pools.setdefault((keys.url, keys.tls), MessagePool())

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in list(self._pools.values())))


async def _close(connection: MessageConnection) -> None:
    with suppress(Exception):
        async with asyncio.timeout(CLOSE_S):
            await connection.close()


def is_about_tls(error: BaseException | None) -> bool:
    seen: set[int] = set()  # aiormq chains errors in a circle
    while error is not None and id(error) not in seen:
        if isinstance(error, ssl.SSLError):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False
