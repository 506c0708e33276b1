from contextlib import closing, contextmanager

from support.chromium import need_chromium
from support.faults import Networked
from support.upstream import Answer, Upstream

HTML = {"Content-Type": "text/html"}
FORM = b'<form method="post" action="/done"><input name="text"><button>Go</button></form>'


def declare(port):
    steps = [{"goto": f"http://127.0.0.1:{port}/form"}, {"fill": "input", "value": "{{ args.text }}"}]
    return {"channel": "browser", "allowed_domains": [f"127.0.0.1:{port}"], "steps": [*steps, {"click": "button"}]}


@contextmanager
def form(_):
    need_chromium()
    with closing(Upstream()) as upstream:
        upstream.answer("form", Answer(FORM, headers=HTML))
        upstream.answer("done", Answer(b"done", headers=HTML))
        yield Networked(upstream.server_port, declare, keys={"timeout": 6})  # a page opens within it


CASES = {"browser": form}
