from contextlib import contextmanager
from functools import partial

from support.brokers import DEFAULTS, place
from support.faults import Networked


@contextmanager
def publish(kind, _):
    with place(kind) as there:
        yield Networked(there.url.port, there.execution)


CASES = {f"queue-{kind}": partial(publish, kind) for kind in DEFAULTS}
