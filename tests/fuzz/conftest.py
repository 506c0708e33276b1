import sys

import pytest

ROOM = 2 << 30


@pytest.fixture(autouse=True)
def capped_memory():
    """Runaway memory fails the test rather than the machine."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as sizes:  # noqa: PTH123
        cap = int(sizes.read().split()[0]) * resource.getpagesize() + ROOM
    resource.setrlimit(resource.RLIMIT_AS, (cap if before[0] < 0 else min(cap, before[0]), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)
