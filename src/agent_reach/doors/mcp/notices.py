"""Tells clients what happens outside their calls: a list has changed, a resource has, or a server has logged."""

import asyncio
import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from agent_reach.app.gateway import Gateway
from agent_reach.channels.mcp.protocol import INTERNAL_ERROR, META
from agent_reach.channels.mcp.server import ListChanged, Notice
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, ReachError
from agent_reach.core.events import LogMessage
from agent_reach.core.tool import ResultRules
from agent_reach.doors.mcp.context import ClientSession, RequestContext
from agent_reach.doors.mcp.jsonrpc import JsonRpcError, Result, notification
from agent_reach.doors.mcp.listener import log_notification
from agent_reach.doors.mcp.results import Client
from agent_reach.doors.mcp.schemas import ListenParams, LogLevelParams, ResourceParams
from agent_reach.doors.open_requests import Holder, holder_of
from agent_reach.results.masking import Masking
from agent_reach.services.resources import Resources

#: The streams that go to whoever comes first, and those that each agent or user may have even when these are taken.
MAX_STREAMS = 1024
OWN_STREAMS = 16
MAX_WATCHED = 100


@dataclass(eq=False)
class _Subscriber:
    """A session of the earlier revisions, or a `subscriptions/listen` stream."""

    caller: Caller
    #: Whose outlet its notices go to.
    holder: ClientSession | RequestContext
    #: What each of its notices has among its params.
    marks: Result = field(default_factory=dict)
    #: The lists whose changes it is told of.
    kinds: set[str] = field(default_factory=set)
    watches: dict[str, asyncio.Task[None]] = field(default_factory=dict)
    #: A notice that is still waiting to be sent stands for any like it.
    unsent: dict[bytes, None] = field(default_factory=dict)
    is_ready: bool = True

    def tell(self, method: str, params: Result) -> None:
        if not self.unsent:
            asyncio.get_running_loop().call_soon(self.flush)
        self.unsent[notification(method, {**params, **self.marks})] = None

    def flush(self) -> None:
        if self.is_ready:
            for message in self.unsent:
                self.holder.outlet.notify(message)
            self.unsent.clear()


class Notices:
    """One server's subscribers."""

    def __init__(self, gateway: Gateway, resources: Resources) -> None:
        self._gateway = gateway
        self._resources = resources
        self._subscribers: dict[ClientSession | RequestContext, _Subscriber] = {}
        self._streams: Counter[Holder] = Counter()
        self._tasks = BackgroundTasks(gateway.runtime.report)
        gateway.snapshot.registry.listeners.append(self._tools_changed)
        gateway.sources.listeners.append(self._take)

    async def close(self) -> None:
        self._gateway.snapshot.registry.listeners.remove(self._tools_changed)
        self._gateway.sources.listeners.remove(self._take)
        await self._tasks.cancel()

    def note_request(self, session: ClientSession, caller: Caller, listed: str | None) -> None:
        """A session is told of changes to the lists that it has asked for."""
        if session not in self._subscribers and not session.has_ended:
            self._subscribers[session] = _Subscriber(caller, session)
            session.on_end.append(partial(self._remove, session))
        if listed and (subscriber := self._subscribers.get(session)):
            subscriber.kinds.add(listed)

    async def set_log_level(self, context: RequestContext, _: Client, params: LogLevelParams) -> Result:
        if context.session:
            context.session.log_level = params.level
        return {}

    async def subscribe(self, context: RequestContext, _: Client, params: ResourceParams) -> Result:
        if context.session not in self._subscribers:
            raise BadRequest(self._gateway.snapshot.say("mcp_no_session"))
        await self._watch(self._subscribers[context.session], params.uri)
        return {}

    async def unsubscribe(self, context: RequestContext, _: Client, params: ResourceParams) -> Result:
        subscriber = self._subscribers.get(context.session) if context.session else None
        if subscriber and (watch := subscriber.watches.pop(params.uri, None)):
            watch.cancel()
        return {}

    async def listen(self, context: RequestContext, client: Client, params: ListenParams) -> Result:
        """Until it is cancelled or the gateway stops. A resource that cannot be watched is not acknowledged."""
        holder = holder_of(client.caller)
        if self._streams[holder] >= OWN_STREAMS and self._streams.total() >= MAX_STREAMS:
            raise JsonRpcError(INTERNAL_ERROR, self._gateway.snapshot.say("mcp_too_many_streams", limit=MAX_STREAMS))
        wanted = params.notifications
        kinds = [kind for kind in ("tools", "prompts", "resources") if getattr(wanted, f"{kind}_list_changed")]
        marks = {"_meta": {f"{META}subscriptionId": context.id}}
        subscriber = _Subscriber(client.caller, context, marks, set(kinds), is_ready=False)
        cancelled = asyncio.Event()
        context.on_cancel.append(cancelled.set)
        self._streams[holder] += 1
        self._subscribers[context] = subscriber
        try:
            for uri in (wanted.resource_subscriptions or [])[:MAX_WATCHED]:
                with suppress(ReachError):
                    await self._watch(subscriber, uri)
            honoured: Result = {f"{kind}ListChanged": True for kind in kinds}
            if subscriber.watches:
                honoured["resourceSubscriptions"] = list(subscriber.watches)
            context.outlet.send(notification("subscriptions/acknowledged", {"notifications": honoured, **marks}))
            subscriber.is_ready = True
            subscriber.flush()
            if not context.is_cancelled:
                await self._gateway.runtime.background.pause(math.inf, cancelled)
            return marks
        finally:
            self._streams[holder] -= 1
            if not self._streams[holder]:
                del self._streams[holder]
            self._remove(context)

    def _remove(self, holder: ClientSession | RequestContext) -> None:
        for watch in self._subscribers.pop(holder).watches.values():
            watch.cancel()

    async def _watch(self, subscriber: _Subscriber, uri: str) -> None:
        """Returns once the resource's server has the subscription. Raises a ReachError."""
        if uri in subscriber.watches:
            return
        if len(subscriber.watches) >= MAX_WATCHED:
            raise BadRequest(self._gateway.snapshot.say("mcp_too_many_watched", limit=MAX_WATCHED))
        begun = asyncio.Event()
        updated = partial(subscriber.tell, "resources/updated", {"uri": uri})
        watch = self._tasks.spawn(self._resources.watch(subscriber.caller, uri, updated, begun.set))
        watch.add_done_callback(lambda _: begun.set())
        subscriber.watches[uri] = watch
        await begun.wait()
        if watch.done() and not watch.cancelled():
            subscriber.watches.pop(uri, None)
            watch.result()

    def _tools_changed(self) -> None:
        self._take(ListChanged("tools"))

    def _take(self, notice: Notice) -> None:
        for holder, subscriber in self._subscribers.items():
            if isinstance(notice, ListChanged):
                if notice.kind in subscriber.kinds:
                    subscriber.tell(f"{notice.kind}/list_changed", {})
            elif isinstance(holder, ClientSession) and notice.caller.identity == subscriber.caller.identity:
                self._log(holder, notice.message)

    def _log(self, session: ClientSession, message: LogMessage) -> None:
        if message.reaches(session.log_level):
            session.outlet.notify(log_notification(Masking(ResultRules(), self._gateway.secrets).log_message(message)))
