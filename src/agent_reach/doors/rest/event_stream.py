"""A response of server-sent events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from fastapi import Response
from starlette.types import Receive, Scope, Send

from agent_reach.core.jsontext import encode
from agent_reach.doors.asgi import wait_for_disconnect

#: Proxies close a connection that is silent for long, as it is while a model thinks.
KEEP_ALIVE_S = 15
_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),  # or nginx would hold the events back
]


def event(data: Any, name: str | None = None) -> bytes:
    """Its JSON is on one line, also for a client that breaks lines where Unicode does."""
    line = encode(data)
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return b"%sdata: %s\n\n" % (f"event: {name}\n".encode() if name else b"", line)


class EventStream(Response):
    """Sends each event as it is made, and closes their source as soon as the client hangs up."""

    def __init__(self, events: AsyncGenerator[bytes]) -> None:
        super().__init__()
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(body: bytes) -> None:
            await send({"type": "http.response.body", "body": body, "more_body": True})

        async def forward() -> None:
            async with aclosing(self._events) as events:
                async for each in events:
                    await write(each)

        await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        forwarding = asyncio.create_task(forward())
        racing = [forwarding, asyncio.create_task(wait_for_disconnect(receive))]
        try:
            while not (await asyncio.wait(racing, timeout=KEEP_ALIVE_S, return_when=asyncio.FIRST_COMPLETED))[0]:
                await write(b": waiting\n\n")
        finally:
            for each in racing:
                each.cancel()
            await asyncio.wait(racing)
        if not forwarding.cancelled():
            forwarding.result()
            await send({"type": "http.response.body", "body": b""})
