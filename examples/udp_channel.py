"""A channel from another package. It sends the arguments as one datagram."""

import asyncio
import json

from agent_reach.plugin import Channel, Context, Keys, NotSent, Reply, Request, Sender, Tool


class UdpKeys(Keys):
    host: str
    port: int


class UdpSender(Sender):
    def __init__(self, keys: UdpKeys) -> None:
        self._address = keys.host, keys.port

    async def send(self, request: Request) -> Reply:
        loop = asyncio.get_running_loop()
        try:
            line, _ = await loop.create_datagram_endpoint(asyncio.DatagramProtocol, remote_addr=self._address)
        except OSError as error:
            raise NotSent("unreachable", str(error), transient=True) from None
        line.sendto(json.dumps(request.args).encode())
        line.close()
        return Reply(summary="Sent. UDP gives no receipt.")


class UdpChannel(Channel[UdpKeys]):
    keys = UdpKeys

    def bind(self, tool: Tool, keys: UdpKeys, context: Context) -> Sender:
        return UdpSender(keys)
