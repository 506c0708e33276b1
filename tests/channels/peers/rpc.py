from contextlib import closing, contextmanager

from support.faults import Networked
from support.grpc_shop import Shop, execution
from support.upstream import Upstream


@contextmanager
def json_rpc(_):
    keys = {"channel": "rpc", "protocol": "jsonrpc", "method": "place"}
    with closing(Upstream()) as upstream:
        upstream.answer("rpc", lambda request: {"jsonrpc": "2.0", "id": request.json["id"], "result": 1})
        yield Networked(upstream.server_port, lambda port: {**keys, "endpoint": f"http://127.0.0.1:{port}/rpc"})


@contextmanager
def grpc(_):
    with closing(Shop()) as shop:
        yield Networked(shop.port, execution)


CASES = {"jsonrpc": json_rpc, "grpc": grpc}
