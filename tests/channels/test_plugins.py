import json
import shutil
import socket
from pathlib import Path

import pytest

from support.packages import add_entry_point
from support.people import write_config
from support.process import cli

EXAMPLE = Path(__file__).parents[2] / "examples" / "udp_channel.py"


def test_another_package_adds_a_channel(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    add_entry_point(tmp_path, "agent_reach.channels", "udp", "udp_channel:UdpChannel")
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        execution = {"channel": "udp", "host": "127.0.0.1", "port": peer.getsockname()[1]}
        config = write_config(tmp_path, [{"name": "ping", "gate": "none", "execution": execution}])
        done = cli("call", "ping", '{"n": 1}', "--config", config, env={"PYTHONPATH": str(tmp_path)})
        assert (done.returncode, json.loads(peer.recv(100, socket.MSG_DONTWAIT))) == (0, {"n": 1}), done.stderr


@pytest.mark.parametrize(
    ("library", "extra", "execution"),
    [
        ("sqlglot", "db", {"channel": "sql", "url": "sqlite:///a.db", "query": "select 1"}),
        ("zeep", "soap", {"channel": "soap", "wsdl": "a.wsdl", "operation": "a"}),
        ("grpc", "grpc", {"channel": "rpc", "protocol": "grpc", "endpoint": "127.0.0.1:1", "method": "a.B/C"}),
        ("nats", "queues", {"channel": "message_queue", "url": "nats://127.0.0.1:1", "target": "a"}),
        ("apprise", "push", {"channel": "push", "url": "json://127.0.0.1:1"}),
        ("playwright", "browser", {"channel": "browser", "allowed_domains": ["a"], "steps": [{"goto": "http://a/"}]}),
    ],
)
def test_a_missing_extra_is_named_at_start_up(tmp_path, library, extra, execution):
    (tmp_path / f"{library}.py").write_text("raise ImportError")
    config = write_config(tmp_path, [{"name": "tool", "execution": execution}])
    assert f'the extra "{extra}"' in cli("check", "--config", config, env={"PYTHONPATH": str(tmp_path)}).stderr


async def test_a_channel_that_names_its_arguments_shows_them_without_a_schema(open_reach):
    execution = {"channel": "file", "root": ".", "operation": "write"}
    reach = await open_reach({"name": "save", "bind": {"path": "a.txt"}, "execution": execution})
    (schema,) = [tool["inputSchema"] for tool in reach.tools() if tool["name"] == "save"]
    assert (list(schema["properties"]), schema["required"]) == (["content"], ["content"])
