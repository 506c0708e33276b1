import asyncio
import socket
import sqlite3
from contextlib import closing

import pytest

from agent_reach import ConfigError, Reach
from support.packages import add_entry_point
from support.people import write_config
from support.process import cli
from support.upstream import schema
from support.waiting import soon

CHANNEL = """
from pathlib import Path
from udp_channel import UdpChannel

class Tidy(UdpChannel):
    async def close(self):
        Path(__file__).with_name("closed").touch()
"""


@pytest.mark.parametrize("kind", [str, lambda path: path])
async def test_the_library_takes_a_path(upstream, tmp_path, kind):
    async with Reach(kind(write_config(tmp_path, [upstream.tool("stock")]))) as reach:
        assert (await reach.call("stock")).status == "ok"


@pytest.mark.parametrize(
    ("given", "keys", "told"),
    [("missing.yaml", {}, "missing.yaml"), ({"registry": []}, {}, "settings"), ("a.yaml", {"language": "zh"}, "both")],
)
def test_anything_else_is_a_configuration_error(given, keys, told):
    with pytest.raises(ConfigError, match=told):
        Reach(given, **keys)


def test_a_start_that_fails_closes_the_channels(tmp_path, pytestconfig):
    (tmp_path / "tidy.py").write_text(CHANNEL)
    add_entry_point(tmp_path, "agent_reach.channels", "tidy", "tidy:Tidy")
    env = {"PYTHONPATH": f"{tmp_path}:{pytestconfig.rootpath / 'examples'}"}
    tool = {"name": "ping", "execution": {"channel": "tidy", "host": "127.0.0.1", "port": 9}}
    config = write_config(tmp_path, [tool], store=f"sqlite:///{tmp_path}/store.db")
    assert cli("pending", "--config", config, env=env).returncode == 0
    (tmp_path / "closed").unlink()
    with closing(sqlite3.connect(tmp_path / "store.db")) as store:
        store.execute("DROP TABLE examples")
    assert cli("pending", "--config", config, env=env).returncode != 0
    assert (tmp_path / "closed").exists()


async def test_a_start_that_is_cancelled_leaves_no_task_running(upstream, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = {"mcp": {"url": f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"}}
        reach = Reach(write_config(tmp_path, [source, upstream.tool("stock", args=schema())]))
        before = asyncio.all_tasks()
        silent.setblocking(False)
        starting = asyncio.create_task(reach.__aenter__())
        connection, _ = await asyncio.get_running_loop().sock_accept(silent)
        with connection:
            starting.cancel()
            await asyncio.wait([starting])
            assert starting.cancelled()
            await soon(lambda: asyncio.all_tasks() <= before)
