from contextlib import closing, contextmanager

from support.faults import Networked
from support.soap import answer, wsdl
from support.upstream import Upstream


@contextmanager
def order(folder):
    (folder / "shop.wsdl").write_text(wsdl(), "utf-8")
    keys = {"channel": "soap", "wsdl": "shop.wsdl", "operation": "Order"}
    with closing(Upstream()) as upstream:
        upstream.answer("soap", answer("<result>done</result>"))
        yield Networked(upstream.server_port, lambda port: {**keys, "endpoint": f"http://127.0.0.1:{port}/soap"})


CASES = {"soap": order}
