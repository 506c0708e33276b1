from contextlib import closing, contextmanager

from support.faults import MARKER, Networked
from support.upstream import Upstream, schema


@contextmanager
def webhook(_):
    with closing(Upstream()) as upstream:
        upstream.answer("hook", {})
        yield Networked(
            upstream.server_port,
            lambda port: {"channel": "push", "url": f"json://127.0.0.1:{port}/hook?retry=3&wait=0"},
            keys={"input_schema": schema(body="string")},
            args={"body": MARKER},
        )


CASES = {"push": webhook}
