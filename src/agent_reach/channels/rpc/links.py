"""Connections to a gRPC server. One is known to be up before a request is put on it."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import grpc
from cryptography.hazmat.primitives import serialization
from yarl import URL

from agent_reach.channels.rpc.descriptors import GrpcMethod
from agent_reach.core.reply import MAX_REPLY
from agent_reach.credentials.settings import Tls
from agent_reach.web.headers import MAX_HEADER

#: Soon enough that a firewall has not yet forgotten the connection, which would leave a write `unknown`.
IDLE_S = 30
MAX_METADATA = 4 * MAX_HEADER
_OPTIONS = (
    ("grpc.enable_retries", 0),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.enable_http_proxy", 0),
    # Otherwise a new channel inherits the pause that an old one was keeping after a failure.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.client_idle_timeout_ms", IDLE_S * 1000),
    ("grpc.max_receive_message_length", MAX_REPLY),
    # Past these the library drops the answer. By default it does so at random from 8 kB on.
    ("grpc.max_metadata_size", MAX_METADATA),
    ("grpc.absolute_max_metadata_size", MAX_METADATA),
    ("grpc.primary_user_agent", "agent-reach"),
)
_State = grpc.ChannelConnectivity


class GrpcLink:
    """One gRPC channel, with a count of the calls that are using it."""

    def __init__(self, channel: grpc.aio.Channel) -> None:
        self.channel = channel
        self.users = 0
        #: What reflection said over the present connection.
        self.method: GrpcMethod | None = None
        #: Set when it failed or timed out. It then takes no new call, and closes after its last.
        self.retired = False

    async def connect(self) -> bool:
        while (state := self.channel.get_state(try_to_connect=True)) != _State.READY:
            self.method = None  # the server may come back changed
            if state in (_State.TRANSIENT_FAILURE, _State.SHUTDOWN):
                return False
            await self.channel.wait_for_state_change(state)
        return True


class GrpcLinks:
    """A tool's gRPC channels: one for each TLS identity that calls it."""

    def __init__(self, origin: URL, folder: Path) -> None:
        self._origin = origin
        self._folder = folder
        self._links: dict[Tls | None, GrpcLink] = {}

    @asynccontextmanager
    async def use(self, tls: Tls | None) -> AsyncIterator[GrpcLink]:
        link = self._links.get(tls)
        if link is None or link.retired:
            link = GrpcLink(self._open(tls))
            self._links[tls] = link
        link.users += 1
        try:
            yield link
        finally:
            link.users -= 1
            if link.retired and not link.users:
                await link.channel.close()

    async def close(self) -> None:
        while self._links:
            await self._links.popitem()[1].channel.close()

    def _open(self, tls: Tls | None) -> grpc.aio.Channel:
        host = self._origin.host_subcomponent
        target = f"dns:///{host}:{self._origin.port}"
        if self._origin.scheme == "http":
            return grpc.aio.insecure_channel(target, _OPTIONS)
        authorities = (tls and tls.ca) or ssl.get_default_verify_paths().cafile
        key = None
        chain = None
        if tls and tls.cert:
            chain = self._read(tls.cert)
            key = self._read(tls.key or tls.cert)
            key = _decrypted(key, tls.password) if b"ENCRYPTED" in key else key
        credentials = grpc.ssl_channel_credentials(self._read(authorities) if authorities else None, key, chain)
        return grpc.aio.secure_channel(target, credentials, _OPTIONS)

    def _read(self, name: str) -> bytes:
        return (self._folder / Path(name).expanduser()).read_bytes()


def _decrypted(key: bytes, password: str) -> bytes:
    return serialization.load_pem_private_key(key, password.encode()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
