import os
import signal
import sys
from contextlib import AsyncExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from hypothesis import HealthCheck, settings

from agent_reach import Reach
from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from agent_reach.doors.server import MAX_BUFFERED, PATIENCE_S, listen, serving
from support.databases import KINDS, shop
from support.people import write_config
from support.process import Server, client
from support.upstream import Upstream
from support.waiting import need_service

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

MEMORY_ROOM = 2 << 30


def pytest_configure():
    """Lets every child process hear the signals that tests send, however pytest was started.

    A background job of a non-interactive shell ignores SIGINT, and its children inherit that. They do not inherit a
    handler, so one that does nothing gives them the default while this process still ignores the signal.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def upstream():
    server = Upstream()
    yield server
    server.close()


@pytest.fixture(params=KINDS)
def db(request, tmp_path):
    with shop(request.param, tmp_path) as made:
        yield made


@pytest.fixture
async def open_reach(tmp_path):
    """`await open_reach(*tools, **settings)` gives the library, open. Several in one test share a store."""
    async with AsyncExitStack() as stack:

        async def start(*tools, **keys):
            return await stack.enter_async_context(Reach.from_config(write_config(tmp_path, tools, **keys)))

        yield start


@pytest.fixture
async def open_api(tmp_path):
    """`await open_api(*tools, **settings)` serves on a real socket in this process. `.client(name, user)` is async."""
    async with AsyncExitStack() as stack:

        async def start(*tools, patience_s=PATIENCE_S, max_buffered=MAX_BUFFERED, **keys):
            listener = listen("127.0.0.1", 0)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            gateway = Gateway(load_config(write_config(tmp_path, tools, **keys)))
            await stack.enter_async_context(
                serving(gateway, listener, patience_s=patience_s, max_buffered=max_buffered)
            )

            def connect(*who):
                made = client(url, *who, kind=httpx.AsyncClient)
                stack.push_async_callback(made.aclose)
                return made

            return SimpleNamespace(url=url, client=connect)

        yield start


@pytest.fixture
def start_server(tmp_path):
    """`start_server(*tools, **settings)` runs `agent-reach serve` as a process."""
    servers = []

    def start(*tools, folder=tmp_path, env=None, options=(), **keys):
        servers.append(Server(write_config(folder, tools, **keys), *options, env=env))
        return servers[-1].start()

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def postgres_url():
    """An empty database of this test's own, on the server that REACH_TEST_POSTGRES names."""
    server = os.environ.get("REACH_TEST_POSTGRES", "postgresql://postgres@127.0.0.1:5432/postgres")
    need_service("PostgreSQL", urlsplit(server).port)
    import psycopg

    name = f"reach_test_{os.urandom(5).hex()}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def redis_url():
    url = os.environ.get("REACH_TEST_REDIS", "redis://127.0.0.1:6379/0")
    need_service("Redis", urlsplit(url).port)
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """The URL of an empty store, on each database in turn."""
    return (
        request.getfixturevalue("postgres_url") if request.param == "postgresql" else f"sqlite:///{tmp_path}/store.db"
    )


@pytest.fixture
def capped_memory():
    """Runaway memory fails the test rather than the machine."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as sizes:  # noqa: PTH123
        cap = int(sizes.read().split()[0]) * resource.getpagesize() + MEMORY_ROOM
    resource.setrlimit(resource.RLIMIT_AS, (cap if before[0] < 0 else min(cap, before[0]), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)
