from contextlib import closing, contextmanager

from support.faults import Networked
from support.upstream import Upstream


@contextmanager
def put(_):
    with closing(Upstream()) as upstream:
        upstream.answer("thing", {})
        yield Networked(
            upstream.server_port,
            lambda port: {"channel": "http", "method": "PUT", "endpoint": f"http://127.0.0.1:{port}/thing"},
        )


CASES = {"http": put}
