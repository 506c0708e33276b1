"""The `push` channel. Like every channel it is imported when a tool first names it, and Apprise with it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic import Field

from agent_reach.channels.base import Channel, Context, Keys, Request, Sender
from agent_reach.channels.push.judging import judge
from agent_reach.channels.push.recorder import RequestRecorder
from agent_reach.channels.push.service import PushService
from agent_reach.channels.shared.named_arguments import NamedArguments
from agent_reach.core.reply import BadArgument, NotSent, Reply, Unanswered
from agent_reach.core.tool import Tool

MAX_THREADS = 16
MAX_TEXT = 100_000


class PushKeys(Keys):
    """The `execution` keys of a push tool: an Apprise URL."""

    url: str = Field(repr=False)


class PushSender(Sender):
    """Sends one notification through Apprise in a thread, and judges it by the requests that were recorded."""

    takes = ("title", "body")
    needs = ("body",)
    sends = frozenset(takes)

    def __init__(self, tool: Tool, keys: PushKeys, context: Context, threads: ThreadPoolExecutor) -> None:
        self._service = PushService(keys.url.strip(), context)
        self._keys = keys
        self._say = context.say
        self._threads = threads
        self._named = NamedArguments(tool, self.takes, context.say)
        if not self._service.over_http:
            self.advice = (f"{self._service.name} is not reached over HTTP, so every failure leaves a call unknown",)

    def check(self, request: Request) -> None:
        self._read(request.args)

    async def send(self, request: Request) -> Reply:
        service = self._service
        say = self._say
        recorder = RequestRecorder(request.timeout * 2)
        work = asyncio.wrap_future(self._threads.submit(service.notify, *self._read(request.args), recorder))
        try:
            await asyncio.wait((work,), timeout=request.connect_timeout)
            if not work.done() and recorder.stop_if_unsent():
                raise NotSent("unreachable", say("unreachable", host=service.name), transient=True)
            try:
                confirmed = await work
            except Exception:  # a plugin that trips over an answer; its requests still tell what happened
                confirmed = False
        finally:
            work.cancel()
            recorder.stop()
        if not (confirmed or service.over_http):
            raise Unanswered("unconfirmed", say("push_failed", service=service.name))
        return judge(confirmed, recorder.records, service.name, say, own_codes=self._keys.success is not None)

    def _read(self, args: dict[str, Any]) -> tuple[str, str]:
        service = self._service
        say = self._say
        self._named.check(args)
        room = service.max_body or MAX_TEXT
        title = self._named.text(args, "title", limit=service.max_title or room // 2)
        shared = len(title) + 2 if title and not service.max_title else 0  # with no field for it, it heads the body
        body = self._named.text(args, "body", limit=room - shared)
        if not body.strip():
            raise BadArgument(say("required", path="body"))
        return title, body


class PushChannel(Channel[PushKeys]):
    """The channel for chat and notification services. It owns the threads in which Apprise blocks."""

    keys = PushKeys
    remote_safe = True  # for the services that `PushService` allows

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_THREADS, "reach-push")

    def bind(self, tool: Tool, keys: PushKeys, context: Context) -> Sender:
        return PushSender(tool, keys, context, self._threads)

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
