"""The `rpc` channel: JSON-RPC 2.0 over HTTP, and unary gRPC."""

from agent_reach.channels.base import Channel, Context, Sender
from agent_reach.channels.rpc.jsonrpc import JsonRpcSender
from agent_reach.channels.rpc.keys import RpcKeys
from agent_reach.core.errors import needing
from agent_reach.core.tool import Tool


class RpcChannel(Channel[RpcKeys]):
    """The channel for remote procedure calls. A tool's `protocol` chooses JSON-RPC or gRPC."""

    keys = RpcKeys
    remote_safe = True

    def bind(self, tool: Tool, keys: RpcKeys, context: Context) -> Sender:
        if keys.protocol == "jsonrpc":
            return JsonRpcSender(tool, keys, context)
        with needing("grpc", 'protocol: "grpc"'):
            from agent_reach.channels.rpc.grpc_sender import GrpcSender
        return GrpcSender(tool, keys, context)
