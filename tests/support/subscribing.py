"""A trigger on a source, whose one step tells the upstream which message it had, and a websocket that feeds it."""

import json
import threading
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from agent_reach.core.caller import Caller
from support.people import FOR_MEI, write_config
from support.upstream import schema
from support.waiting import soon

BY_SKU = schema(sku="string")
NOTE = {"input_schema": BY_SKU, "steps": [{"id": "see", "tool": "see", "args": {"sku": "{{ input.sku }}"}}]}


def trigger(source, **keys):
    starts = {"workflow": "note", "input": {"sku": "{{ event.sku }}"}, **FOR_MEI}
    return {"event": "low", "source": source, **starts, **keys}


def settings(*triggers, **more):
    return {"workflows": {"note": NOTE}, "triggers": list(triggers), **more}


def see(upstream, *answers):
    return upstream.tool("see", *answers, args=BY_SKU)


def about(*skus):
    return [json.dumps({"sku": sku}).encode() for sku in skus]


def seen(upstream):
    return sorted(each.query["sku"][0] for each in upstream.got("see"))


class Node:
    """A gateway in this process, as its admin sees it."""

    def __init__(self, folder, upstream, *triggers, answers=(), **more):
        self._upstream = upstream
        self.gateway = Gateway(
            load_config(write_config(folder, [see(upstream, *answers)], **settings(*triggers, **more)))
        )
        self._admin = Caller(None)

    async def __aenter__(self):
        await self.gateway.__aenter__()
        return self

    async def __aexit__(self, *_):
        await self.gateway.close()

    async def tasks(self):
        return (await self.gateway.tasks.page(self._admin, limit=200))[0]

    async def standings(self, holds=lambda _: True):
        """How its subscriptions stand, once that `holds` of each."""

        async def probe():
            standings = [each.standing for each in await self.gateway.starters.subscriptions(self._admin)]
            return all(each.record.connection and holds(each) for each in standings) and standings

        return await soon(probe)

    async def standing(self, holds=lambda _: True):
        (only,) = await self.standings(holds)
        return only

    async def connected(self):
        return await self.standings(lambda standing: standing.record.connection.phase == "connected")

    async def down(self):
        """Why each is not connected."""
        standings = await self.standings(lambda standing: standing.record.connection.reason)
        return [each.record.connection.reason for each in standings]

    async def refusals(self):
        """The reasons of each one's refusals, oldest first."""
        return [[each.reason for each in reversed(standing.record.refused)] for standing in await self.standings()]

    async def seen_through(self, last, times=1):
        """What all its tasks saw. Messages are taken in order, so none before `last` can still start one."""
        await soon(lambda: seen(self._upstream).count(last) >= times)
        await self.standings(lambda standing: not standing.open)
        return seen(self._upstream)


class Feed:
    """A websocket server that sends each message to everyone who is connected."""

    def __init__(self, tls=None):
        self.connected = []
        self.heard = []
        #: The request of each connection that there has been.
        self.requests = []
        self._server = serve(self._keep, "127.0.0.1", 0, ssl=tls)
        self.url = f"{'wss' if tls else 'ws'}://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def source(self, path="/stock", **keys):
        return {"channel": "websocket", "endpoint": self.url + path, **keys}

    def _keep(self, connection):
        self.requests.append(connection.request)
        self.connected.append(connection)
        with suppress(ConnectionClosed):
            for message in connection:
                self.heard.append(message)
        self.connected.remove(connection)

    async def send(self, *bodies):
        for connection in list(await soon(lambda: self.connected)):
            for body in bodies:
                connection.send(body, text=True)

    def close(self):
        self._server.shutdown()
